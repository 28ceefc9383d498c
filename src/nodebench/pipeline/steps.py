"""The pipeline's steps. The DAGs call them one task at a time; `local.run` calls them in a row."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from nodebench import settings
from nodebench.datasets import Loaded, versions
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.pipeline import STAGES, Stage
from nodebench.pipeline.concluding import conclude
from nodebench.pipeline.state import StudyState
from nodebench.store import open_store
from nodebench.study.judge.results import TrialResult
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Options, Request, prepare
from nodebench.study.plan.suite import Strict
from nodebench.study.plan.trial import EntryPlan, Trial, distinct_trials
from nodebench.study.run import budget
from nodebench.study.run.groups import Group, left_to_run
from nodebench.study.run.progress import Progress, trial_line
from nodebench.study.run.runner import Runner
from nodebench.study.run.supervisor import Supervisor
from nodebench.tracking import Experiment
from nodebench.tracking.trials import TrialLog

__all__ = ["Group", "Request", "StudyState", "conclude"]


def dataset_lock(name: str) -> FileLock:
    """Held while a dataset is benchmarked on this machine, so that two runs do not duplicate work."""
    return FileLock(settings.home() / "locks" / f"{name}.lock")


def ingest(source: Any, name: str | None = None, accept_changes: bool = False) -> versions.Version:
    """Read, validate and store a dataset, and keep its Data Docs in MLflow."""
    try:
        version = versions.ingest(source, name, accept_changes=accept_changes)
    except versions.ValidationFailed as refusal:
        if refusal.name and refusal.docs_key:
            _log_validation(refusal.name, refusal.docs_key, problem=str(refusal))
        raise
    if not any(Experiment(version.name).runs("FINISHED", kind="ingest", dataset_digest=version.digest)):
        _log_validation(version.name, version.docs_key, version)
    return version


def _log_validation(
    name: str, docs_key: str, version: versions.Version | None = None, problem: str = ""
) -> None:
    with zipfile.ZipFile(io.BytesIO(open_store().read(docs_key))) as docs:
        files = {
            f"data_docs/{item.filename}": docs.read(item) for item in docs.infolist() if not item.is_dir()
        }
    summary = version.summary if version else {}
    Experiment(name).log(
        "ingest",
        {"kind": "ingest"} | ({"message": problem[:1000]} if problem else {}),
        dataset_digest=version.digest if version else "",
        params={key: value for key, value in summary.items() if isinstance(value, int | str)},
        artifacts=files,
        failed=version is None,
    )


def check(dataset_name: str, dataset: Dataset, options: Options) -> None:
    """Raises NodebenchError if no study can be planned from these options."""
    make_plan(dataset_name, dataset, options)


def plan(request: Request, stage: Stage, cores: int | None = None) -> list[Group]:
    """The groups of one stage. `cores` says how many of them can run at once."""
    if not has_work(request.options, stage):
        return []
    state = StudyState(request)
    state.trial_log.experiment.close_abandoned()
    return state.groups(stage, cores or threads.cores())


def has_work(options: Options, stage: Stage) -> bool:
    """False where a stage is sure to be empty."""
    return stage == STAGES[0] or options.budget is not None or options.loaded_suite().extend_dim


class GroupResult(Strict):
    url: str
    failures: list[str]


class _Log(Progress):
    def __init__(self, say: Callable[[str], object]) -> None:
        super().__init__()
        self._say = say

    def say(self, line: str) -> None:
        self._say(line)

    def ran(self, entry: EntryPlan, result: TrialResult) -> None:
        super().ran(entry, result)
        self.say(trial_line(entry, result))


def run_group(
    request: Request, group: Group, say: Callable[[str], object] = lambda line: None
) -> GroupResult:
    """Run one group in a process of its own. `say` gets each trial's score, and news of long fits."""
    dataset = versions.open_dataset(request.digest)
    first, *others = dict.fromkeys(entry.trials[0].method for entry in group.entries)
    trial_log, progress = TrialLog(request, dataset, None if others else first), _Log(say)
    costs = budget.corrected_costs(group.entries, dataset, trial_log)
    progress.planned(left_to_run(group.entries, trial_log), costs, 1, group.until)
    with Supervisor(fork=True) as supervisor:
        runner = Runner(trial_log, supervisor, costs, progress, idle_cores=lambda: group.idle_cores)
        budget.run_group(group, runner)
    chosen = {"family": group.entries[0].trials[0].family} if others else {"method": first}
    return GroupResult(
        url=trial_log.experiment.url(graph=dataset.graph.digest, **chosen), failures=runner.failures
    )


@dataclass(frozen=True)
class Preview:
    dataset: str
    budget: float
    missing: list[tuple[Trial, int, float]]
    """Each trial left to run, with its estimated bytes and seconds."""
    settled: int
    notes: list[str]


def preview(loaded: Loaded, options: Options, name: str | None = None) -> Preview:
    """What a run would do. Nothing is stored."""
    options = prepare(options, attach=False)
    request = Request(dataset=name or loaded.name, digest=loaded.dataset.digest, options=options)
    state = StudyState(request, loaded.dataset)
    trials = distinct_trials(state.entries)
    missing = [
        (one, one.memory(loaded.dataset.graph), state.costs.of(one))
        for one in trials
        if not state.trial_log.is_settled(one)
    ]
    return Preview(
        request.dataset,
        options.memory_budget(),
        missing,
        len(trials) - len(missing),
        [*state.plan.warnings, *state.plan.notes],
    )
