"""From a dataset and a suite to the trials of a study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodebench import tasks
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import registry
from nodebench.study.plan import attachments, grids
from nodebench.study.plan.request import ADD, EVERY_METHOD, Options
from nodebench.study.plan.suite import Entry, TaskPlan
from nodebench.study.plan.trial import EntryPlan, Trial
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Design, Task


@dataclass
class Plan:
    entries: list[EntryPlan] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Why a task was not evaluated."""


def make_plan(name: str, dataset: Dataset, options: Options) -> Plan:
    return _Planner(name, dataset, options).plan()


def _least(*values: int | None) -> int | None:
    return min((value for value in values if value is not None), default=None)


class _Planner:
    def __init__(self, name: str, dataset: Dataset, options: Options) -> None:
        self.name, self.dataset, self.options = name, dataset, options
        self.suite = options.loaded_suite()
        self.shrink = self.suite.shrink_for(dataset.graph)
        self.left_out: dict[str, dict[str, None]] = defaultdict(dict)
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def plan(self) -> Plan:
        self._check_names()
        listing = [task for task, plan in self.suite.tasks.items() if self.name in plan.datasets]
        entries = [
            entry
            for task in dict.fromkeys(self.options.tasks or listing or self.suite.tasks)
            for entry in self._entry_plans(tasks.find(task), self.suite.tasks.get(task, TaskPlan()))
        ]
        for reason, labels in self.left_out.items():
            self.notes.append(f"The {self.suite.name} suite leaves out {', '.join(labels)} {reason}.")
        if not entries:
            reasons = (
                " ".join([*self.warnings, *self.notes])
                or "None of the methods enters the chosen tasks; see `nodebench methods`."
            )
            raise NodebenchError(f"There is nothing to run on {self.name}. {reasons}")
        if rule := self.shrink:
            self.notes.append(
                f"Above {rule.above_edges:,} edges the {self.suite.name} suite runs at most {rule.seeds} seed(s), "
                f"{rule.link_splits} link split(s) and {rule.classify_splits} classification splits, on a sample "
                f"of at most {rule.sample:,}{'' if rule.grids else ', at one setting per method'}."
            )
        return Plan(entries, list(dict.fromkeys(self.notes)), self.warnings)

    def _check_names(self) -> None:
        """A misspelt parameter must not pass silently."""
        if not self.options.params:
            return
        plans = self.suite.tasks.items()
        kinds = [
            attachments.find(entry.method, task) for task, plan in plans for entry in self._entries(plan)
        ]
        for name, value in self.options.params.items():
            if name != "direction" and not any(grids.overrides_for(kind, {name: value}) for kind in kinds):
                raise NodebenchError(
                    f"None of the methods has a parameter {name!r}; see `nodebench methods`."
                )

    def _entries(self, plan: TaskPlan) -> list[Entry]:
        listed = [
            entry.on(self.name).model_copy(update={"method": name})
            for entry in (self.suite.methods if plan.methods is None else plan.methods)
            for name in (registry.names() if entry.method == EVERY_METHOD else [entry.method])
        ]
        asked = {}
        for name in (name.removeprefix(ADD) for name in self.options.methods):
            # A named method takes its settings from the suite's plain entry, but runs whatever the rules say.
            own = (entry for entry in listed if entry.method == name)
            plain = min(own, key=lambda entry: entry.label is not None, default=Entry(method=name))
            asked[name, plain.label] = plain.without_rules()
        adding = all(name.startswith(ADD) for name in self.options.methods)
        kept = [entry for entry in listed if adding and (entry.method, entry.label) not in asked]
        return [*kept, *asked.values()]

    def _entry_plans(self, task: Task, plan: TaskPlan) -> Iterator[EntryPlan]:
        graph = self.dataset.graph
        contests = self._contests(task, plan)
        seeds = (
            self.options.seeds
            or _least(plan.seeds or self.suite.seeds, self.shrink.seeds if self.shrink else None)
            or 1
        )
        labels: set[str] = set()
        too_large = {}
        for entry in self._entries(plan) if contests else []:
            if not entry.suits(graph) or (entry.tasks is not None and task.name not in entry.tasks):
                continue
            kind = attachments.find(entry.method, task.name)
            label = entry.label or kind.name
            if not task.admits(kind):
                continue
            if reason := task.obstacle(kind, self.dataset):
                self.notes.append(f"{label} stays out of {task.name}: {reason}.")
                continue
            if reason := entry.too_large(graph):
                too_large[label] = reason
                continue
            if label in labels:
                raise NodebenchError(
                    f"Two entries are named {label!r} in {task.name}. Give one another name or `label`."
                )
            labels.add(label)
            whole_grids = self.shrink is None or self.shrink.grids
            settings = list(grids.settings(kind, entry, self.options.params, graph, whole_grids=whole_grids))
            for name, protocols in contests.items():
                trials = [
                    Trial.of(
                        entry.method,
                        method,
                        protocol,
                        self.dataset,
                        self.options.seed + offset,
                        stepped=stepped,
                    )
                    for method, stepped in settings
                    for shared in protocols
                    for protocol in shared.for_method(kind)
                    # Each split with its own fit has a seed of its own, so that splits and seeds vary together.
                    for offset in (range(seeds) if protocol.split_number is None else [protocol.split_number])
                ]
                distinct = list({trial.key: trial for trial in trials}.values())
                yield EntryPlan(
                    label=label, protocol_name=name, metric=self._metric(plan, protocols[0]), trials=distinct
                )
        for label, reason in too_large.items():
            if label not in labels:
                self.left_out[reason][label] = None

    def _metric(self, plan: TaskPlan, protocol: Protocol) -> str:
        if plan.metric and plan.metric not in protocol.metrics:
            known = ", ".join(protocol.metrics)
            raise NodebenchError(f"{protocol.task} has no metric {plan.metric!r}. It has: {known}.")
        return plan.metric or protocol.primary_metric(self.dataset)

    def _contests(self, task: Task, plan: TaskPlan) -> dict[str, list[Protocol]]:
        """The protocols that the dataset supports, by name."""
        contests: dict[str, list[Protocol]] = defaultdict(list)
        obstacle = None
        for protocol in task.protocols(self.dataset, self._design(task, plan)):
            if reason := protocol.obstacle(self.dataset):
                obstacle = obstacle or reason
            else:
                contests[protocol.name].append(protocol)
        if not contests and task.name in self.options.tasks:
            raise NodebenchError(f"The {task.name} task cannot run. {obstacle}")
        if not contests:
            self.warnings.append(f"The {task.name} task was not evaluated. {obstacle}")
        for protocols in contests.values():
            self.notes += protocols[0].notes(self.dataset)
        return contests

    def _design(self, task: Task, plan: TaskPlan) -> Design:
        rule = self.shrink
        most_splits = getattr(rule, task.splits_cap) if rule and task.splits_cap else plan.splits
        return Design(
            splits=self.options.splits or min(plan.splits, most_splits),
            sample=_least(plan.sample, rule.sample if rule else None),
            paper=self.suite.paper,
            kinds=[self.options.link_split] if self.options.link_split else plan.kinds or (),
            train_shares=plan.train_shares,
        )
