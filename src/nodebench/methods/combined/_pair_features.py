"""Structural features of pairs of nodes, each taken on the graph without that pair's own link."""

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.pairs.pair_walks import PairWalks, triangle_counts
from nodebench.kernels.pairs.walk_profiles import LENGTH, ROOT, STEPS, SUMMARY, WalkProfiles
from nodebench.methods.indices._local import inverse, inverse_log

PROFILE_CELLS = 1 << 24
CUT_BLOCK = 1 << 11
# The columns that sum, over paths of two and of three steps, the product of 1 / degree along the way.
PATH_CHANCES = slice(0, 2)


def profile_width(node_count: int) -> int:
    return min(node_count, int(np.clip(PROFILE_CELLS // node_count, 32, 256)))


def has_direction(graph: Graph) -> bool:
    """In a user-item graph the sides say all that direction would."""
    return graph.directed and graph.is_item is None


def linked(adjacency: sparse.csr_array, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return adjacency[sources, targets] > 0


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, 1)


class PairFeatures:
    def __init__(self, graph: Graph) -> None:
        n, self.graph, self.adjacency = graph.node_count, graph, graph.simple
        self.degrees = graph.degrees.astype(np.float64)
        self.triangles = triangle_counts(self.adjacency)
        self.neighbor_degrees = self.adjacency @ self.degrees
        self.shares = (np.ones(n), inverse(self.degrees), np.sqrt(inverse(self.degrees)))
        self.neighbor_shares = [self.adjacency @ share for share in self.shares]
        # Rows 0..n-1 are the nodes' own profiles, made when first needed; the rest serve linked pairs.
        self.profiles = WalkProfiles(self.adjacency, n + 2 * CUT_BLOCK, profile_width(n))
        self.profiled = np.zeros(n, dtype=bool)
        if has_direction(graph):
            arcs = self.adjacency.multiply(graph.adjacency > 0)
            self.out_then_in = compact(sparse.vstack([arcs, arcs.T]))

    def __call__(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        cut = linked(self.adjacency, sources, targets)
        swap = self._swapped(sources, targets)
        first, second = np.where(swap, targets, sources), np.where(swap, sources, targets)
        columns = [*self._overlaps(first, second, cut), *self._long_walks(first, second, cut)]
        if has_direction(self.graph):
            columns += [swap, *self._directed(sources, targets)]
        return np.ascontiguousarray(np.array(columns, dtype=np.float32).T)

    def _swapped(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The user comes first, or else the end of lower degree, so that the trees learn each pattern once."""
        swap = sources > targets
        for key in (self.neighbor_degrees, self.degrees, self.graph.is_item):
            if key is not None:
                swap = np.where(key[sources] == key[targets], swap, key[sources] > key[targets])
        return swap

    def _overlaps(self, first: np.ndarray, second: np.ndarray, cut: np.ndarray) -> list[np.ndarray]:
        """Exact sums over the paths of two and three steps, and what each end's neighbourhood is like."""
        # In whole rows, one end stands in very many pairs and is the cheaper one to expand.
        uses = np.bincount(np.concatenate([first, second]), minlength=len(self.degrees))
        walks = PairWalks(self.adjacency, first, second, self.graph.degrees + uses)
        cn, ra, aa = map(walks.two_steps, (*self.shares[:2], inverse_log(self.degrees)))
        threes = []
        for share, around in zip(self.shares, self.neighbor_shares, strict=True):
            over_own_link = share[first] * (around[first] - share[second]) + share[second] * around[second]
            threes.append(walks.three_steps(share) - cut * over_own_link)
        # Rounding must not leave a trace of the link where there is no path.
        paths, three_ra, three_root = (np.where(threes[0] > 0, sums, 0) for sums in threes)
        low, high = self.degrees[first] - cut, self.degrees[second] - cut
        columns = [ra, three_ra, cn, aa, paths, three_root, low * high, _ratio(paths, low * high)]
        columns += [_ratio(cn, low + high - cn), _ratio(cn, low), _ratio(ra, cn)]
        for end, other, degree in ((first, second, low), (second, first, high)):
            mean_degree = _ratio(self.neighbor_degrees[end] - cut * self.degrees[other], degree)
            clustering = _ratio(self.triangles[end] - cut * cn, degree * (degree - 1) / 2)
            columns += [degree, mean_degree, clustering, degree - cn]
        return columns

    def _long_walks(self, first: np.ndarray, second: np.ndarray, cut: np.ndarray) -> list[np.ndarray]:
        ends = np.concatenate([first[~cut], second[~cut]])
        new = np.unique(ends[~self.profiled[ends]])
        self.profiles.fill(new, new, np.full(len(new), -1))
        self.profiled[new] = True
        meetings = np.empty((len(first), STEPS, STEPS), dtype=np.float32)
        summaries = np.empty((2, len(first), len(SUMMARY), STEPS), dtype=np.float32)

        def read(pairs: np.ndarray, rows: np.ndarray) -> None:
            meetings[pairs] = self.profiles.meet(*rows.reshape(2, -1))
            summaries[:, pairs] = self.profiles.summaries[rows.reshape(2, -1)]

        read(np.flatnonzero(~cut), ends)
        links = np.flatnonzero(cut)
        for start in range(0, len(links), CUT_BLOCK):
            block = links[start : start + CUT_BLOCK]
            rows = self.graph.node_count + np.arange(2 * len(block))
            both = np.array([first[block], second[block]])
            self.profiles.fill(rows, both.ravel(), both[::-1].ravel())
            read(block, rows)

        low, high = self.degrees[first] - cut, self.degrees[second] - cut
        lengths = summaries[0, :, LENGTH, :, None] * summaries[1, :, LENGTH, None, :]
        cosines = _ratio(meetings, lengths).reshape(-1, STEPS**2).T
        chances = [meetings[:, out, back] * high for out, back in ((0, 0), (0, 1), (1, 1), (1, 2), (2, 2))]
        # How each end's degree compares with those of the other's neighbours.
        fits = _ratio(np.sqrt([high, low]), summaries[:, :, ROOT, 0])
        described = summaries.transpose(0, 2, 3, 1).reshape(-1, len(first))
        return [*cosines, *chances, meetings[:, 1, 1], meetings[:, 2, 2], *described, *fits]

    def _directed(self, sources: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Each end's out- and in-degree, and resource allocation for the four ways that two arcs can join them."""
        n, lists = self.graph.node_count, self.out_then_in
        sizes = np.diff(lists.indptr)
        columns = []
        for side in (0, n):
            for end, other in ((sources, targets), (targets, sources)):
                size = sizes[end + side] - linked(lists, end + side, other)
                columns += [size, _ratio(size, self.degrees[end] - linked(self.adjacency, end, other))]
            for other_side in (0, n):
                columns.append(
                    PairWalks(lists, sources + side, targets + other_side).two_steps(self.shares[1])
                )
        return columns
