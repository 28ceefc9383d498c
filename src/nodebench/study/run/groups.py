"""Groups of trials: the unit that Airflow maps over and the local pool hands out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nodebench.resources import MB
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.suite import Strict
from nodebench.study.plan.trial import EntryPlan, Trial, distinct_trials, retests_of
from nodebench.study.run.runner import retests
from nodebench.tracking.trials import TrialLog

# The interpreter and libraries of a worker and its supervisor.
PROCESS_BYTES = 500 * MB
BYTES_PER_EDGE = 100
QUICK_SECONDS = 8
"""Methods that need less share a group with the rest of their family, since each group has a cost of its own."""


class Group(Strict):
    name: str
    entries: list[EntryPlan]
    trials: int
    """How many are left to run. A search may run more."""
    memory: int
    seconds: float = 0.0
    idle_cores: int = 0
    """Cores that no other group of its stage will use."""
    until: float | None = None
    """With a budget: the time of day by which it ends."""
    search_seconds: float | None = None
    """With a budget, for a leader: the time that its search gets."""


def left_to_run(entries: Sequence[EntryPlan], trial_log: TrialLog) -> list[Trial]:
    """Where a setting is yet to be chosen, the first stands in for it in the retests."""
    left = []
    for entry in entries:
        waiting = [trial for trial in entry.trials if not trial_log.is_settled(trial)]
        following = retests_of(entry.by_setting()[0]) if waiting else retests(entry, trial_log)
        left += [*waiting, *(trial for trial in following if not trial_log.is_settled(trial))]
    return list({trial.key: trial for trial in left}.values())


def make_group(name: str, entries: list[EntryPlan], trial_log: TrialLog, costs: Costs) -> Group:
    left, graph = left_to_run(entries, trial_log), trial_log.graph
    limit = trial_log.request.options.memory_budget()
    estimates = (trial.memory(graph) for trial in distinct_trials(entries))
    largest = max((estimate for estimate in estimates if estimate <= limit), default=0)
    memory = PROCESS_BYTES + BYTES_PER_EDGE * graph.adjacency.nnz + largest
    return Group(name=name, entries=entries, trials=len(left), memory=memory, seconds=costs.total(left))


def _method_name(entry: EntryPlan) -> str:
    trial = entry.trials[0]
    optimizers = sorted({one.params["optimizer"] for one in entry.trials if "optimizer" in one.params})
    fitted_on = "(whole graph)" if trial.protocol.shares_fit else f"({trial.task} splits)"
    return " ".join([trial.method, *optimizers, fitted_on])


def make_groups(entries: Iterable[EntryPlan], trial_log: TrialLog, costs: Costs) -> list[Group]:
    """The groups with work left: the quick ones, then the promising ones, then the rest."""
    by_method: dict[str, list[EntryPlan]] = defaultdict(list)
    for entry in entries:
        by_method[_method_name(entry)].append(entry)
    by_name: dict[str, list[EntryPlan]] = defaultdict(list)
    for name, members in by_method.items():
        if left := left_to_run(members, trial_log):
            quick = costs.total(left) < QUICK_SECONDS
            by_name[members[0].trials[0].family if quick else name] += members
    groups = [make_group(name, members, trial_log, costs) for name, members in by_name.items()]

    def turn(group: Group) -> tuple[bool, bool, float]:
        promising = any(entry.worth for entry in group.entries)
        # The longest first ends soonest. Against a deadline, the shortest first gets the most done.
        longest_first = group.seconds >= QUICK_SECONDS and not trial_log.request.options.budget
        return (
            group.seconds >= QUICK_SECONDS,
            not promising,
            -group.seconds if longest_first else group.seconds,
        )

    return sorted(groups, key=turn)


def sharing_cores(groups: list[Group], cores: int) -> list[Group]:
    spare = max(cores - len(groups), 0) // max(len(groups), 1)
    return [group.model_copy(update={"idle_cores": spare}) for group in groups]
