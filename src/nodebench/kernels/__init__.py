"""Compiled inner loops. They release the GIL, and `threads.spread` runs them side by side."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Reassociation lets sums vectorise; the flags that assume no NaN or infinity stay off.
_ARITHMETIC = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}

# The copy that a published model carries has another name, and writes nothing.
_IS_INSTALLED = __name__ == "nodebench.kernels"


def _cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_later(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=_IS_INSTALLED, **options)(function)
        except RuntimeError:  # Numba found no folder that it may write to
            return njit(**options)(function)

    return compile_later


kernel = _cached(nogil=True, **_ARITHMETIC)

# A kernel that allocates nothing can do without Numba's reference counts. Those are atomic instructions on every
# array that one kernel hands to another: they cost more than a random draw, and make threads fight over counters.
no_allocation = _cached(nogil=True, _nrt=False, **_ARITHMETIC)
inlined = njit(forceinline=True, _nrt=False, **_ARITHMETIC)
