"""What the embeddings' estimates of time share. `benchmarks/costs.py` sets them beside measured times."""

import numpy as np

from nodebench.graph import Graph
from nodebench.resources import MB

SETUP_SECONDS = 0.005
CACHE_BYTES = 64 * MB


def cache_slowdown(graph: Graph, dim: int) -> float:
    """From 1 while the vectors stay in the cache, up to 3 once nearly every row comes from memory."""
    table_bytes = 8 * graph.node_count * dim
    return 1 + 2 * table_bytes / (table_bytes + CACHE_BYTES)


def two_step_walks(graph: Graph) -> float:
    return float(np.square(graph.degrees, dtype=np.float64).sum())


def product_seconds(entries: float, width: int) -> float:
    """A sparse matrix with this many entries, times a table of this width."""
    return 5e-11 * entries * (width + 32)
