"""GraphSAGE."""

from typing import Any

from nodebench.methods.supervised._network import Network


class GraphSAGE(Network):
    """A graph network whose layers weigh a node apart from the mean of its neighbours.

    H' = D^-1 A H W + H V, over all neighbours and not a sample of them
    """

    name = "sage"
    citation = "Hamilton, Ying and Leskovec, Inductive Representation Learning on Large Graphs, NIPS 2017"

    def layer(self, inputs: int, outputs: int, *, last: bool) -> Any:
        from nodebench.methods.supervised._layers import MeanAndSelf

        return MeanAndSelf(inputs, outputs)
