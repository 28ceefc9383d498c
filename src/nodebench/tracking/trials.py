"""The record of trials: one MLflow run each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mlflow.entities import Run

from nodebench.graph import Dataset
from nodebench.study.judge.results import Outcome, Status, TrialResult
from nodebench.study.plan.request import Request
from nodebench.study.plan.trial import Trial
from nodebench.tracking import outcomes
from nodebench.tracking.experiments import Experiment

RESULTS = "results.parquet"
MESSAGE_LENGTH = 1000
SELECTION_TAGS = ("best", "best_iteration", "best_dim", "winner")


@dataclass
class _Record:
    run_id: str
    tags: dict[str, str]
    outcome: Outcome | None = field(default=None, repr=False)

    @property
    def status(self) -> Status:
        return Status(self.tags["status"])


class TrialLog:
    """The latest result of each trial on one graph, optionally of one method only."""

    def __init__(self, request: Request, dataset: Dataset, method: str | None = None) -> None:
        self.request, self.graph = request, dataset.graph
        self.experiment = Experiment(request.dataset)
        self._records: dict[str, _Record] = {}
        self.logged_models: set[str] = set()
        scope = {"kind": "trial", "graph": self.graph.digest} | ({"method": method} if method else {})
        runs = [run for run in self.experiment.runs(**scope) if self._counts(run)]
        # MLflow cannot enforce unique keys: the newest finished run stands, or else the newest attempt.
        for run in sorted(runs, key=lambda run: (run.info.status == "FINISHED", run.info.end_time)):
            self._records[run.data.tags["key"]] = _Record(run.info.run_id, run.data.tags)

    def _counts(self, run: Run) -> bool:
        return run.info.status in ("FINISHED", "FAILED") and run.info.end_time >= int(
            1000 * self.request.not_before
        )

    def is_settled(self, trial: Trial) -> bool:
        """Whether running it again would change nothing."""
        record, options = self._records.get(trial.key), self.request.options
        if record is None or record.status is Status.FAILED:
            return False
        if record.status in (Status.FINISHED, Status.DIVERGED):
            return True
        budget = options.time_budget() if record.status is Status.OVER_TIME else options.memory_budget()
        return budget <= float(record.tags["budget"])

    def result(self, trial: Trial) -> TrialResult | None:
        record = self._records.get(trial.key)
        if record is None:
            return None
        record.outcome = record.outcome or outcomes.decode(
            self.experiment.read_artifact(record.run_id, RESULTS)
        )
        return trial.result(self.graph, record.outcome, record.run_id)

    def record(self, trial: Trial, outcome: Outcome, artifacts: Mapping[str, bytes] = {}) -> None:
        protocol = trial.protocol
        tags = {
            "kind": "trial",
            "key": trial.key,
            "graph": self.graph.digest,
            "method": trial.method,
            "family": trial.family,
            "task": trial.task,
            "protocol": protocol.name,
            "status": outcome.status.value,
        }
        if outcome.status is not Status.FINISHED:
            tags |= {"message": outcome.message[:MESSAGE_LENGTH], "budget": repr(outcome.budget)}
        split = {f"{trial.task}.{name}": value for name, value in protocol.model_dump(mode="json").items()}
        run_id = self.experiment.log(
            _run_name(trial),
            tags,
            dataset_digest=self.request.digest,
            params={"method": trial.method, "seed": trial.seed} | trial.params | split,
            metrics=_metrics(trial, outcome),
            artifacts={RESULTS: outcomes.encode(outcome), **artifacts},
            seconds=sum(outcome.fit_seconds[-1:]) + sum(outcome.query_seconds),
            failed=outcome.status is not Status.FINISHED,
        )
        self._records[trial.key] = _Record(run_id, tags, outcome)

    def mark_selection(self, tags_by_run: Mapping[str, Mapping[str, str]], among: Iterable[str]) -> None:
        """Tag the selected runs, and untag those of the runs `among` that an earlier selection chose."""
        records = {record.run_id: record for record in self._records.values()}
        for run_id in set(among) & set(records):
            old, new = records[run_id].tags, tags_by_run.get(run_id, {})
            for name in set(SELECTION_TAGS) & set(old) - set(new):
                self.experiment.client.delete_tag(run_id, name)
            if changed := {name: value for name, value in new.items() if old.get(name) != value}:
                self.experiment.set_tags(run_id, changed)


def _run_name(trial: Trial) -> str:
    setting = [f"{name}={trial.params[name]}" for name in ("dim", "optimizer") if name in trial.params]
    number, part = trial.protocol.split_number, "validation" if trial.protocol.retests() else "test"
    split = "" if number is None else f" {part} {number + 1}"
    seed = [f"seed={trial.seed}"] if trial.stochastic else []
    return f"{' '.join([trial.method, *setting, *seed])} | {trial.task}{split}"


def _metrics(trial: Trial, outcome: Outcome) -> dict[str, list[float]]:
    metrics: dict[str, list[float]] = defaultdict(list)
    for name, values in outcome.curves.items():
        metrics[re.sub(r"[^\w.-]", "_", name)] = list(values)
    if outcome.status is Status.FINISHED:
        protocol = trial.protocol
        for _, rows in outcome.table.groupby("step"):
            for part, values_by_metric in protocol.summarise(rows).items():
                for name, value in values_by_metric.items():
                    metrics[name if part == "test" else f"{part}_{name}"].append(value)
        metrics["fit_seconds"], metrics["query_seconds"] = (
            list(outcome.fit_seconds),
            list(outcome.query_seconds),
        )
        metrics["peak_mb"] = [outcome.peak_mb]
    return metrics
