"""The settings that a suite's entry stands for on a given graph."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods import Method, registry
from nodebench.study.plan.suite import Entry

MOST_SETTINGS = 10_000
DEFAULT_STEPS = list(range(1, 9))


def overrides_for(kind: type[Method], params: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The user's `name` and `method.name` parameters that this method has, each as a list of values."""
    found = {}
    for full_name in sorted(params, key=lambda name: "." in name):
        owner, _, name = full_name.rpartition(".")
        values = params[full_name] if isinstance(params[full_name], list) else [params[full_name]]
        symmetric = name == "direction" and len(kind.directions) == 1
        if owner == kind.name or (not owner and name in kind.model_fields and not symmetric):
            found[name] = values
    return found


def settings(
    kind: type[Method], entry: Entry, params: Mapping[str, Any], graph: Graph, *, whole_grids: bool = True
) -> Iterator[tuple[Method, bool]]:
    """Each setting, and whether all steps up to it are evaluated."""
    grid: dict[str, list[Any]] = {"direction": list(kind.directions) if whole_grids else ["both"]}
    for name, values in (kind.grid if entry.grid is None else entry.grid).items():
        grid[name] = list(values if whole_grids or name == kind.steps else values[:1])
    if kind.steps:
        grid.setdefault(kind.steps, DEFAULT_STEPS)
    grid |= {name: [value] for name, value in entry.params.items()} | overrides_for(kind, params)
    if not graph.directed:
        for direction in grid["direction"]:
            registry.configure(kind, {"direction": direction})
        del grid["direction"]

    stepped = False
    if kind.steps:
        counts = sorted(
            {getattr(registry.configure(kind, {kind.steps: n}), kind.steps) for n in grid[kind.steps]}
        )
        stepped = len(counts) > 1 and counts == list(range(1, len(counts) + 1))
        grid[kind.steps] = counts[-1:] if stepped else counts
    if (count := math.prod(map(len, grid.values()))) > MOST_SETTINGS:
        raise NodebenchError(
            f"The grid of {kind.name} has {count:,} settings, and the most is {MOST_SETTINGS:,}. "
            "Try fewer values, or let --budget search its ranges."
        )
    # `dim` varies fastest, since the work that settings share does not depend on it.
    names = sorted(grid, key=lambda name: name == "dim")
    for values in product(*(grid[name] for name in names)):
        yield registry.configure(kind, dict(zip(names, values, strict=True))), stepped


def searchable(kind: type[Method], entry: Entry, params: Mapping[str, Any]) -> list[str]:
    """The parameters with a declared range that neither the suite nor the user has set."""
    fixed = {*entry.params, *overrides_for(kind, params), kind.steps}
    return [name for name in kind.ranges if name not in fixed]
