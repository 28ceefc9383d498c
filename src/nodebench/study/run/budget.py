"""Spending a budget: a first look at every entry, then a search for the leaders. Only validation figures steer it."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from nodebench import tasks
from nodebench.graph import Dataset
from nodebench.study.judge.selection import by_validation
from nodebench.study.plan import search
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.trial import EntryPlan, Trial, retests_of
from nodebench.study.run import searches
from nodebench.study.run.groups import Group, make_group, make_groups
from nodebench.study.run.runner import Runner, recorded
from nodebench.tracking.trials import TrialLog

ENDING_SECONDS = 5
ENDING_SECONDS_PER_TASK = 1.5
ENDING_SECONDS_PER_EDGE = 1e-6
"""Judging, the report and writing the models, apart from their refits."""
ENDING_SHARE = 0.03
MOST_REFIT_SHARE = 0.4
FIRST_LOOK_SHARE = 0.5
"""Entries without a `worth` get their first look only within this share of the time."""
TRIFLING_SHARE = 0.1
"""The cheapest of them go first, up to this share of the budget. A late one may cost this share of what is left."""
CHEAP_SHARE = 0.005
"""A first look that costs less than this share of the budget has all its splits and seeds at once."""

LEADER_SHARE = 0.9
"""An entry below this share of the best validation figure is clearly behind."""
MOST_LEADERS = 4
CONFIRMED = 3
"""A search tries settings on one split and seed, and then this many of them on all."""


def corrected_costs(entries: Sequence[EntryPlan], dataset: Dataset, trial_log: TrialLog) -> Costs:
    """The estimates, corrected by the first looks that are on record."""
    costs = Costs(dataset)
    for entry in entries:
        if result := trial_log.result(entry.trials[0]):
            costs.learn(entry.trials[0], result.outcome)
    return costs


def _trials_end(trial_log: TrialLog, refits: float) -> float:
    """The time of day that leaves enough for the report and the models."""
    request = trial_log.request
    budget = request.options.budget or math.inf
    ending = (
        ENDING_SECONDS
        + ENDING_SECONDS_PER_TASK * len(request.options.tasks or tasks.names())
        + ENDING_SECONDS_PER_EDGE * trial_log.graph.adjacency.nnz
        + ENDING_SHARE * budget
    )
    return request.deadline - min(ending, budget / 2) - min(refits, MOST_REFIT_SHARE * budget)


def defence_end(trial_log: TrialLog) -> float:
    """When a champion's defence has to stop. It runs in the time that was kept for the ending."""
    budget = trial_log.request.options.budget
    return _trials_end(trial_log, 0) + ENDING_SHARE * budget if budget else math.inf


def _dearest_refits(entries: Sequence[EntryPlan], costs: Costs) -> float:
    """Each task publishes one model, and any of these entries may be it."""
    by_task: dict[str, float] = defaultdict(float)
    for entry in entries:
        by_task[entry.task] = max(by_task[entry.task], costs.refit(entry.trials[0]))
    return sum(by_task.values())


def first_looks(entries: Sequence[EntryPlan], trial_log: TrialLog, costs: Costs) -> list[Group]:
    request, looks = trial_log.request, []
    budget, time_left = request.options.budget or math.inf, _trials_end(trial_log, 0) - time.time()
    for entry in entries:
        trials = entry.by_setting()[0]
        look = trials if costs.with_retests(trials) < CHEAP_SHARE * budget else trials[:1]
        if costs.with_retests(look) + costs.refit(look[0]) < time_left:
            looks.append(entry.holding(look))
    end = _trials_end(trial_log, _dearest_refits([look for look in looks if look.worth], costs))

    others = sorted(
        (look for look in looks if not look.worth), key=lambda look: costs.with_retests(look.trials)
    )
    spent = accumulate(costs.with_retests(look.trials) for look in others)
    cheap = sum(seconds <= TRIFLING_SHARE * budget for seconds in spent)
    first = make_groups([*(look for look in looks if look.worth), *others[:cheap]], trial_log, costs)
    later = make_groups(others[cheap:], trial_log, costs)
    later = [group.model_copy(update={"name": f"{group.name}, if time allows"}) for group in later]
    return [group.model_copy(update={"until": end}) for group in [*first, *later]]


def take_first_looks(group: Group, runner: Runner) -> None:
    """What is estimated not to fit is passed over, and leaves its time to the rest."""
    started = runner.trial_log.request.started
    early_end = started + FIRST_LOOK_SHARE * (runner.until - started)
    for entry in sorted(group.entries, key=lambda entry: (not entry.worth, runner.costs.of(entry.trials[0]))):
        seconds = runner.seconds_to_run([*entry.trials, *retests_of(entry.trials)])
        is_trifling = seconds <= TRIFLING_SHARE * (runner.until - time.time())
        if is_trifling or time.time() + seconds <= (runner.until if entry.worth else early_end):
            runner.run_entries([entry])


