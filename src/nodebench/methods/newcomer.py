"""A node that is not in the graph, as a request describes it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Newcomer:
    neighbors: np.ndarray
    """The known nodes that it links to: distinct, sorted, and perhaps none."""

    is_item: bool
    """Its side in a user-item graph."""

    features: pd.DataFrame | np.ndarray | None
    """One row, in the form of the graph's own features."""

    alike: np.ndarray
    """The known nodes most like it. They stand in for it where a method has no better way."""

    shares: np.ndarray
    """A weight for each of `alike`. They sum to 1."""
