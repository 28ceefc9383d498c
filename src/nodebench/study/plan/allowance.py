"""Keeping a task within its suite's allowance, by estimates alone, so that the same study is always planned."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nodebench.study.plan.costs import Costs
from nodebench.study.plan.trial import EntryPlan, Trial

FAVOUR = 4
"""A further setting of an entry that has a `worth` goes before other trials that are up to this much cheaper."""


@dataclass
class Trimmed:
    entries: list[EntryPlan] = field(default_factory=list)
    left_out: dict[str, float] = field(default_factory=dict)
    """Each label with the estimated seconds of its first setting."""
    fewer_settings: list[str] = field(default_factory=list)


def assured_seconds(entries: Sequence[EntryPlan], costs: Costs) -> float:
    """The most that entries can cost by their `worth`, whatever the allowance."""
    return sum(min(costs.with_retests(entry.by_setting()[0]), entry.worth) for entry in entries)


def trim(
    entries: Sequence[EntryPlan], allowance: float, costs: Costs, stored_fits: set[str], whole: set[str]
) -> Trimmed:
    """Keep what is assured, and then the cheapest settings. The entries labelled `whole` keep their grids."""
    settings = [entry.by_setting() for entry in entries]
    first_seconds = [costs.with_retests(grid[0], set(stored_fits)) for grid in settings]
    kept: list[list[list[Trial]]] = [[] for _ in entries]
    offers = []
    for number, (entry, grid) in enumerate(zip(entries, settings, strict=True)):
        if first_seconds[number] <= entry.worth:
            kept[number] = grid[: len(grid) if entry.label in whole else 1]
        # An entry's offers never get cheaper, so that its settings are taken in the grid's order.
        priority = 0.0
        for position in range(len(kept[number]), len(grid)):
            seconds = costs.total(grid[position], set(stored_fits)) if position else first_seconds[number]
            priority += seconds / (FAVOUR if entry.worth else 1)
            offers.append((priority, number, position, seconds))

    for _, number, position, seconds in sorted(offers):
        if seconds <= allowance and position == len(kept[number]):
            allowance -= seconds
            kept[number].append(settings[number][position])

    trimmed = Trimmed()
    for entry, grid, taken, seconds in zip(entries, settings, kept, first_seconds, strict=True):
        trials = [trial for setting in taken for trial in setting]
        costs.total(trials, stored_fits)
        if not taken:
            trimmed.left_out[entry.label] = seconds
            continue
        trimmed.entries.append(entry.holding(trials))
        if len(taken) < len(grid):
            trimmed.fewer_settings.append(entry.label)
    return trimmed
