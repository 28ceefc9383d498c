"""The local path index."""

from pydantic import Field

from nodebench.methods.contract import Range
from nodebench.methods.indices._local import LocalIndex


class LocalPath(LocalIndex):
    """Local path: common neighbours, plus a little for each walk of three steps.

    lp = A^2 + epsilon A^3
    """

    name = "lp"
    citation = "Lü, Jin and Zhou, Similarity index based on local paths, Physical Review E 2009"
    grid = {"epsilon": (0.001, 0.01, 0.1)}
    ranges = {"epsilon": Range(1e-4, 1.0, log=True)}

    epsilon: float = Field(0.001, ge=0, le=1000)

    @property
    def three_step_weight(self) -> float:
        return self.epsilon
