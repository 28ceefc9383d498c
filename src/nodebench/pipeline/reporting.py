"""The end of a study: tag what was selected, and keep the report in the store and in MLflow."""

import json
from collections import defaultdict
from datetime import UTC, datetime

from nodebench import report
from nodebench.addresses import mlflow_runs
from nodebench.datasets import versions
from nodebench.errors import NodebenchError
from nodebench.pipeline.state import StudyState
from nodebench.store import check_format, open_store
from nodebench.study.judge.results import Status, Study
from nodebench.study.judge.verdict import Verdict, leading, sentences
from nodebench.study.plan.request import Request
from nodebench.study.plan.suite import Strict
from nodebench.study.run.groups import failure_line

FORMAT = 1
OVERVIEW_KEY = "reports/overview.html"


class Finished(Strict):
    """A stored report. The latest of each dataset and suite is kept; earlier ones stay in MLflow."""

    format: int = FORMAT
    request: Request
    suite: str
    created: datetime
    report_key: str
    results_key: str
    verdict: list[str]
    failures: list[str]
    url: str

    @property
    def dataset(self) -> str:
        return self.request.dataset


def finish(state: StudyState) -> Finished:
    study, verdicts, request = state.study, state.verdicts, state.request
    trials = [trial for contest in study.contests for entry in contest.entries.values() for trial in entry]
    state.trial_log.mark_selection(_selection_tags(verdicts), (trial.run_id for trial in trials))
    files = {
        "report.html": report.render(study, _previous(request), verdicts).encode(),
        "results.csv": report.results_csv(study, verdicts).encode(),
    }
    lines = [line for verdict in leading(verdicts) for line in _lines(verdict)] + [
        *study.warnings,
        *study.notes,
    ]
    experiment = state.trial_log.experiment
    run_id = experiment.log(
        f"report | {study.suite}",
        {"kind": "report"}
        | {f"winner.{one.task}": one.winner.label for one in leading(verdicts) if one.winner},
        dataset_digest=request.digest,
        params={"suite": study.suite},
        artifacts=files,
    )
    folder = f"reports/{study.name}/{study.suite}"
    finished = Finished(
        request=request,
        suite=study.suite,
        created=datetime.now(UTC),
        report_key=f"{folder}/report.html",
        results_key=f"{folder}/results.csv",
        verdict=lines,
        failures=list({failure_line(one): None for one in trials if one.outcome.status is Status.FAILED}),
        url=mlflow_runs(experiment.id, run_id, "artifacts", "report.html"),
    )
    store = open_store()
    for name, data in (files | {"about.json": finished.model_dump_json().encode()}).items():
        store.write(f"{folder}/{name}", data)
    return finished


def _lines(verdict: Verdict) -> list[str]:
    return [
        f"{verdict.task} ({verdict.protocol_name})",
        *(f"  {sentence}" for sentence in sentences(verdict)),
    ]


def _selection_tags(verdicts: list[Verdict]) -> dict[str, dict[str, str]]:
    tags: dict[str, dict[str, str]] = defaultdict(dict)
    for verdict in verdicts:
        for entry in verdict.ranked:
            for trial in entry.trials:
                split = trial.protocol.split_number
                chosen = entry.split_params.get(-1 if split is None else split, entry.params)
                if any(value != chosen[name] for name, value in trial.params.items() if name != trial.steps):
                    continue
                named = {"best_iteration": trial.steps or "", "best_dim": "dim"}
                tags[trial.run_id] |= {
                    tag: str(chosen[name]) for tag, name in named.items() if name in chosen
                }
                tags[trial.run_id] |= {"best": "true"} | (
                    {"winner": "true"} if entry is verdict.winner else {}
                )
    return tags


def _recorded(request: Request) -> Study | None:
    """The study as far as MLflow has it, or None if it has no result."""
    relaxed = request.model_copy(update={"started": 0.0})
    try:
        study = StudyState(relaxed).study
    except NodebenchError:  # the options asked for a task or a method that is not to be had there
        return None
    entries = (entry for contest in study.contests for entry in contest.entries.values())
    return (
        study
        if any(trial.outcome.status is Status.FINISHED for entry in entries for trial in entry)
        else None
    )


def _previous(request: Request) -> Study | None:
    digests = [version.digest for version in versions.history(request.dataset)]
    while digests and digests.pop() != request.digest:
        pass
    return _recorded(request.model_copy(update={"digest": digests[-1]})) if digests else None


def reports() -> list[Finished]:
    """The stored reports, newest first."""
    store = open_store()
    records = [json.loads(store.read(key)) for key in store.keys("reports") if key.endswith("/about.json")]
    for record in records:
        check_format(record["format"], FORMAT, "A report")
    return sorted(map(Finished.model_validate, records), key=lambda one: one.created, reverse=True)


def overview() -> str:
    """Write the report across datasets, from the latest study of each, and return its key."""
    latest = {one.dataset: one.request for one in reversed(reports())}
    studies = [study for _, request in sorted(latest.items()) if (study := _recorded(request))]
    open_store().write(OVERVIEW_KEY, report.render_overview(studies).encode())
    return OVERVIEW_KEY
