"""The graph attention network."""

from typing import Any, Self

from pydantic import Field, model_validator

from nodebench.methods.supervised._network import Network


class GAT(Network):
    """A graph network whose layers learn how much to take from each neighbour.

    h'_i = sum_j softmax_j(LeakyReLU(a . W h_i + b . W h_j)) W h_j, for each head, over i and its neighbours
    """

    name = "gat"
    citation = "Veličković, Cucurull, Casanova, Romero, Liò and Bengio, Graph Attention Networks, ICLR 2018"
    edge_cost = 12

    heads: int = Field(2, ge=1, le=64)
    """They share `dim` between them."""

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.dim % self.heads:
            raise ValueError("dim must be a multiple of heads")
        return self

    def layer(self, inputs: int, outputs: int, *, last: bool) -> Any:
        from nodebench.methods.supervised._layers import Attention

        return Attention(inputs, outputs, 1 if last else self.heads)
