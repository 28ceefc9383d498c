"""The record of trials: one MLflow run each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from mlflow.entities import Run
from pydantic_core import to_jsonable_python

from nodebench.graph import Dataset
from nodebench.study.judge.results import Outcome, Status, TrialResult
from nodebench.study.plan.request import Request
from nodebench.study.plan.trial import Trial
from nodebench.tracking import outcomes
from nodebench.tracking.experiments import Experiment

RESULTS = "results.parquet"
MESSAGE_LENGTH = 1000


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
        record, options = self._whole(trial), self.request.options
        if record is None or record.status is Status.FAILED:
            return False
        if record.status in (Status.FINISHED, Status.DIVERGED):
            return True
        budget = options.time_budget() if record.status is Status.OVER_TIME else options.memory_budget()
        return budget <= float(record.tags["budget"])

    def result(self, trial: Trial) -> TrialResult | None:
        record = self._whole(trial)
        return trial.result(self.graph, record.outcome, record.run_id) if record and record.outcome else None

    def _whole(self, trial: Trial) -> _Record | None:
        """The trial's record with its outcome read. One whose file is missing or damaged counts as never run."""
        key = trial.key
        record = self._records.get(key)
        if record and record.outcome is None:
            with suppress(FileNotFoundError):
                record.outcome = outcomes.decode(self.experiment.read_artifact(record.run_id, RESULTS))
        if record and record.outcome is None:
            self._records.pop(key, None)
            return None
        return record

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
        finished = outcome.status is Status.FINISHED
        if not finished:
            tags |= {"message": outcome.message[:MESSAGE_LENGTH], "budget": repr(outcome.budget)}
        split = {f"{trial.task}.{name}": value for name, value in protocol.model_dump(mode="json").items()}
        run_id = self.experiment.log(
            _run_name(trial),
            tags,
            dataset_digest=self.request.digest,
            params={"method": trial.method, "seed": trial.seed} | trial.params | split,
            metrics=_metrics(trial, outcome),
            artifacts={RESULTS: outcomes.encode(outcome), **artifacts},
            seconds=_total_seconds(outcome),
            failed=not finished,
        )
        self._records[trial.key] = _Record(run_id, tags, outcome)


def _total_seconds(outcome: Outcome) -> float:
    return sum(outcome.fit_seconds[-1:]) + sum(outcome.query_seconds)


def _run_name(trial: Trial) -> str:
    setting = [f"{name}={_short(value)}" for name, value in _swept(trial).items()]
    number, part = trial.protocol.split_number, "validation" if trial.protocol.retests() else "test"
    split = "" if number is None else f" {part} {number + 1}"
    seed = [f"seed={trial.seed}"] if trial.stochastic else []
    return f"{' '.join([trial.method, *setting, *seed])} | {trial.task}{split}"


def _swept(trial: Trial) -> dict[str, object]:
    """The parameters that tell a method's trials apart: those of its grid, and any that leave their default."""
    kind = trial.kind()
    return {
        name: value
        for name, value in trial.params.items()
        if name != trial.steps
        and (name in kind.grid or value != to_jsonable_python(kind.model_fields[name].default, fallback=str))
    }


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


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
        metrics["peak_mb"], metrics["seconds"] = [outcome.peak_mb], [_total_seconds(outcome)]
    return metrics
