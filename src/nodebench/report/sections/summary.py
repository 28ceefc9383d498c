"""The verdict at the top of the report."""

from collections.abc import Sequence

from nodebench import tasks
from nodebench.blocks import Card, Cards, Section, Text, Tone
from nodebench.report.sections import problems
from nodebench.report.wording import contest_name, heading
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, sentences


def anchor(verdict: Verdict) -> str:
    return f"{verdict.task}-{verdict.protocol_name}"


def title(verdict: Verdict, among: Sequence[Verdict]) -> str:
    alone = sum(other.task == verdict.task for other in among) == 1
    return tasks.find(verdict.task).title if alone else contest_name(verdict.task, verdict.protocol_name)


def finished(verdict: Verdict) -> list[EntryResult]:
    return [entry for entry in verdict.ranked if entry.finished]


def contenders(verdict: Verdict, count: int) -> list[EntryResult]:
    """The top entries, leaving out random scores unless they won."""
    return [each for each in finished(verdict) if each.method != "random" or each is verdict.winner][:count]


def tone_of(verdict: Verdict, entry: EntryResult | None) -> Tone:
    return "best" if entry and entry is verdict.winner else "tied" if entry in verdict.tied else ""


def section(study: Study, verdicts: Sequence[Verdict]) -> Section:
    warnings = list(study.warnings)
    if lost := problems.one_line(study):
        warnings.append(lost)
    cards = Cards([_card(verdict) for verdict in verdicts])
    return Section("verdict", "Verdict", [cards, Text(warnings, warning=True) if warnings else None])


def _card(verdict: Verdict) -> Card:
    task, winner = contest_name(verdict.task, verdict.protocol_name), verdict.winner
    if winner is None:
        return Card(task, "No result", sentences(verdict), anchor(verdict), doubtful=True)
    baselines = any(entry.family == "baseline" for entry in finished(verdict))
    return Card(
        task,
        winner.label,
        sentences(verdict),
        anchor(verdict),
        figure=f"{heading(verdict.metric)} {winner.score.value:.3f}",
        interval=f"{winner.score.low:.3f} to {winner.score.high:.3f}",
        doubtful=verdict.too_few or (baselines and not verdict.beats_baselines),
    )
