"""Compiled inner loops. They release the GIL, and `threads.spread` runs them side by side."""

from numba import njit

# Reassociation lets sums vectorise; the flags that assume no NaN or infinity stay off.
_ARITHMETIC = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}

kernel = njit(cache=True, nogil=True, **_ARITHMETIC)

# A kernel that allocates nothing can do without Numba's reference counts. Those are atomic instructions on every
# array that one kernel hands to another: they cost more than a random draw, and make threads fight over counters.
no_allocation = njit(cache=True, nogil=True, _nrt=False, **_ARITHMETIC)
inlined = njit(forceinline=True, _nrt=False, **_ARITHMETIC)
