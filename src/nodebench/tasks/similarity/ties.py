"""The order in which equally similar nodes are listed."""

import numpy as np
import pandas as pd

from nodebench.graph import Graph
from nodebench.methods.candidates import once_per_graph


@once_per_graph
def hashed_ranks(graph: Graph) -> np.ndarray:
    """Ids often follow labels, so their order must not break ties."""
    hashes = pd.util.hash_array(graph.ids, hash_key="nodebench ties 1", categorize=False)
    return np.argsort(np.argsort(hashes, kind="stable")).astype(np.int32)
