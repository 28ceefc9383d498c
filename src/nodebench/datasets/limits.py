"""Limits on what is read. Each is checked before the memory for it is taken."""

from nodebench.errors import NodebenchError
from nodebench.settings import setting

GB = 1 << 30
MAX_FILE_GB = 4
MAX_NODES = 50_000_000
MAX_ROWS = 200_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 1_000_000_000

# A file may declare this many nodes beyond those that its entries could name.
MAX_UNNAMED_NODES = 1_000_000

# Data packs to a tenth or so. What unpacks to this many times its size, and beyond SMALL_FILE, is no graph.
MAX_PACKING = 200
SMALL_FILE = 1 << 27

# Weights are kept as float32. Within these bounds their sums and inverses stay finite.
MAX_WEIGHT = 1e30
MIN_WEIGHT = 1e-30


def largest_file() -> float:
    """In bytes."""
    try:
        return float(setting("MAX_FILE_GB", str(MAX_FILE_GB))) * GB
    except ValueError:
        raise NodebenchError("NODEBENCH_MAX_FILE_GB must be a number, such as 8.") from None


def check_size(file: str, size: int, packed: int | None = None) -> None:
    if size > largest_file():
        raise NodebenchError(
            f"{file} holds more than the limit of {largest_file() / GB:g} GB, counted unpacked. "
            "NODEBENCH_MAX_FILE_GB raises the limit."
        )
    if packed is not None and size > max(SMALL_FILE, MAX_PACKING * packed):
        raise NodebenchError(
            f"{file} unpacks to more than the limit of {MAX_PACKING} times its size. If that is right, unpack it "
            "yourself."
        )


def check_count(file: str, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise NodebenchError(f"{file} has {count:,} {things}; the limit is {limit:,}.")


def check_declared(file: str, nodes: int, entries: int) -> None:
    """A few bytes can declare millions of nodes, each of which would cost memory."""
    check_count(file, nodes, MAX_NODES, "nodes")
    if nodes > 2 * entries + MAX_UNNAMED_NODES:
        raise NodebenchError(
            f"{file} declares {nodes:,} nodes, far more than its entries ({entries:,}) can link. The limit is "
            f"{MAX_UNNAMED_NODES:,} nodes beyond two for each entry."
        )
