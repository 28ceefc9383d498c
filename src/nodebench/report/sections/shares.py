"""Results across training shares."""

from collections.abc import Iterator, Sequence

from nodebench.blocks import Block, Cell, Chart, Figure, Row, Table, number
from nodebench.report import charts
from nodebench.report.sections.summary import finished
from nodebench.report.wording import heading, interval
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict


def across(verdict: Verdict, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that this one speaks for, itself included, by rising share."""
    if verdict.training_share is None:
        return [verdict]
    alike = (each for each in verdicts if each.task == verdict.task and each.winner)
    return sorted(alike, key=lambda each: each.training_share or 0)


def curves(ranked: Sequence[tuple[Verdict, str, EntryResult]]) -> list[Chart]:
    """A chart per metric, with a line per name."""

    def chart(metric: str) -> Chart:
        points = [
            {"name": name, "x": verdict.training_share, "y": round(entry.test[metric].value, 5)}
            for verdict, name, entry in ranked
        ]
        return charts.lines(points, "Nodes in training, %", heading(metric))

    return [chart(metric) for metric in ranked[0][2].test]


def blocks(verdicts: Sequence[Verdict]) -> Iterator[Block]:
    if len(verdicts) < 2:
        return
    everyone = [(verdict, each.label, each) for verdict in verdicts for each in finished(verdict)]
    labels = {label for _, label, _ in everyone}
    # A variant is left to its own experiment when the plain method is there.
    plain = [entry for entry in everyone if entry[1] == entry[2].method or entry[2].method not in labels]
    yield Figure("F1 against training share", curves(plain), "All methods are tested on the same splits.")
    winners: list[Row] = [
        [
            number(verdict.training_share or 0, "g"),
            verdict.winner.label,
            *interval(verdict.winner.score),
            ", ".join(each.label for each in verdict.tied),
        ]
        for verdict in verdicts
        if verdict.winner
    ]
    columns = ["Training, %", "Winner", heading(verdicts[0].metric), "Low", "High", "Tied with"]
    yield Table("The winner at each share", columns, winners, folded=True)
    for metric in everyone[0][2].test:
        scores = [{each.label: each.test[metric].value for each in finished(verdict)} for verdict in verdicts]
        rows: list[Row] = [
            [label, *(_cell(of_share, label) for of_share in scores)]
            for label in dict.fromkeys(label for _, label, _ in everyone)
        ]
        columns = ["Method", *(f"{verdict.training_share:g}%" for verdict in verdicts)]
        yield Table(f"{heading(metric)} by training share", columns, rows, folded=True)


def _cell(scores: dict[str, float], label: str) -> Cell:
    if label not in scores:
        return Cell()
    return number(scores[label], tone="best" if scores[label] == max(scores.values()) else "")
