"""MLNP."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from nodebench.methods.contract import Range
from nodebench.methods.indices._local import LocalIndex, inverse, inverse_log


class Mlnp(LocalIndex):
    """MLNP: Adamic-Adar and resource allocation, scaled by both degrees, plus walks of three steps.

    mlnp = MAARA * k_x k_y + alpha A^3

    MAARA is reconstructed, since the paper says only that it combines the two: aa * ra, or aa + ra.
    """

    name = "mlnp"
    citation = (
        "Chen, Yuan, Huang and Chen, Link prediction and node classification based on multitask graph "
        "autoencoder, Wireless Communications and Mobile Computing 2021"
    )
    grid = {"maara": ("product", "sum")}
    ranges = {"alpha": Range(1e-4, 10.0, log=True), "maara": ("product", "sum")}

    alpha: float = Field(0.001, ge=0, le=1000)
    maara: Literal["product", "sum"] = "product"

    def shares(self, degrees: np.ndarray) -> Sequence[np.ndarray]:
        return [inverse_log(degrees), inverse(degrees)]

    def combine(self, sums: Sequence[np.ndarray], first: np.ndarray, second: np.ndarray) -> np.ndarray:
        aa, ra = sums
        return (aa * ra if self.maara == "product" else aa + ra) * (first * second)

    @property
    def three_step_weight(self) -> float:
        return self.alpha
