"""The walks that deepwalk and node2vec learn from. They are never stored: each is redrawn from its seed."""

from collections.abc import Iterator
from threading import Lock

import numpy as np
from scipy import sparse

from nodebench.kernels import threads
from nodebench.kernels.walks.random_walks import END, Walker
from nodebench.kernels.walks.sampling import stream

CHUNK_POSITIONS = 1 << 14
MOST_MADE_UP = 10


class Corpus:
    """`rounds` rounds of one walk from every node with an out-edge, in shuffled order.

    With `make_up`, more rounds make up for walks that end early, as most do on a citation graph.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        rounds: int,
        length: int,
        p: float,
        q: float,
        seed: int,
        make_up: bool = False,
    ) -> None:
        self.walker = Walker(matrix, p, q)
        self.rounds, self.length, self.seed = rounds, length, seed
        self.start_nodes = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        self.chunk = max(1, CHUNK_POSITIONS // length)
        if make_up and len(self.start_nodes):
            filled = np.mean(self.walks(0, self.starts(0), 0) != END)
            self.rounds = round(rounds * min(1 / filled, MOST_MADE_UP))
        # One spare slot at the end counts the padding.
        counts = np.zeros(matrix.shape[0] + 1, dtype=np.int64)
        lock = Lock()

        def count(first: int, last: int) -> None:
            for walks in self.chunks(range(first, last)):
                with lock:
                    np.add.at(counts, walks.ravel(), 1)

        threads.spread(count, self.rounds)
        self.counts = counts[:END]

    def starts(self, round_number: int) -> np.ndarray:
        return np.random.default_rng(stream(self.seed, round_number)).permutation(self.start_nodes)

    def walks(self, round_number: int, starts: np.ndarray, first: int) -> np.ndarray:
        """The chunk of a round's walks that begins at `starts[first]`."""
        random = stream(self.seed, round_number, first)
        return self.walker.walks(starts[first : first + self.chunk], self.length, random)

    def chunks(self, rounds: range) -> Iterator[np.ndarray]:
        for round_number in rounds:
            starts = self.starts(round_number)
            for first in range(0, len(starts), self.chunk):
                yield self.walks(round_number, starts, first)

    def __iter__(self) -> Iterator[list[int]]:
        """Sentences for gensim."""
        for walks in self.chunks(range(self.rounds)):
            for walk, length in zip(walks.tolist(), (walks != END).sum(axis=1).tolist(), strict=True):
                yield walk[:length]
