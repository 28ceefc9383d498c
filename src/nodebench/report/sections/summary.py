"""The verdict at the top of the report."""

from collections.abc import Sequence

from nodebench import tasks
from nodebench.blocks import Card, Cards, Section, Text, Tone, Use
from nodebench.report.sections import problems
from nodebench.report.wording import contest_name, heading, setting
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict
from nodebench.study.records.record import Publication, StudyRecord, VerdictRecord


def anchor(verdict: Verdict | VerdictRecord) -> str:
    return f"{verdict.task}-{verdict.protocol_name}"


def title(verdict: Verdict, among: Sequence[Verdict]) -> str:
    alone = sum(other.task == verdict.task for other in among) == 1
    return tasks.find(verdict.task).title if alone else contest_name(verdict.task, verdict.protocol_name)


def finished(verdict: Verdict) -> list[EntryResult]:
    return [entry for entry in verdict.ranked if entry.finished]


def tone_of(verdict: Verdict, entry: EntryResult | None) -> Tone:
    return (
        "best"
        if entry and entry is verdict.winner and verdict.publishable
        else "tied"
        if entry in verdict.tied
        else ""
    )


def section(study: Study, record: StudyRecord) -> Section:
    warnings = list(record.warnings)
    if lost := problems.one_line(study):
        warnings.append(lost)
    side = f"This was kept as a side study, since {record.side_reason}."
    return Section(
        "verdict",
        "Verdict",
        [
            Cards([_card(record, verdict) for verdict in record.leading]),
            Text(warnings, warning=True) if warnings else None,
        ],
        side if record.side_reason else "",
    )


def _card(record: StudyRecord, verdict: VerdictRecord) -> Card:
    task, winner = contest_name(verdict.task, verdict.protocol_name), verdict.winner
    if winner is None:
        return Card(
            task,
            "No winner" if verdict.finished else "No result",
            verdict.sentences,
            anchor(verdict),
            doubtful=True,
        )
    score = winner.test[verdict.metric]
    publication = record.publication(verdict.task) if verdict is record.decisive[verdict.task] else None
    return Card(
        task,
        winner.label,
        verdict.sentences,
        anchor(verdict),
        figure=f"{heading(verdict.metric)} {score.value:.3f}",
        interval=f"{score.low:.3f} to {score.high:.3f}",
        about=verdict.winner_summary,
        uses=[Use("Settings", setting(winner.params) or "none"), *_uses(publication)],
        doubtful=verdict.too_few or verdict.beats_baselines is False,
    )


def _uses(publication: Publication | None) -> list[Use]:
    """Commands take the champion, so a winner that is not the champion is loaded by its version."""
    if publication is None:
        return [Use("Model", "This study did not publish it.")]
    model, version = publication.model, publication.version
    if publication.is_champion:
        status = f"{model}, version {version}: the champion as of this study."
        load = f'nodebench.load_model("{model}")'
        commands = [Use("Command", f"nodebench serve {model}\nnodebench export {model} --out DIR", code=True)]
    else:
        status = publication.sentence
        load = f'mlflow.pyfunc.load_model("models:/{model}/{version}")'
        commands = []
    python = Use("Python", f'model = {load}\nmodel.predict(pandas.DataFrame({{"node": ["ID"]}}))', code=True)
    return [Use("Model", status), *commands, *([python] if version else [])]
