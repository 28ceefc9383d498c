"""Keeping a task within its suite's allowance, by estimates alone, so that the same study is always planned."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from nodebench.study.plan.costs import Costs
from nodebench.study.plan.suite import ALWAYS
from nodebench.study.plan.trial import EntryPlan

FAVOUR = 4
"""A further setting of an entry that has a `worth` goes before other trials that are up to this much cheaper."""


@dataclass
class Trimmed:
    entries: list[EntryPlan] = field(default_factory=list)
    left_out: dict[str, float] = field(default_factory=dict)
    """Each label with the estimated seconds of its first setting."""
    fewer_settings: list[str] = field(default_factory=list)


def _seconds_by_setting(entry: EntryPlan, costs: Costs, stored_fits: set[str]) -> list[float]:
    first, *others = entry.nearest_first()
    paid = set(stored_fits)
    return [costs.with_retests(first, paid), *(costs.total(trials, paid) for trials in others)]


def _assured_count(entry: EntryPlan, seconds: list[float]) -> int:
    return 1 if entry.worth == ALWAYS else sum(total <= entry.worth for total in accumulate(seconds))


def trim(
    entries: Sequence[EntryPlan], allowance: float, costs: Costs, stored_fits: set[str], whole: set[str]
) -> Trimmed:
    """Keep what each entry's `worth` pays for, and then the cheapest settings, while the allowance lasts.

    An entry whose label is in `whole` keeps all its settings or none.
    """
    seconds = [_seconds_by_setting(entry, costs, stored_fits) for entry in entries]
    counts = [_assured_count(entry, own) for entry, own in zip(entries, seconds, strict=True)]
    offers = [
        (total / (FAVOUR if entry.worth else 1), number, position)
        for number, entry in enumerate(entries)
        for position, total in enumerate(accumulate(seconds[number][counts[number] :]), counts[number])
    ]
    for _, number, position in sorted(offers):
        if position == counts[number] and seconds[number][position] <= allowance:
            allowance -= seconds[number][position]
            counts[number] += 1

    trimmed = Trimmed()
    for entry, own, count in zip(entries, seconds, counts, strict=True):
        if not count:
            trimmed.left_out[entry.label] = own[0]
            continue
        if count < len(own) and entry.label not in whole:
            kept = [trials[0].params for trials in entry.nearest_first()[:count]]
            entry = entry.holding(trial for trial in entry.trials if trial.params in kept)
            trimmed.fewer_settings.append(entry.label)
        costs.total(entry.trials, stored_fits)
        trimmed.entries.append(entry)
    return trimmed
