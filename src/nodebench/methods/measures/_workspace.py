"""One thread's panels, and the nodes at which each may differ from zero."""

import numpy as np

from nodebench.kernels.measures.panels import Walk, multiply, reach
from nodebench.kernels.simd.columns import new_panels

NO_FACTORS = np.empty(0, dtype=np.float32)
_NO_NODES = np.empty(0, dtype=np.uint32)
# Once walks may have reached this share of the nodes, visiting all of them in order is as fast.
_SPARSE_SHARE = 0.25


class Workspace:
    """Panels are named by number. Work follows the nodes reached while they are few, with the same results."""

    def __init__(self, depth: int, nodes: int, width: int) -> None:
        self.panels = new_panels(depth, nodes, width)
        self.values = self.panels["columns"]
        # None stands for all nodes.
        self.supports: list[np.ndarray | None] = [_NO_NODES] * depth
        self._everywhere = np.arange(nodes, dtype=np.uint32)
        self._seen = np.zeros(nodes, dtype=bool)
        self._reached = np.empty(int(_SPARSE_SHARE * nodes), dtype=np.uint32)

    def held(self, panel: int) -> np.ndarray | slice:
        """The rows of a panel that may differ from zero, as an index."""
        support = self.supports[panel]
        return slice(None) if support is None else support

    def _renew(self, panel: int, support: np.ndarray | None) -> None:
        if support is not None:
            self.values[panel, self.held(panel)] = 0
        self.supports[panel] = support

    def start(self, queries: np.ndarray) -> None:
        """Make panel 0 one-hot, with a column for each query."""
        self._renew(0, queries.astype(np.uint32))
        self.values[0, queries, np.arange(len(queries))] = 1

    def scale(self, source: int, factor: float, target: int) -> None:
        self._renew(target, self.supports[source])
        self.values[target, self.held(target)] = self.values[source, self.held(target)] * factor

    def step(
        self, walk: Walk, source: int, target: int, first: int = 0, factors: np.ndarray = NO_FACTORS
    ) -> None:
        """`target = walk @ source`, plus the panels from `first` on, each times its factor."""
        support = self._reach(walk, [self.supports[source], *self.supports[first : first + len(factors)]])
        self._renew(target, support)
        positions = self._everywhere if support is None else walk.positions[support]
        multiply(walk, positions, self.panels[source], self.panels[first:], factors, self.panels[target])

    def _reach(self, walk: Walk, supports: list[np.ndarray | None]) -> np.ndarray | None:
        known = [support for support in supports if support is not None]
        if len(known) < len(supports):
            return None
        found = reach(
            walk.readers, known[0], np.concatenate([_NO_NODES, *known[1:]]), self._seen, self._reached
        )
        return None if found < 0 else self._reached[:found].copy()
