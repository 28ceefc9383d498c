"""Trials that gave no result, and why."""

from collections import Counter, defaultdict

from nodebench import tasks
from nodebench.blocks import Cell, Row, Section, Table, number, shortened
from nodebench.report.wording import mlflow_link
from nodebench.study.judge.results import Status, Study, TrialResult

MOST_REASONS = 5


def one_line(study: Study) -> str:
    trials = [trial for trials in _by_entry(study).values() for trial in trials]
    lost = Counter(trial.outcome.status for trial in trials if trial.outcome.status != Status.FINISHED)
    if not lost:
        return ""
    kinds = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in lost.items())
    return f"{lost.total():,} of {len(trials):,} trials gave no result ({kinds}). The reasons are at the end."


def section(study: Study) -> Section:
    rows: list[Row] = []
    for (task, label), trials in _by_entry(study).items():
        reasons: dict[tuple[Status, str], list[TrialResult]] = defaultdict(list)
        for trial in trials:
            # A traceback follows the first paragraph.
            status, message = trial.outcome.status, trial.outcome.message.partition("\n\n")[0]
            if status != Status.FINISHED:
                listed = (status, message) in reasons or sum(
                    known == status for known, _ in reasons
                ) < MOST_REASONS
                reasons[status, message if listed else "Other reasons, each in its run in MLflow."].append(
                    trial
                )
        rows += [
            [
                tasks.find(task).title,
                Cell(label, link=mlflow_link(study.experiment_id, lost[0].run_id)),
                Cell(status.replace("_", " "), tone="bad"),
                number(len(lost), ",d"),
                number(len(trials), ",d", "muted"),
                shortened(message, 600),
            ]
            for (status, message), lost in reasons.items()
        ]
    caption = "A method that lost only some of its trials is ranked on the others, and marked incomplete."
    table = Table(
        "Trials without a result", ["Task", "Method", "Status", "Trials", "Out of", "Reason"], rows, caption
    )
    return Section("problems", "Missing results", [table] if rows else [])


def _by_entry(study: Study) -> dict[tuple[str, str], list[TrialResult]]:
    trials: dict[tuple[str, str], list[TrialResult]] = defaultdict(list)
    for contest in study.contests:
        for label, of_entry in contest.entries.items():
            trials[contest.task, label] += of_entry
    return trials
