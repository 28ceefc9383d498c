"""nodebench: which method is best on my graph, at which settings, at what cost?"""

import os
from typing import TYPE_CHECKING, Any

from nodebench.errors import NodebenchError
from nodebench.settings import NO_TELEMETRY, VERSION

if TYPE_CHECKING:
    from nodebench.api import classify, embed, inspect, list_methods, load_model, run, score, similar, studies

__version__ = VERSION
__all__ = [
    "NodebenchError",
    "classify",
    "embed",
    "inspect",
    "list_methods",
    "load_model",
    "run",
    "score",
    "similar",
    "studies",
]

# MLflow and Great Expectations read these when they are imported.
os.environ.update(NO_TELEMETRY)


def __getattr__(name: str) -> Any:
    """The verbs load on first use, so that commands and DAG files start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nodebench import api

    return getattr(api, name)
