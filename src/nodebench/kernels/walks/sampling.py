"""Random draws inside kernels: a SplitMix64 stream, and alias tables for weighted choices."""

import numpy as np

from nodebench.kernels import inlined, kernel, no_allocation

# A position hands `given` / ONE of its draws to `other`.
ALIAS = np.dtype([("given", np.int32), ("other", np.int32)])
BITS = 30
ONE = 1 << BITS


def stream(*key: int) -> np.ndarray:
    """The random state for one piece of work, so that the piece can be repeated on any thread."""
    return np.random.SeedSequence(key[0], spawn_key=key[1:]).generate_state(1, np.uint64)


@inlined
def uniform(random: np.ndarray) -> float:
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = random[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(12)) * 2.0**-52


@inlined
def draw(table: np.ndarray, start: int, stop: int, random: np.ndarray) -> int:
    """A position in start..stop, one of the spans that the table was built for, by its weight."""
    point = int(uniform(random) * (stop - start) * ONE)
    position = start + (point >> BITS)
    entry = table[np.uint64(position)]
    # A carry, because a comparison would be compiled to a branch that is mispredicted half the time.
    return position + (entry.other - position) * (((point & (ONE - 1)) + entry.given) >> BITS)


def alias_table(weights: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
    """Vose's table for each span of `weights` between `bounds`; by default they are one span."""
    bounds = np.array([0, len(weights)]) if bounds is None else bounds
    table = np.empty(len(weights), dtype=ALIAS)
    _fill(table, weights.astype(np.float64), bounds.astype(np.int64), np.empty(len(weights), np.int32))
    return table


@no_allocation
def _fill(table: np.ndarray, shares: np.ndarray, bounds: np.ndarray, waiting: np.ndarray) -> None:
    for span in range(len(bounds) - 1):
        start, stop = bounds[span], bounds[span + 1]
        total = 0.0
        for position in range(start, stop):
            total += shares[position]
        # `waiting` holds the positions below the mean from the left, and the others from the right.
        light, heavy = start, stop
        for position in range(start, stop):
            table[position].given, table[position].other = 0, position
            shares[position] *= (stop - start) / total
            if shares[position] < 1:
                waiting[light] = position
                light += 1
            else:
                heavy -= 1
                waiting[heavy] = position
        while light > start and heavy < stop:
            taker, giver = waiting[light - 1], waiting[heavy]
            table[taker].given, table[taker].other = int((1 - shares[taker]) * ONE), giver
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                waiting[light - 1] = giver
                heavy += 1
            else:
                light -= 1


@kernel
def draw_many(table: np.ndarray, count: int, random: np.ndarray) -> np.ndarray:
    drawn = np.empty(count, dtype=np.int32)
    for position in range(count):
        drawn[position] = draw(table, 0, len(table), random)
    return drawn
