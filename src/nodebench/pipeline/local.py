"""The pipeline without servers: the same steps in a row, with a local pool for the trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodebench import datasets, tables
from nodebench.datasets import versions
from nodebench.kernels import threads
from nodebench.pipeline import Stage, in_order, reporting, steps
from nodebench.pipeline.state import StudyState
from nodebench.store import open_store
from nodebench.study.judge.results import Outcome
from nodebench.study.plan.request import Options, Request, prepare
from nodebench.study.plan.trial import Trial
from nodebench.study.run import pool


class Progress:
    """Told what a run is doing. This one says nothing."""

    def waiting(self, name: str) -> None:
        """Another run has the dataset."""

    def planned(self, trials: int) -> None:
        """This many more trials are about to run."""

    def ran(self, trial: Trial, outcome: Outcome) -> None:
        """Called from the pool's threads."""


@dataclass(frozen=True)
class Done:
    state: StudyState
    finished: reporting.Finished
    published: list[str]


def submit(
    graph: Any, reading: Mapping[str, Any], options: Options, name: str | None, accept_changes: bool
) -> Request:
    """Check the options, then ingest the graph."""
    options = prepare(options)
    in_files = all(
        isinstance(part, str | Path) for part in (graph, reading.get("labels", "")) if part is not None
    )
    source = versions.source_of(str(graph), **reading) if in_files else datasets.load(graph, **reading)
    version = steps.ingest(source, name, accept_changes)
    return Request(dataset=version.name, digest=version.digest, options=options)


def run(
    request: Request, progress: Progress, *, workers: int | None, out: str | Path | None, publish: bool
) -> Done:
    lock = steps.dataset_lock(request.dataset)
    try:
        held = lock.acquire(blocking=False)
    except TimeoutError:
        progress.waiting(request.dataset)
        held = lock.acquire()
    with held:
        state = StudyState(request)
        state.trial_log.experiment.close_abandoned()

        def run_stage(stage: Stage) -> None:
            if groups := state.groups(stage):
                progress.planned(sum(group.trials for group in groups))
                pool.run_groups(groups, state.trial_log, workers or threads.cores(), progress.ran)

        finished, published = in_order(run_stage, lambda: steps.conclude(state, publish=publish))
    if out:
        copy_report(finished, out)
    return Done(state, finished, published)


def copy_report(finished: reporting.Finished, folder: str | Path) -> None:
    for key in (finished.report_key, finished.results_key):
        tables.save(f"{str(folder).rstrip('/')}/{Path(key).name}", open_store().read(key))
