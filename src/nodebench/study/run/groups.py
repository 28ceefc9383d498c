"""Groups of trials: the unit that Airflow maps over and the local pool hands out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from nodebench.datasets import versions
from nodebench.graph import Dataset
from nodebench.resources import GB, MB
from nodebench.store import open_store
from nodebench.study.judge.results import Outcome, Status, TrialResult
from nodebench.study.judge.selection import chosen_trial
from nodebench.study.plan.request import Request
from nodebench.study.plan.suite import Strict
from nodebench.study.plan.trial import EntryPlan, Trial, distinct_trials, in_running_order
from nodebench.study.records import fits
from nodebench.study.run.supervisor import Supervisor
from nodebench.tasks.protocol import Protocol
from nodebench.tracking.trials import TrialLog

# The interpreter and libraries of a worker and its supervisor.
PROCESS_BYTES = 500 * MB
BYTES_PER_EDGE = 100


class Group(Strict):
    name: str
    entries: list[EntryPlan]
    trials: int
    """How many are left to run."""
    memory: int


class GroupResult(Strict):
    url: str
    failures: list[str]


def _retests(entry: EntryPlan, trial_log: TrialLog) -> Iterator[Trial]:
    """Per split, the setting chosen on its validation data, to be fitted again and tested."""
    by_split: dict[Protocol, list[Trial]] = defaultdict(list)
    for trial in entry.trials:
        for protocol in trial.protocol.retests():
            by_split[protocol].append(trial)
    for protocol, trials in by_split.items():
        chosen = chosen_trial(
            [result for trial in trials if (result := trial_log.result(trial))], entry.metric
        )
        if chosen:
            yield next(one for one in trials if one.key == chosen.key).model_copy(
                update={"protocol": protocol}
            )


def retests(entries: Iterable[EntryPlan], trial_log: TrialLog) -> list[Trial]:
    return in_running_order(trial for entry in entries for trial in _retests(entry, trial_log))


def _left_to_run(entries: Sequence[EntryPlan], trial_log: TrialLog) -> int:
    waiting = [trial for trial in distinct_trials(entries) if not trial_log.is_settled(trial)]
    if not waiting:
        return sum(not trial_log.is_settled(trial) for trial in retests(entries, trial_log))
    return len(waiting) + len({protocol for trial in waiting for protocol in trial.protocol.retests()})


def _group_name(entry: EntryPlan) -> str:
    trial = entry.trials[0]
    optimizers = sorted({t.params["optimizer"] for t in entry.trials if "optimizer" in t.params})
    return " ".join(
        [
            trial.method,
            *optimizers,
            "(whole graph)" if trial.protocol.shares_fit else f"({trial.task} splits)",
        ]
    )


def make_groups(
    request: Request, dataset: Dataset, entries: Iterable[EntryPlan], trial_log: TrialLog
) -> list[Group]:
    """The groups with work left, the most demanding first."""
    by_name: dict[str, list[EntryPlan]] = defaultdict(list)
    for entry in entries:
        by_name[_group_name(entry)].append(entry)
    groups, budget = [], request.options.memory_budget()
    overhead = PROCESS_BYTES + BYTES_PER_EDGE * dataset.graph.adjacency.nnz
    for name, members in by_name.items():
        if count := _left_to_run(members, trial_log):
            estimates = (trial.memory(dataset.graph) for trial in distinct_trials(members))
            memory = overhead + max((estimate for estimate in estimates if estimate <= budget), default=0)
            groups.append(Group(name=name, entries=members, trials=count, memory=memory))
    return sorted(groups, key=lambda group: (not group.entries[0].trials[0].stochastic, -group.memory))


def run_group(request: Request, group: Group) -> GroupResult:
    """Run the group's missing trials in a process of its own."""
    dataset, method = versions.open_dataset(request.digest), group.entries[0].trials[0].method
    trial_log = TrialLog(request, dataset, method)
    with Supervisor() as supervisor:
        failures = run_entries(group.entries, trial_log, supervisor)
    url = trial_log.experiment.url(graph=dataset.graph.digest, method=method)
    return GroupResult(url=url, failures=failures)


def run_entries(
    entries: Sequence[EntryPlan],
    trial_log: TrialLog,
    supervisor: Supervisor,
    on_trial: Callable[[Trial, Outcome], None] = lambda trial, outcome: None,
) -> list[str]:
    """Run and record what is not settled, then the retests that follow from it. Returns the failures."""
    failures: dict[str, None] = {}

    def run(trials: list[Trial]) -> None:
        for trial in trials:
            if not trial_log.is_settled(trial):
                outcome = _too_large(trial, trial_log) or supervisor.run(trial_log.request, trial)
                trial_log.record(trial, outcome, _trained_model(trial, outcome, trial_log))
                on_trial(trial, outcome)
                if outcome.status is Status.FAILED:
                    failures[failure_line(trial.result(trial_log.graph, outcome))] = None

    supervisor.begin_group()
    run(distinct_trials(entries))
    run(retests(entries, trial_log))
    return list(failures)


def failure_line(result: TrialResult) -> str:
    return f"{result.method} failed in {result.protocol.task}: {result.outcome.message.partition(chr(10))[0]}"


def _too_large(trial: Trial, trial_log: TrialLog) -> Outcome | None:
    estimate, budget = trial.memory(trial_log.graph), trial_log.request.options.memory_budget()
    if estimate <= budget:
        return None
    message = f"It needs about {estimate / GB:.3g} GB, and {budget / GB:.3g} GB are allowed."
    return Outcome(Status.SKIPPED, message, budget=budget)


def _trained_model(trial: Trial, outcome: Outcome, trial_log: TrialLog) -> dict[str, bytes]:
    """An autoencoder's weights go with the run that trained them."""
    if (
        trial.family != "autoencoder"
        or not trial.protocol.shares_fit
        or outcome.status is not Status.FINISHED
    ):
        return {}
    fit_key = trial.fit_key(trial_log.graph)
    if fit_key in trial_log.logged_models:
        return {}
    trial_log.logged_models.add(fit_key)
    return {"model.npz": open_store().read(fits.store_key(fit_key))}
