"""MTGAE."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator

from nodebench.graph import Graph
from nodebench.methods import registry, reuse
from nodebench.methods.autoencoders._autoencoder import Autoencoder
from nodebench.methods.autoencoders._emphasis import sampled_emphasis, whole_emphasis
from nodebench.methods.contract import Range
from nodebench.methods.indices._local import LocalIndex
from nodebench.methods.indices.mlnp import Mlnp

if TYPE_CHECKING:
    from nodebench.methods.autoencoders._output import OutputLoss


class Mtgae(Autoencoder):
    """MTGAE: SDNE that takes most care over the pairs that a similarity matrix M scores highly.

    loss = SDNE's loss + |(A_hat - A) * gamma M|^2 / n

    Reconstructed: M has a zero diagonal and the norm of A, and the defaults of gamma, alpha and rate.
    """

    name = "mtgae"
    citation = Mlnp.citation
    grid = {"dim": (64, 128), "gamma": (1, 2, 5)}
    ranges = {**Autoencoder.ranges, "gamma": Range(0.5, 20.0, log=True), "similarity": ("mlnp", "cn", "ra")}
    ablation: ClassVar[Mapping[str, Any]] = {"gamma": 0}

    similarity: str = "mlnp"
    """The method, at its defaults, whose scores are M."""

    gamma: float = Field(2, ge=0, le=1000)

    @field_validator("similarity")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in registry.names():
            raise ValueError("it must name a method, such as mlnp, cn, ra or katz")
        return name

    def output_loss(self, graph: Graph, seed: int) -> OutputLoss:
        from nodebench.methods.autoencoders._output import ExactLoss, SampledLoss

        if not self.gamma:
            return super().output_loss(graph, seed)
        scorer = registry.create(self.similarity)
        if self.exact(graph):
            key = (self.similarity, seed if scorer.stochastic else None)
            blocks = reuse.shared("mtgae", graph, key, lambda: whole_emphasis(scorer.fit(graph, seed), graph))
            return ExactLoss(self, graph, blocks, self.gamma)
        sample = reuse.shared(
            "mtgae sample",
            graph,
            (self.similarity, seed),
            lambda: sampled_emphasis(scorer.fit(graph, seed), graph, np.random.default_rng((seed, 2))),
        )
        return SampledLoss(self, graph, seed, sample, self.gamma)

    def memory(self, graph: Graph) -> int:
        emphasis = 4 * graph.node_count**2 if self.exact(graph) else 300 * graph.simple.nnz
        return super().memory(graph) + registry.create(self.similarity).memory(graph) + emphasis

    def seconds(self, graph: Graph) -> float:
        if not self.gamma:
            return super().seconds(graph)
        scorer = registry.create(self.similarity)
        by_pair = isinstance(scorer, LocalIndex) and not self.exact(graph)
        scoring = 5e-6 * graph.simple.nnz if by_pair else graph.node_count * scorer.row_seconds(graph)
        return 1.1 * super().seconds(graph) + scorer.seconds(graph) + scoring
