"""A three-step random walk that holds popular items back."""

from pydantic import Field
from scipy import sparse

from nodebench.graph import scaled
from nodebench.kernels.pairs.sparse_products import Likeness
from nodebench.methods.contract import Range
from nodebench.methods.recommenders._neighbors import NeighborMethod
from nodebench.methods.recommenders._table import degree_power


class Rp3Beta(NeighborMethod):
    """RP3beta: the chance of reaching an item in three steps, divided by a power of its popularity.

    score = r S, with S[i, j] = sum over common users u of (k_i k_u)^-alpha / k_j^beta

    Each row of S is cut to its largest `neighbors`. The first step's chance is left out: it scales a whole list.
    """

    name = "rp3beta"
    citation = "Paudel et al., Updatable, accurate, diverse, and scalable recommendations, TiiS 2016"
    grid = {"alpha": (0.6, 1.0), "beta": (0.3, 0, 0.6)}
    ranges = {"alpha": Range(0.0, 1.5), "beta": Range(0.0, 1.0), "neighbors": Range(20, 1000, log=True)}

    alpha: float = Field(0.6, ge=0, le=2)
    beta: float = Field(0.3, ge=0, le=2)

    def likeness(self, lists: sparse.csr_array, members: sparse.csr_array) -> Likeness:
        onward = scaled(lists, None, degree_power(members, -self.alpha))
        return Likeness(onward, members, degree_power(lists, self.alpha), degree_power(lists, self.beta))
