"""Reading graphs, labels and features: from the catalogue, from users' files and from memory.

`versions` stores them. The readers load pandas, so they are imported only when they are asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodebench.datasets import catalogue
    from nodebench.datasets.loading import Loaded, load
    from nodebench.datasets.pairs import read_pairs
    from nodebench.datasets.summaries import describe

__all__ = ["Loaded", "catalogue", "describe", "load", "read_pairs"]

_HOMES = {"Loaded": "loading", "load": "loading", "read_pairs": "pairs", "describe": "summaries"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module
