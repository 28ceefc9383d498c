"""The entries of an adjacency matrix on their way to sorted, distinct rows."""

from dataclasses import dataclass

import numpy as np

KEY = np.dtype("<i8")
HALF = np.dtype("<i4")


@dataclass(frozen=True)
class Entries:
    """A key has the row in its upper half and the column in its lower, so that keys sort as CSR does."""

    keys: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None

    @classmethod
    def of(
        cls, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray | None, times: np.ndarray | None
    ) -> Entries:
        entries = cls(np.empty(len(rows), dtype=KEY), weights, times)
        entries.rows[:], entries.columns[:] = rows, columns
        return entries

    @property
    def rows(self) -> np.ndarray:
        return self.keys.view(HALF)[1::2]

    @property
    def columns(self) -> np.ndarray:
        return self.keys.view(HALF)[::2]

    def row_starts(self, size: int) -> np.ndarray:
        return np.searchsorted(self.keys, np.arange(size + 1, dtype=KEY) << 32).astype(np.int32)

    def __getitem__(self, chosen: np.ndarray) -> Entries:
        weights, times = (None if values is None else values[chosen] for values in (self.weights, self.times))
        return Entries(self.keys[chosen], weights, times)

    def folded(self) -> Entries:
        """Each entry from its lower node to its higher."""
        ends = self.rows, self.columns
        return Entries.of(np.minimum(*ends), np.maximum(*ends), self.weights, self.times)

    def with_reverses(self, chosen: np.ndarray | bool) -> Entries:
        """A loop is its own reverse."""
        turned = self[chosen & (self.rows != self.columns)]
        weights, times = (
            None if ours is None or theirs is None else np.concatenate([ours, theirs])
            for ours, theirs in ((self.weights, turned.weights), (self.times, turned.times))
        )
        count = len(self.keys)
        both = Entries(np.empty(count + len(turned.keys), dtype=KEY), weights, times)
        both.keys[:count], both.rows[count:], both.columns[count:] = self.keys, turned.columns, turned.rows
        return both

    def merged(self) -> Entries:
        """Sorted, with one entry per key: the sum of its weights and the earliest of its times.

        Bare keys are sorted in place.
        """
        if self.weights is None and self.times is None:
            self.keys.sort()
            return self[_firsts(self.keys)]
        ordered = self[np.argsort(self.keys)]
        firsts = _firsts(ordered.keys)
        if firsts.all():
            return ordered
        starts = np.flatnonzero(firsts)
        weights, times = ordered.weights, ordered.times
        if weights is not None:
            # Floating-point sums depend on their order, so each key's weights are added smallest first.
            repeated = ~(firsts & np.roll(firsts, -1))
            addends = weights[repeated]
            weights[repeated] = addends[np.lexsort((addends, ordered.keys[repeated]))]
            weights = np.add.reduceat(weights, starts)
        return Entries(
            ordered.keys[starts], weights, None if times is None else np.minimum.reduceat(times, starts)
        )


def _firsts(keys: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
