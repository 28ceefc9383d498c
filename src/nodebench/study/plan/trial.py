"""Trials and their keys."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import SerializeAsAny, ValidationInfo, field_validator

from nodebench import tasks
from nodebench.digests import digest
from nodebench.graph import Dataset, Graph
from nodebench.methods import Method, registry
from nodebench.study.judge.results import Outcome, TrialResult
from nodebench.study.plan import attachments
from nodebench.study.plan.suite import Strict
from nodebench.tasks.protocol import Protocol


class Trial(Strict):
    """One setting and seed under one protocol."""

    reference: str
    method: str
    version: int | str
    family: str
    params: dict[str, Any]
    steps: str | None
    """The parameter whose every value up to the one in `params` is evaluated."""
    seed: int
    stochastic: bool
    task: str
    protocol: SerializeAsAny[Protocol]
    data: str
    """The digest of all that the protocol and the method read of the dataset."""

    @field_validator("protocol", mode="before")
    @classmethod
    def _of_its_task(cls, protocol: object, info: ValidationInfo) -> object:
        return (
            tasks.find(info.data["task"]).read_protocol(protocol) if isinstance(protocol, dict) else protocol
        )

    @classmethod
    def of(
        cls,
        reference: str,
        method: Method,
        protocol: Protocol,
        dataset: Dataset,
        seed: int,
        *,
        stepped: bool = False,
    ) -> Trial:
        return cls(
            reference=reference,
            method=method.name,
            version=method.version,
            family=method.family,
            params=method.model_dump(mode="json"),
            steps=method.steps if stepped else None,
            seed=seed if method.stochastic else 0,
            stochastic=method.stochastic,
            task=protocol.task,
            protocol=protocol,
            data=_data_digest(dataset, protocol, type(method)),
        )

    @property
    def key(self) -> str:
        fields = self.model_dump(mode="json", exclude={"reference", "family", "stochastic"})
        return digest(fields, self.protocol.version)

    def kind(self) -> type[Method]:
        return attachments.find(self.reference, self.task)

    def configured(self) -> Method:
        return registry.configure(self.kind(), self.params)

    def fit_key(self, graph: Graph) -> str:
        read = self.kind().readable(graph) if graph.features or graph.training_labels else graph
        beyond_edges = [part.digest for part in (read.features, read.training_labels) if part]
        return digest(graph.digest, self.method, self.version, self.params, self.seed, *beyond_edges)

    def stores_fit(self) -> bool:
        """A fit of one split, or one that is evaluated step by step, serves no other trial."""
        return self.protocol.shares_fit and not self.steps and self.kind().restore is not Method.restore

    def memory(self, graph: Graph) -> int:
        """Peak bytes, by the method's own estimate."""
        return int(self.configured().memory(graph))

    def result(self, graph: Graph, outcome: Outcome, run_id: str = "") -> TrialResult:
        return TrialResult(
            key=self.key,
            run_id=run_id,
            method=self.method,
            family=self.family,
            params=self.params,
            steps=self.steps,
            seed=self.seed,
            stochastic=self.stochastic,
            protocol=self.protocol,
            fit_key=self.fit_key(graph) if self.protocol.shares_fit else "",
            outcome=outcome,
        )


@lru_cache(maxsize=32)
def _data_digest(dataset: Dataset, protocol: Protocol, kind: type[Method]) -> str:
    dataset.graph.digest  # noqa: B018 (worked out once, before the graph is copied)
    return replace(protocol.reads(dataset), graph=kind.readable(dataset.graph)).digest


class EntryPlan(Strict):
    """One entry's trials in one contest."""

    label: str
    protocol_name: str
    metric: str
    trials: list[Trial]
    worth: float = 0
    """As in the suite's entry."""
    searchable: list[str] = []
    """The parameters that a search may move within the method's ranges."""

    @property
    def task(self) -> str:
        return self.trials[0].task

    @property
    def contest(self) -> tuple[str, str]:
        return self.task, self.protocol_name

    def by_setting(self) -> list[list[Trial]]:
        """Each setting's trials, one per split and seed, in the grid's order."""
        settings: dict[str, list[Trial]] = {}
        for trial in self.trials:
            settings.setdefault(digest(trial.params), []).append(trial)
        return list(settings.values())

    def nearest_first(self) -> list[list[Trial]]:
        """The same, but those first that differ from the first setting in the fewest parameters."""
        first = self.trials[0].params
        return sorted(
            self.by_setting(), key=lambda trials: sum(trials[0].params[name] != first[name] for name in first)
        )

    def at(self, params: dict[str, Any]) -> list[Trial]:
        """The trials of any setting, on the grid or off it."""
        return [trial.model_copy(update={"params": params}) for trial in self.by_setting()[0]]

    def holding(self, trials: Iterable[Trial]) -> EntryPlan:
        return self.model_copy(update={"trials": list({trial.key: trial for trial in trials}.values())})


def retests_of(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that fit one setting again and test it, once these trials of it have won on validation."""
    first = trials[0]
    first_seed = first.seed - (first.protocol.split_number or 0)
    protocols = dict.fromkeys(protocol for trial in trials for protocol in trial.protocol.retests())
    seeds = [first_seed + (protocol.split_number or 0) if first.stochastic else 0 for protocol in protocols]
    return [
        first.model_copy(update={"protocol": protocol, "seed": seed})
        for protocol, seed in zip(protocols, seeds, strict=True)
    ]


def distinct_trials(entries: Sequence[EntryPlan]) -> list[Trial]:
    """Each trial once, ordered so that those that share a split, a fit or part of its work are adjacent."""
    return in_running_order(trial for entry in entries for trial in entry.trials)


def in_running_order(trials: Iterable[Trial]) -> list[Trial]:
    distinct = {trial.key: trial for trial in trials}.values()
    first_seen: dict[str, int] = {}

    def place(trial: Trial) -> tuple[str, int, int]:
        split = "" if trial.protocol.shares_fit else repr(trial.protocol)
        setting = first_seen.setdefault(digest(trial.method, trial.params), len(first_seen))
        return split, trial.seed, setting

    return sorted(distinct, key=place)
