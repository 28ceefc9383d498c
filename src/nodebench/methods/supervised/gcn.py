"""The graph convolutional network."""

from typing import Any

from nodebench.methods.supervised._network import Network


class GCN(Network):
    """A graph network whose layers take a degree-weighted sum over a node and its neighbours.

    H' = D^-1/2 (A + I) D^-1/2 H W
    """

    name = "gcn"
    citation = "Kipf and Welling, Semi-Supervised Classification with Graph Convolutional Networks, ICLR 2017"

    def layer(self, inputs: int, outputs: int, *, last: bool) -> Any:
        from nodebench.methods.supervised._layers import Convolution

        return Convolution(inputs, outputs)
