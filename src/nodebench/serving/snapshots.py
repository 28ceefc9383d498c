"""A fit's own state as arrays and JSON, for methods that have no `restore`.

The layout of a fit's classes is no stable format, but a model carries those very classes. Nothing is pickled: only
data is kept, and a state that holds anything else is refused.
"""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.methods import Fitted, Method

# In the copy that a model carries, the package that holds nodebench and a user's modules.
_PREFIX = __name__.removesuffix("nodebench.serving.snapshots")
_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}

Part = list[Any]
"""A kind, then what it is made of. Other parts are referred to by their place."""


class Unstorable(Exception):
    pass


def _given(graph: Graph) -> list[Any]:
    """What a fit may refer to and the model holds anyway."""
    matrix = graph.adjacency
    return [graph, graph.ids, matrix, matrix.data, matrix.indices, matrix.indptr]


def take(fitted: Fitted, graph: Graph) -> tuple[list[Part], dict[str, np.ndarray]]:
    """The fit's parts, with the fit itself last, and their arrays."""
    kept = _given(graph)  # this also keeps every id in `places` from being used again
    places = {id(value): place for place, value in enumerate(kept)}
    parts: list[Part] = []
    arrays: dict[str, np.ndarray] = {}

    def place_of(value: Any) -> int:
        if id(value) not in places:
            part = describe(value)
            places[id(value)] = len(kept)
            kept.append(value)
            parts.append(part)
        return places[id(value)]

    def describe(value: Any) -> Part:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return ["plain", value]
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            arrays[name := str(len(arrays))] = np.asarray(value)
            return ["array" if kind is np.ndarray else "number", name]
        if sparse.issparse(value):
            rows = value.tocsr()
            members = (rows.data, rows.indices, rows.indptr, rows.shape)
            return ["sparse", kind.__name__, *map(place_of, members)]
        if kind in _CONTAINERS.values():
            return [kind.__name__, *map(place_of, value)]
        if kind is dict:
            return ["dict", *map(place_of, value.items())]
        if kind is partial:
            return ["partial", *map(place_of, (value.func, value.args, value.keywords))]
        if kind is MethodType:
            return ["bound", place_of(value.__self__), place_of(value.__func__)]
        if isinstance(value, type | FunctionType) or hasattr(value, "py_func"):  # the last is a Numba kernel
            return ["name", *_name_of(value)]
        if isinstance(value, Method):
            return ["method", place_of(kind), value.model_dump(mode="json")]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["record", place_of(kind), *map(place_of, value)]
        if _is_only_attributes(value):
            return ["object", place_of(kind), place_of(vars(value))]
        raise Unstorable(f"it holds a {kind.__name__}")

    try:
        place_of(fitted)
    except RecursionError:
        raise Unstorable("it refers to itself") from None
    return parts, arrays


def _name_of(value: Any) -> tuple[str, str]:
    if "<" in value.__qualname__ or value.__module__ not in sys.modules or value.__module__ == "__main__":
        raise Unstorable(f"it holds {value.__qualname__}, which cannot be imported")
    return value.__module__, value.__qualname__


def _is_only_attributes(value: Any) -> bool:
    """Whether an empty instance with the same attributes is the same thing."""
    kind = type(value)
    has_own_state = kind.__new__ is not object.__new__ or hasattr(kind, "__setstate__")
    return hasattr(value, "__dict__") and not has_own_state and not getattr(kind, "__slots__", ())


def find(module: str, name: str) -> Any:
    """A class or function, from the model's own copy of its module if it has one."""
    is_carried = _PREFIX and importlib.util.find_spec(_PREFIX + module.partition(".")[0])
    found = importlib.import_module(_PREFIX + module if is_carried else module)
    for member in name.split("."):
        found = getattr(found, member)
    return found


def rebuild(parts: list[Part], arrays: Mapping[str, np.ndarray], graph: Graph) -> Fitted:
    built = _given(graph)
    for part in parts:
        value: Any
        match part:
            case ["plain", value]:
                pass
            case ["array", name]:
                value = arrays[name]
            case ["number", name]:
                value = arrays[name][()]
            case ["sparse", kind, *members, shape]:
                rows = sparse.csr_array(tuple(built[place] for place in members), shape=built[shape])
                value = getattr(sparse, kind)(rows)
            case ["dict", *items]:
                value = dict(built[place] for place in items)
            case ["partial", function, positional, named]:
                value = partial(built[function], *built[positional], **built[named])
            case ["bound", owner, function]:
                value = MethodType(built[function], built[owner])
            case ["name", module, name]:
                value = find(module, name)
            case ["method", kind, params]:
                value = built[kind](**params)
            case ["record", kind, *members]:
                value = built[kind](*(built[place] for place in members))
            case ["object", kind, attributes]:
                value = object.__new__(built[kind])
                vars(value).update(built[attributes])
            case [kind, *members]:
                value = _CONTAINERS[kind](built[place] for place in members)
        built.append(value)
    return built[-1]
