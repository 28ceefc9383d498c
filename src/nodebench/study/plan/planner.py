"""From a dataset and a suite to the trials of a study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

from nodebench import tasks
from nodebench.durations import duration
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import Method
from nodebench.study.plan import allowance, attachments, entries, grids
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.request import Options
from nodebench.study.plan.suite import Entry, TaskPlan
from nodebench.study.plan.trial import EntryPlan, Trial
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Design, Task

MOST_TRIALS = 100_000
LEAST_SAMPLE = 1000
LEAST_SAVING = 0.1

Contests = dict[str, list[Protocol]]
Entrant = tuple[Entry, type[Method]]


@dataclass(frozen=True)
class ContestPlan:
    """The splits and seeds that every entry of a contest meets."""

    protocols: list[Protocol]
    seeds: range

    def runs(self, kind: type[Method]) -> list[tuple[Protocol, int]]:
        """A split with a fit of its own has a seed of its own, so that splits and seeds vary together."""
        return [
            (protocol, seed)
            for shared in self.protocols
            for protocol in shared.for_method(kind)
            for seed in (
                self.seeds if protocol.split_number is None else [self.seeds[0] + protocol.split_number]
            )
        ]


@dataclass
class Plan:
    entries: list[EntryPlan] = field(default_factory=list)
    contests: dict[tuple[str, str], ContestPlan] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Why a task was not evaluated."""


