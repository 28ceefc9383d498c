"""The pipeline without servers: the same steps in a row, with a local pool for the trials."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodebench.datasets import versions
from nodebench.kernels import threads
from nodebench.pipeline import Stage, history, in_order, steps
from nodebench.pipeline.state import StudyState
from nodebench.study.plan.request import Options, Request, prepare
from nodebench.study.records.record import StudyRecord
from nodebench.study.run import pool
from nodebench.study.run.groups import left_to_run
from nodebench.study.run.progress import Progress


@dataclass(frozen=True)
class Done:
    state: StudyState
    record: StudyRecord

    @property
    def ending(self) -> list[str]:
        """What follows the verdict: what was published, what failed, and whether it is a side study."""
        lines = [*self.record.published, *self.record.failures, history.role_line(self.record)]
        return list(dict.fromkeys(filter(None, lines)))


def submit(
    graph: Any,
    reading: Mapping[str, Any],
    options: Options,
    name: str | None,
    accept_changes: bool,
    started: float | None = None,
) -> Request:
    """Check the options, then ingest the graph. A budget counts from `started`, which by default is now."""
    started, options = started or time.time(), prepare(options)
    source = versions.source_of(graph, **reading)
    version = steps.ingest(source, name, accept_changes)
    return Request(dataset=version.name, digest=version.digest, options=options, started=started)


def run(
    request: Request, progress: Progress, *, workers: int | None, out: str | Path | None, publish: bool
) -> Done:
    lock, cores = steps.dataset_lock(request.dataset), workers or threads.cores()
    try:
        held = lock.acquire(blocking=False)
    except TimeoutError:
        progress.say(f"Another run is working on {request.dataset}; waiting for it.")
        began = time.time()
        held = lock.acquire()
        request = request.model_copy(update={"started": request.started + time.time() - began})
    with held:
        state = StudyState(request)
        state.trial_log.experiment.close_abandoned()

        def run_stage(stage: Stage) -> None:
            if groups := state.groups(stage, cores):
                entries = [
                    entry for group in groups if group.search_seconds is None for entry in group.entries
                ]
                progress.planned(left_to_run(entries, state.trial_log), state.costs, cores, groups[0].until)
                pool.run_groups(groups, state.trial_log, state.costs, cores, progress)

        try:
            record = in_order(run_stage, lambda: steps.conclude(state, publish=publish))
        except KeyboardInterrupt:
            if not progress.wants_verdict():
                raise
            state = StudyState(request, state.dataset, stopped_early=True)
            record = steps.conclude(state, publish=False, cut_short=True)
    if out:
        history.copy_report(record, out)
    return Done(state, record)
