"""The end of a study: publish, write its record and report once, and point every view at them."""

from contextlib import suppress

from nodebench import report
from nodebench.datasets import versions
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.pipeline import history, publishing
from nodebench.pipeline.state import StudyState
from nodebench.study.judge.results import Status
from nodebench.study.plan import suite
from nodebench.study.records import archive, findings, scope
from nodebench.study.records.record import RECORD, REPORT, RESULTS, Publication, StudyRecord
from nodebench.study.run.runner import failure_line
from nodebench.tracking import Experiment
from nodebench.tracking import studies as tracked


def conclude(state: StudyState, *, publish: bool = True, cut_short: bool = False) -> StudyRecord:
    """A study that asked, found and published the same as an earlier one is that one, and adds nothing."""
    experiment, name = state.trial_log.experiment, state.request.dataset
    experiment.close_abandoned()
    publications = publishing.publications(state) if publish and not state.suite.paper else []
    known, main = history.studies(name), archive.main(name)
    draft = _draft(state, publications, cut_short)
    reason = _outdated(draft, main) or scope.side_reason(draft, main)
    # An earlier study that becomes the main one again is written anew, since its Changes start from another.
    repeats = known if reason else [main] if main else []
    record = next(
        (one for one in repeats if one.content == draft.content and _is_whole(experiment, one)), None
    )
    if record is None:
        earlier = _starting_point(draft, main, known, is_side=bool(reason))
        update = {"side_reason": reason, "compared_with": earlier.id if earlier else ""}
        record = _write(state, draft.model_copy(update=update), earlier)
    if chosen := main if reason else record:
        archive.set_main(chosen)
        tracked.mark_main(experiment, chosen)
    _mark_best(experiment, record, known)
    publishing.link_to_report(record)
    history.overview()
    return record


def _draft(state: StudyState, publications: list[Publication], cut_short: bool) -> StudyRecord:
    study = state.study
    trials = (trial for contest in study.contests for entry in contest.entries.values() for trial in entry)
    failed = [] if cut_short else [trial for trial in trials if trial.outcome.status is Status.FAILED]
    failures = [*map(failure_line, failed), *(each.sentence for each in publications if each.failed)]
    return findings.record_of(
        study,
        state.verdicts,
        lambda verdict: state.winning_trial(verdict).kind().summary(),
        request=state.request.model_dump(mode="json"),
        shipped_suite=state.suite.name in suite.shipped() and state.suite == suite.load(state.suite.name),
        paper=state.suite.paper,
        publications=publications,
        failures=list(dict.fromkeys(failures)),
        cut_short=cut_short,
    )


def _outdated(draft: StudyRecord, main: StudyRecord | None) -> str:
    asked = draft.request["options"].get("main")
    behind = main and not asked and publishing.is_older(draft.dataset, draft.digest, main.digest)
    return "it is of an earlier version of the dataset" if behind else ""


def _is_whole(experiment: Experiment, record: StudyRecord) -> bool:
    """Whether the store and MLflow both still have its files."""
    if record.id not in tracked.report_runs(experiment):
        return False
    with suppress(NodebenchError, FileNotFoundError):
        files = (REPORT, RESULTS)
        return all(
            history.read_file(record, name) == experiment.read_artifact(record.run_id, name) for name in files
        )
    return False


def _starting_point(
    draft: StudyRecord, main: StudyRecord | None, known: list[StudyRecord], *, is_side: bool
) -> StudyRecord | None:
    """What Changes compare with: the main study, or, where this one redoes it, the earlier version's."""
    if main is None or is_side or main.digest != draft.digest:
        return main
    return next((one for one in known if one.id == main.compared_with and one.digest != draft.digest), main)


def _write(state: StudyState, record: StudyRecord, earlier: StudyRecord | None) -> StudyRecord:
    page = report.render_record(state.study, state.verdicts, record, earlier, _dataset_of(earlier, state))
    files = {REPORT: page.encode(), RESULTS: report.results_csv(record).encode()}
    run_id = tracked.log_report(state.trial_log.experiment, record, files | {RECORD: archive.encode(record)})
    record = record.model_copy(update={"run_id": run_id})
    archive.save(record, files)
    return record


def _dataset_of(record: StudyRecord | None, state: StudyState) -> Dataset | None:
    if record is None or record.digest == state.request.digest:
        return None
    with suppress(NodebenchError):  # it is in another's store, or was deleted
        return versions.open_dataset(record.digest)
    return None


def _mark_best(experiment: Experiment, record: StudyRecord, earlier: list[StudyRecord]) -> None:
    """Earlier studies fill in for the tasks that have no best runs, as in a home of the first format."""
    tracked.mark_best(experiment, record, record.decisive)
    marked = tracked.tasks_with_best(experiment)
    for other in earlier:
        if unmarked := other.decisive.keys() - marked:
            tracked.mark_best(experiment, other, unmarked)
            marked |= unmarked
