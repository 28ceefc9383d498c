"""Work that several settings of a method share is done once, and its time is still charged to each."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from nodebench.graph import Graph
from nodebench.methods.clock import Clock, charge


@dataclass
class _Kept:
    key: Hashable
    value: Any = field(repr=False)
    seconds: float


_kept: ContextVar[dict[str, _Kept] | None] = ContextVar("kept", default=None)


@contextmanager
def scope() -> Iterator[None]:
    """Keep shared work until the block ends. Outside a scope nothing is kept."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def shared[Result](name: str, graph: Graph, depends_on: Hashable, compute: Callable[[], Result]) -> Result:
    """`compute()`, or its last result for this name, graph and settings. Callers must not change the result.

    Only the latest result per name is kept, so memory does not grow with the grid.
    """
    kept = _kept.get()
    if kept is None:
        return compute()
    key = (graph.digest, depends_on)
    if name in kept and kept[name].key == key:
        charge(kept[name].seconds)
    else:
        kept.pop(name, None)
        with Clock() as clock:
            value = compute()
        kept[name] = _Kept(key, value, clock.seconds)
    return kept[name].value