@dataclass(frozen=True)
class _Repeats:
    design: Design
    seeds: int

    def smaller(self, options: Options) -> list[_Repeats]:
        """With half the splits and seeds, or with half the sample. What the user has asked for stays."""
        design = self.design
        fewer_splits = replace(design, splits=options.splits or max(1, design.splits // 2))
        sample = design.sample and max(min(design.sample, LEAST_SAMPLE), design.sample // 2)
        return [
            _Repeats(fewer_splits, options.seeds or max(1, self.seeds // 2)),
            _Repeats(replace(design, sample=sample), self.seeds),
        ]


def make_plan(name: str, dataset: Dataset, options: Options) -> Plan:
    return _Planner(name, dataset, options).plan()


def _least(*values: int | None) -> int | None:
    return min((value for value in values if value is not None), default=None)


class _Planner:
    def __init__(self, name: str, dataset: Dataset, options: Options) -> None:
        self.name, self.dataset, self.options = name, dataset, options
        self.suite = options.loaded_suite()
        self.shrink = self.suite.shrink_for(dataset.graph)
        self.costs = Costs(dataset)
        self.stored_fits: set[str] = set()
        self.too_large: dict[str, dict[str, None]] = defaultdict(dict)
        self.admitted: set[str] = set()
        self.result = Plan()

    def plan(self) -> Plan:
        self._check_parameter_names()
        listing = [task for task, plan in self.suite.tasks.items() if self.name in plan.datasets]
        for task in dict.fromkeys(self.options.tasks or listing or self.suite.tasks):
            self.result.entries += self._plan_task(tasks.find(task), self.suite.tasks.get(task, TaskPlan()))
        notes = [*self.result.notes, *self._unused_methods(), *self._rules_applied()]
        if not self.result.entries:
            reasons = " ".join([*self.result.warnings, *notes]) or "No method enters the chosen tasks."
            raise NodebenchError(f"There is nothing to run on {self.name}. {reasons}")
        return replace(self.result, notes=list(dict.fromkeys(notes)))

    def _check_parameter_names(self) -> None:
        """A misspelt parameter must not pass silently."""
        if not self.options.params:
            return
        kinds = [
            attachments.find(entry.method, task)
            for task, plan in self.suite.tasks.items()
            for entry in entries.listed(self.options, plan, task, self.name)
        ]
        for name, value in self.options.params.items():
            if name != "direction" and not any(grids.overrides_for(kind, {name: value}) for kind in kinds):
                raise NodebenchError(
                    f"None of the methods has a parameter {name!r}; see `nodebench methods`."
                )

    def _unused_methods(self) -> Iterator[str]:
        for reference in entries.named(self.options):
            if reference not in self.admitted:
                kinds = [attachments.find(reference, task) for task in tasks.names()]
                own = dict.fromkeys(task for kind in kinds for task in tasks.entered_by(kind))
                yield f"{kinds[0].name} is left out: it serves only {' and '.join(own)}, which this study lacks."

    def _rules_applied(self) -> Iterator[str]:
        for reason, labels in self.too_large.items():
            yield f"The {self.suite.name} suite leaves out {', '.join(labels)} {reason}."
        if rule := self.shrink:
            yield (
                f"Above {rule.above_edges:,} edges the {self.suite.name} suite runs at most {rule.seeds} seed(s), "
                f"{rule.link_splits} link split(s) and {rule.classify_splits} classification splits, on a sample "
                f"of at most {rule.sample:,}{'' if rule.grids else ', at one setting per method'}."
            )

    def _plan_task(self, task: Task, plan: TaskPlan) -> list[EntryPlan]:
        wanted = self._repeats(task, plan)
        if not self._contests(task, wanted.design):
            return []
        entrants = list(self._entrants(task, plan))
        repeats = self._affordable(task, plan, entrants, wanted)
        contests = self._contests(task, repeats.design)
        planned = self._entry_plans(entrants, contests, plan, repeats.seeds)
        for name, protocols in contests.items():
            self.result.contests[task.name, name] = self._contest_plan(protocols, repeats.seeds)
            self.result.notes += protocols[0].notes(self.dataset)
        if savings := list(self._savings(task, wanted, repeats)):
            self.result.notes.append(f"To save time, {task.name} has only {' and '.join(savings)}.")
        # With a budget, the clock decides what is left out.
        if self.suite.allowance is None or self.options.budget:
            return planned
        swept = {
            entry.label or kind.name
            for entry, kind in entrants
            if grids.overrides_for(kind, self.options.params)
        }
        return self._trimmed(task, planned, self.suite.allowance, swept)

    def _affordable(self, task: Task, plan: TaskPlan, entrants: list[Entrant], repeats: _Repeats) -> _Repeats:
        """Fewer repeats or a smaller sample, while the entries with a `worth` cost too much and that helps."""
        if self.suite.allowance is None:
            return repeats
        favoured = [(entry, kind) for entry, kind in entrants if entry.worth]

        def first_settings(choice: _Repeats) -> list[tuple[float, float]]:
            """The seconds of each one's first setting, and its worth."""
            planned = self._entry_plans(favoured, self._contests(task, choice.design), plan, choice.seeds)
            return [(self.costs.with_retests(entry.by_setting()[0]), entry.worth) for entry in planned]

        # An entry that is beyond its worth even with the fewest repeats will not run, and so does not count.
        fewest = repeats
        while smaller := [choice for choice in fewest.smaller(self.options) if choice != fewest]:
            fewest = smaller[0]
        counts = [seconds <= worth for seconds, worth in first_settings(fewest)]

        def cost(choice: _Repeats) -> float:
            return sum(seconds for seconds, _ in compress(first_settings(choice), counts))

        while (seconds := cost(repeats)) > 2 * self.suite.allowance:
            cheaper = min(repeats.smaller(self.options), key=cost)
            if seconds - cost(cheaper) < min(LEAST_SAVING * seconds, self.suite.allowance):
                break
            repeats = cheaper
        return repeats

    def _savings(self, task: Task, wanted: _Repeats, repeats: _Repeats) -> Iterator[str]:
        with_fewer_splits = replace(wanted.design, splits=repeats.design.splits)
        if task.protocols(self.dataset, with_fewer_splits) != task.protocols(self.dataset, wanted.design):
            yield f"{repeats.design.splits} split(s)"
        if repeats.seeds != wanted.seeds:
            yield f"{repeats.seeds} seed(s)"
        if repeats.design.sample != wanted.design.sample:
            yield f"a sample of {repeats.design.sample:,} {task.cases}"

    def _trimmed(
        self, task: Task, planned: list[EntryPlan], seconds: float, swept: set[str]
    ) -> list[EntryPlan]:
        trimmed = allowance.trim(planned, seconds, self.costs, self.stored_fits, whole=swept)
        savings = []
        if trimmed.left_out:
            costly = (f"{label} (about {duration(cost)})" for label, cost in trimmed.left_out.items())
            savings.append(f"leaves out {', '.join(costly)}")
        if trimmed.fewer_settings:
            savings.append(f"tries fewer settings of {', '.join(trimmed.fewer_settings)}")
        if savings:
            self.result.notes.append(
                f"To save time, {task.name} {' and '.join(savings)}. A --budget lets them run as far as it reaches."
            )
        return trimmed.entries

    def _repeats(self, task: Task, plan: TaskPlan) -> _Repeats:
        rule = self.shrink
        most_splits = getattr(rule, task.splits_cap) if rule and task.splits_cap else plan.splits
        design = Design(
            splits=self.options.splits or min(plan.splits, most_splits),
            sample=_least(plan.sample, rule.sample if rule else None),
            paper=self.suite.paper,
            kinds=[self.options.link_split] if self.options.link_split else plan.kinds or (),
            train_shares=plan.train_shares,
        )
        seeds = self.options.seeds or _least(plan.seeds or self.suite.seeds, rule.seeds if rule else None)
        return _Repeats(design, seeds or 1)

    def _contests(self, task: Task, design: Design) -> Contests:
        """The protocols that the dataset supports, by name."""
        contests: Contests = defaultdict(list)
        obstacle = None
        for protocol in task.protocols(self.dataset, design):
            if reason := protocol.obstacle(self.dataset):
                obstacle = obstacle or reason
            else:
                contests[protocol.name].append(protocol)
        if not contests and task.name in self.options.tasks:
            raise NodebenchError(f"The {task.name} task cannot run. {obstacle}")
        if not contests:
            self.result.warnings.append(f"The {task.name} task was not evaluated. {obstacle}")
        return contests

    def _entrants(self, task: Task, plan: TaskPlan) -> Iterator[Entrant]:
        """The entries that can run in this task, noting why others cannot."""
        graph, labels, too_large = self.dataset.graph, set(), {}
        unable: dict[str, list[str]] = defaultdict(list)
        for entry in entries.listed(self.options, plan, task.name, self.name):
            if not entry.suits(graph) or task.name not in (entry.tasks or [task.name]):
                continue
            kind = attachments.find(entry.method, task.name)
            label = entry.label or kind.name
            if not task.admits(kind):
                continue
            self.admitted.add(entry.method)
            if reason := task.obstacle(kind, self.dataset):
                unable[reason].append(label)
            elif reason := entry.too_large(graph):
                too_large[label] = reason
            elif label in labels:
                raise NodebenchError(
                    f"Two entries are named {label!r} in {task.name}. Give one another name or `label`."
                )
            else:
                labels.add(label)
                yield from ((form, kind) for form in entries.with_ablation(entry, kind, self.options))
        for reason, kept_out in unable.items():
            self.result.notes.append(f"Left out of {task.name}, since {reason}: {', '.join(kept_out)}.")
        for label, reason in too_large.items():
            if label not in labels:
                self.too_large[reason][label] = None

    def _entry_plans(
        self, entrants: list[Entrant], contests: Contests, plan: TaskPlan, seeds: int
    ) -> list[EntryPlan]:
        whole_grids, params = self.shrink is None or self.shrink.grids, self.options.params
        planned: list[EntryPlan] = []
        count = 0
        for entry, kind in entrants:
            settings = list(grids.settings(kind, entry, params, self.dataset.graph, whole_grids=whole_grids))
            for name, protocols in contests.items():
                runs = self._contest_plan(protocols, seeds).runs(kind)
                if (count := count + len(settings) * len(runs)) > MOST_TRIALS:
                    raise NodebenchError(
                        f"A task may have {MOST_TRIALS:,} trials. Ask for fewer settings, seeds or splits."
                    )
                trials = [
                    Trial.of(entry.method, method, protocol, self.dataset, seed, stepped=stepped)
                    for method, stepped in settings
                    for protocol, seed in runs
                ]
                heading = EntryPlan(
                    label=entry.label or kind.name,
                    protocol_name=name,
                    metric=self._metric(plan, protocols[0]),
                    trials=[],
                    worth=entry.worth,
                    searchable=grids.searchable(kind, entry, params),
                )
                planned.append(heading.holding(trials))
        return planned

    def _contest_plan(self, protocols: list[Protocol], seeds: int) -> ContestPlan:
        return ContestPlan(protocols, range(self.options.seed, self.options.seed + seeds))

    def _metric(self, plan: TaskPlan, protocol: Protocol) -> str:
        if plan.metric and plan.metric not in protocol.metrics:
            known = ", ".join(protocol.metrics)
            raise NodebenchError(f"{protocol.task} has no metric {plan.metric!r}. It has: {known}.")
        return plan.metric or protocol.primary_metric(self.dataset)
