"""Item-based nearest neighbours."""

from pydantic import Field
from scipy import sparse

from nodebench.kernels.pairs.sparse_products import Likeness
from nodebench.methods.contract import Range
from nodebench.methods.recommenders._neighbors import NeighborMethod
from nodebench.methods.recommenders._table import degree_power


class ItemKnn(NeighborMethod):
    """Item-kNN: recommend the items whose users overlap most with those of the user's own items.

    score = r S, with S[i, j] = common users / (sqrt(k_i k_j) + shrink), cut to each row's largest `neighbors`
    """

    name = "itemknn"
    citation = "Sarwar et al., Item-based collaborative filtering recommendation algorithms, WWW 2001"
    grid = {"neighbors": (200, 50, 800), "shrink": (10, 50, 0)}
    ranges = {"neighbors": Range(10, 1000, log=True), "shrink": Range(0.1, 500.0, log=True)}

    shrink: float = Field(10, ge=0)
    """Lowers the cosine of rare items, whose overlap may be chance."""

    def likeness(self, lists: sparse.csr_array, members: sparse.csr_array) -> Likeness:
        lengths = degree_power(lists, 0.5)
        return Likeness(lists, members, lengths, lengths, self.shrink)
