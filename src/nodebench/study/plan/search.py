"""Choosing an entry's next setting: the nearest points of its grid, then Optuna within the method's ranges."""

from collections.abc import Iterator, Sequence
from typing import Any

from nodebench.errors import NodebenchError
from nodebench.methods import Range, registry
from nodebench.study.plan.trial import EntryPlan

Params = dict[str, Any]
Tried = Sequence[tuple[Params, float]]
"""Settings in the order in which they ran, each with its validation figure."""

STARTING_POINTS = 8
MOST_SETTINGS = 60
PATIENCE = 20
"""The search ends after this many settings without a gain."""
OFFERS = 8
"""How many settings are offered before the search gives up on finding one that is new and affordable."""


def room(entry: EntryPlan) -> int:
    """The most settings that the entry may come to try."""
    return MOST_SETTINGS if entry.searchable else len(entry.by_setting())


def next_settings(entry: EntryPlan, tried: Tried, seed: int) -> Iterator[Params]:
    """Untried settings, the most promising first."""
    done = [params for params, _ in tried]
    grid = [trials[0].params for trials in entry.nearest_first()]
    yield from (
        params for params in grid[: STARTING_POINTS if entry.searchable else None] if params not in done
    )

    since_best = len(tried) - 1 - max(range(len(tried)), key=lambda index: tried[index][1], default=0)
    if entry.searchable and tried and len(tried) < MOST_SETTINGS and since_best < PATIENCE:
        yield from (params for params in _suggestions(entry, grid, tried, seed) if params not in done)


def _suggestions(entry: EntryPlan, grid: list[Params], tried: Tried, seed: int) -> Iterator[Params]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kind = entry.trials[0].kind()
    on_grid = {name: list({repr(params[name]): params[name] for params in grid}.values()) for name in grid[0]}
    space = {
        name: _distribution(kind.ranges[name] if name in entry.searchable else values, values)
        for name, values in on_grid.items()
        if name in entry.searchable or len(values) > 1
    }
    sampler = optuna.samplers.TPESampler(n_startup_trials=3, seed=seed + len(tried))
    search = optuna.create_study(direction="maximize", sampler=sampler)
    for params, merit in tried:
        moved = {name: params[name] for name in space}
        search.add_trial(optuna.trial.create_trial(params=moved, distributions=space, value=merit))
    for _ in range(OFFERS):
        asked = {name: _rounded(value, space[name]) for name, value in search.ask(space).params.items()}
        try:
            yield registry.configure(kind, grid[0] | asked).model_dump(mode="json")
        except NodebenchError:  # values that are each in range may not go together
            continue


def _distribution(declared: Range | Sequence[Any], on_grid: list[Any]) -> Any:
    """The declared range, widened to hold the grid's values."""
    from optuna import distributions

    if not isinstance(declared, Range):
        return distributions.CategoricalDistribution(
            [*declared, *(one for one in on_grid if one not in declared)]
        )
    if not all(
        isinstance(value, int | float) for value in on_grid
    ):  # such as a default of None, for "automatic"
        return distributions.CategoricalDistribution([*on_grid, declared.low, declared.high])
    low, high = min(declared.low, *on_grid), max(declared.high, *on_grid)
    if isinstance(declared.low, int) and isinstance(declared.high, int):
        return distributions.IntDistribution(int(low), int(high), log=declared.log and low > 0)
    return distributions.FloatDistribution(low, high, log=declared.log and low > 0)


def _rounded(value: Any, distribution: Any) -> Any:
    """Three digits are all that validation data can tell, and all that a reader wants to see."""
    if not isinstance(value, float) or not hasattr(distribution, "low"):
        return value
    return min(max(float(f"{value:.3g}"), distribution.low), distribution.high)
