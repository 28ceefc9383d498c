"""The Katz index."""

import math

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.kernels.measures.panels import walk_of
from nodebench.methods.contract import Fitted, Method, Range
from nodebench.methods.indices._local import mean_walks
from nodebench.methods.measures._queries import PanelQueries, panel_memory, step_seconds
from nodebench.methods.measures._workspace import Workspace

USUAL_BETA = 0.001
SAFE_SHARE = 0.5
RADIUS_TOLERANCE = 1e-4
SCORE_TOLERANCE = 1e-8
# However small beta is, nodes this many steps apart are still ranked above unconnected ones.
LEAST_STEPS = 8
PANELS = 4


def radius_bound(adjacency: sparse.csr_array, beta: float) -> float:
    """An upper bound on the spectral radius, which is tight unless a rough one shows beta to be safe."""
    degrees = np.diff(adjacency.indptr).astype(np.float64)
    rough = math.sqrt((adjacency @ degrees).max())
    if beta * rough <= SAFE_SHARE:
        return rough
    from scipy.sparse.linalg import eigsh

    largest, _ = eigsh(adjacency.astype(np.float64), k=1, which="LA", v0=degrees + 1, tol=RADIUS_TOLERANCE)
    return float(largest[0]) * (1 + RADIUS_TOLERANCE)


def convergence(ratio: float) -> tuple[float, int]:
    """How much each step shrinks the error when beta is this share of its limit, and how many steps are taken."""
    shrink = max(ratio / (1 + math.sqrt(1 - ratio**2)), SCORE_TOLERANCE)
    return shrink, max(LEAST_STEPS, math.ceil(math.log(SCORE_TOLERANCE, shrink)))


class KatzScores(PanelQueries):
    """Solves x = beta A x + query by Richardson's iteration with momentum; a row is then beta A x.

    Adding up the series itself would take twice the steps, and a hundred times as many near beta's limit.
    """

    def __init__(self, adjacency: sparse.csr_array, beta: float, radius: float) -> None:
        super().__init__(adjacency.shape[0], PANELS)
        shrink, self.steps = convergence(beta * radius)
        self.momentum = shrink**2
        self.walk = walk_of(adjacency * np.float32(beta * (1 + self.momentum)))

    def solve(self, space: Workspace) -> int:
        before, now, after = range(1, PANELS)
        for panel in (before, now, after):
            space.scale(0, float(panel == now), panel)
        for _ in range(self.steps - 1):
            factors = np.zeros(before + 1, dtype=np.float32)
            factors[0], factors[before] = 1, -self.momentum
            space.step(self.walk, now, after, 0, factors)
            before, now, after = now, after, before
        space.step(self.walk, now, after)
        return after


class Katz(Method):
    """Katz: walks of every length, each step shrinking a walk's worth by beta.

    katz = sum over l >= 1 of beta^l A^l

    The sum exists only for beta below 1 / spectral radius. By default beta is 0.001, or half that limit
    where this is smaller.
    """

    name = "katz"
    family = "index"
    citation = "Katz, A new status index derived from sociometric analysis, Psychometrika 1953"
    preloads = ("scipy.sparse.linalg",)
    ranges = {"reach": Range(0.01, 0.95)}

    beta: float | None = Field(None, ge=1e-6, le=1)

    reach: float | None = Field(None, gt=0, le=0.99)
    """In place of beta: its share of the limit, which suits every graph."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        radius = radius_bound(graph.simple, self.beta or (1 if self.reach else USUAL_BETA))
        of_radius = (self.reach or SAFE_SHARE) / max(radius, 1)
        beta = self.beta or (of_radius if self.reach else min(USUAL_BETA, of_radius))
        if beta * radius >= 1:
            raise NodebenchError(
                f"katz: beta={beta:g} makes the sum diverge on this graph. It must be below {1 / radius:.4g}, "
                "which is 1 / spectral radius. Leave beta out for a safe value."
            )
        return KatzScores(graph.simple, beta, radius)

    def memory(self, graph: Graph) -> int:
        return panel_memory(graph, PANELS)

    def seconds(self, graph: Graph) -> float:
        finds_radius = self.reach or self._rough_ratio(graph) > SAFE_SHARE
        return 5e-4 + (1.5e-7 if finds_radius else 2.3e-8) * graph.simple.nnz

    def row_seconds(self, graph: Graph) -> float:
        _, steps = convergence(self.reach or min(self._rough_ratio(graph), SAFE_SHARE))
        return steps * step_seconds(graph.degrees)

    def _rough_ratio(self, graph: Graph) -> float:
        """About what `radius_bound` first makes of beta's share of its limit, from the degrees alone."""
        neighbors_degree = mean_walks(graph)[0] * graph.node_count / max(graph.simple.nnz, 1)
        return (self.beta or USUAL_BETA) * math.sqrt(graph.degrees.max() * neighbors_degree)