def with_searched(entry: EntryPlan) -> EntryPlan:
    """The entry with every setting that it may have tried."""
    return entry.holding(
        [*entry.trials, *(trial for params in searches.settings(entry) for trial in entry.at(params))]
    )


def _merit(trials: Sequence[Trial], entry: EntryPlan, trial_log: TrialLog) -> float | None:
    ranked = by_validation(recorded(trials, trial_log), entry.metric)
    return ranked[0][1] if ranked else None


def leaders(entries: Sequence[EntryPlan], trial_log: TrialLog) -> list[EntryPlan]:
    """Each contest's best few entries by their first looks. Those stay the same however far a search has got."""
    merits: dict[tuple[str, str], list[tuple[float, EntryPlan]]] = defaultdict(list)
    for entry in entries:
        if (merit := _merit(entry.trials[:1], entry, trial_log)) is not None:
            merits[entry.contest].append((merit, entry))
    chosen = []
    for contest in merits.values():
        ranked = sorted(contest, key=lambda pair: -pair[0])[:MOST_LEADERS]
        chosen += [entry for merit, entry in ranked if merit >= LEADER_SHARE * ranked[0][0]]
    return chosen


def searches_of(entries: Sequence[EntryPlan], trial_log: TrialLog, costs: Costs, cores: int) -> list[Group]:
    """A group per leader. The time that is left is shared evenly, and what one cannot use goes to the others."""
    chosen = leaders(entries, trial_log)
    end = _trials_end(trial_log, _dearest_refits(chosen, costs))
    time_left = end - time.time()

    def could_use(entry: EntryPlan) -> float:
        trials = entry.by_setting()[0]
        return search.room(entry) * costs.of(trials[0]) + CONFIRMED * costs.with_retests(trials)

    groups, core_seconds = [], cores * time_left
    waiting = sorted((entry for entry in chosen if costs.of(entry.trials[0]) < time_left), key=could_use)
    for position, entry in enumerate(waiting):
        share = min(core_seconds / (len(waiting) - position), time_left)
        core_seconds -= min(share, could_use(entry))
        group = make_group(f"{entry.label} ({entry.task} search)", [entry], trial_log, costs)
        update = {"until": end, "search_seconds": share, "seconds": min(share, could_use(entry))}
        groups.append(group.model_copy(update=update))
    return sorted(groups, key=lambda group: -group.seconds)


def run_search(entry: EntryPlan, seconds: float, runner: Runner) -> None:
    end, trial_log = min(time.time() + seconds, runner.until), runner.trial_log
    settings = searches.settings(entry)

    def merit(params: search.Params) -> float:
        return _merit(entry.at(params)[:1], entry, trial_log) or 0.0

    def fits(trials: list[Trial], *, leaving: float = 0.0) -> bool:
        return time.time() + runner.seconds_to_run(trials) + leaving <= end

    def whole(params: search.Params) -> list[Trial]:
        return [*entry.at(params), *retests_of(entry.at(params))]

    # A setting that was tried before costs nothing here, unless its result has been removed or is forced.
    tried = []
    for params in settings:
        if fits(first := entry.at(params)[:1]):
            runner.run(first[0], entry)
        tried.append((params, merit(params)))

    def affordable(params: search.Params) -> bool:
        first, *later = whole(params)
        confirming = min(CONFIRMED * runner.costs.total(later), seconds / 3)
        return fits([first], leaving=max(confirming, runner.costs.total(retests_of([first]))))

    seed = trial_log.request.options.seed
    while params := next(filter(affordable, search.next_settings(entry, tried, seed)), {}):
        runner.run(trial := entry.at(params)[0], entry)
        if trial_log.result(trial) is None:
            break
        tried.append((params, merit(params)))
        searches.keep(entry, [params for params, _ in tried])

    for params, _ in sorted(tried, key=lambda pair: -pair[1])[:CONFIRMED]:
        if fits(whole(params)):
            for trial in entry.at(params):
                runner.run(trial, entry)
    runner.run_retests([with_searched(entry)])


def run_group(group: Group, runner: Runner) -> None:
    runner.supervisor.begin_group()
    runner.until = group.until or math.inf
    runner.grace = ENDING_SHARE * (runner.trial_log.request.options.budget or 0)
    if group.search_seconds is not None:
        run_search(group.entries[0], group.search_seconds, runner)
    elif group.until is not None:
        take_first_looks(group, runner)
    else:
        runner.run_entries(group.entries)
