"""From planned trials and MLflow's record to contests, and the further trials that their results call for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan

from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Contest, Outcome, Status, TrialResult
from nodebench.study.judge.selection import select
from nodebench.study.plan import search
from nodebench.study.plan.suite import Suite
from nodebench.study.plan.trial import EntryPlan, Trial, retests_of
from nodebench.study.run import budget, searches
from nodebench.study.run.runner import recorded, retests
from nodebench.tracking.trials import TrialLog

DIM_RANGE = (32, 1024)
CONTENDER_SHARE = 0.95
"""An entry contends if it reaches this share of the best entry's score."""

NEVER_RAN = Outcome(Status.FAILED, "It was interrupted or has not run yet.")
NOT_TRIED = Outcome(Status.SKIPPED, "The study ended before its turn.")


def all_results(entry: EntryPlan, trial_log: TrialLog) -> list[TrialResult]:
    trials = [*entry.trials, *retests(entry, trial_log)]
    return [trial_log.result(trial) or trial.result(trial_log.graph, NEVER_RAN) for trial in trials]


def results_so_far(entry: EntryPlan, trial_log: TrialLog) -> list[TrialResult]:
    """For a study that need not run all that it planned."""
    every_retest = [trial for trials in entry.by_setting() for trial in retests_of(trials)]
    return recorded([*entry.trials, *every_retest], trial_log) or [
        entry.trials[0].result(trial_log.graph, NOT_TRIED)
    ]


def contests(
    entries: Sequence[EntryPlan], trial_log: TrialLog, suite: Suite, *, partial: bool = False
) -> list[Contest]:
    results_of = results_so_far if partial else all_results
    results: dict[tuple[str, str, str], dict[str, list[TrialResult]]] = defaultdict(dict)
    for entry in entries:
        results[entry.task, entry.protocol_name, entry.metric][entry.label] = results_of(entry, trial_log)
    return [Contest(*heading, members, suite.paper) for heading, members in results.items()]


def budget_notes(planned: Sequence[EntryPlan], trial_log: TrialLog) -> Iterator[str]:
    """What a budget left untried, by task."""
    leading = budget.leaders(planned, trial_log)
    for task in dict.fromkeys(entry.task for entry in planned):
        untried, behind, searched = [], [], []
        for entry in (entry for entry in planned if entry.task == task):
            if trial_log.result(entry.trials[0]) is None:
                untried.append(entry.label)
            elif search.room(entry) > 1 and entry not in leading:
                behind.append(entry.label)
            elif search.room(entry) > 1:
                searched.append(f"{entry.label} ({len(searches.settings(entry))})")
        for labels, remark in (
            (untried, "the budget left no time for"),
            (behind, "these were behind the leaders on validation at their first setting, and got no more:"),
            (searched, "the leaders tried this many settings:"),
        ):
            if labels:
                yield f"In {task}, {remark} {', '.join(dict.fromkeys(labels))}."


def extended(entries: Sequence[EntryPlan], trial_log: TrialLog, suite: Suite) -> list[EntryPlan]:
    """The same entries, with one more `dim` for each contender whose best lies at an end of its grid."""
    if not suite.extend_dim:
        return list(entries)
    contenders = {
        (contest.task, contest.protocol_name, entry.label): entry
        for contest in contests(entries, trial_log, suite)
        for entry in _contenders(select(contest))
    }
    return [
        entry.model_copy(update={"trials": [*entry.trials, *_beyond(entry, result)]})
        if (result := contenders.get((entry.task, entry.protocol_name, entry.label)))
        else entry
        for entry in entries
    ]


def _contenders(ranked: list[EntryResult]) -> list[EntryResult]:
    def merit(entry: EntryResult) -> float:
        return entry.score.value if isnan(entry.validation) else entry.validation

    finished = [entry for entry in ranked if entry.finished]
    return [entry for entry in finished if merit(entry) >= CONTENDER_SHARE * merit(finished[0])]


def _beyond(entry: EntryPlan, result: EntryResult) -> Iterator[Trial]:
    dims = sorted({trial.params["dim"] for trial in entry.trials if "dim" in trial.params})
    if len(dims) < 2:
        return
    further = {dims[0]: dims[0] // 2, dims[-1]: dims[-1] * 2}.get(result.params["dim"], 0)
    if DIM_RANGE[0] <= further <= DIM_RANGE[1]:
        for trial in entry.trials:
            if all(
                value == result.params[name] for name, value in trial.params.items() if name != trial.steps
            ):
                yield trial.model_copy(update={"params": trial.params | {"dim": further}})
