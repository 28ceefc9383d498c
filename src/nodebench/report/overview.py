"""The report across datasets: winners and ranks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from nodebench import tasks
from nodebench.blocks import Block, Cell, Row, Section, Table, Text, number
from nodebench.report import page
from nodebench.report.results import Verdicts, verdicts_of
from nodebench.report.sections.summary import tone_of
from nodebench.report.wording import heading, interval, mlflow_link, protocol_title
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, leading

Entry = tuple[Study, Verdict]
SHADES = {"best": 0.8, "tied": 0.3}


def render_overview(studies: Sequence[Study], verdicts: Sequence[Verdicts] | None = None) -> str:
    """One HTML page for several datasets. `verdicts` has one list per study."""
    by_task: dict[str, list[Entry]] = defaultdict(list)
    for index, study in enumerate(studies):
        for verdict in leading(verdicts_of(study, verdicts[index] if verdicts else None)):
            by_task[verdict.task].append((study, verdict))
    sections = [
        Section(task.name, task.title, list(_blocks(by_task[task.name])))
        for task in tasks.every()
        if by_task[task.name]
    ]
    nothing = Section(
        "empty", "No results yet", [Text(["Run a benchmark, and its dataset will appear here."])]
    )
    return page.html(
        "All datasets", [f"{len(studies)} dataset{'s' * (len(studies) != 1)}"], sections or [nothing]
    )


def _blocks(entries: list[Entry]) -> Iterator[Block]:
    columns = [
        "Dataset",
        "Protocol",
        "Winner",
        "Metric",
        "Value",
        "Low",
        "High",
        "Tied with",
        "Beats baselines",
    ]
    yield Table(
        "Winners", columns, [_winner(*entry) for entry in entries], "Low and High bound a 95% interval."
    )
    decided = [(study, verdict) for study, verdict in entries if verdict.winner]
    if decided:
        yield from _ranks(decided)


def _winner(study: Study, verdict: Verdict) -> Row:
    start: Row = [
        Cell(study.name, link=mlflow_link(study.experiment_id)),
        protocol_title(verdict.task, verdict.protocol_name),
    ]
    if verdict.winner is None:
        return [*start, Cell("no result", tone="bad"), *[""] * 6]
    compared = any(each.finished and each.family == "baseline" for each in verdict.ranked)
    beats = (
        "too few data" if verdict.too_few else "yes" if verdict.beats_baselines else "no" if compared else ""
    )
    winner: Row = [
        Cell(verdict.winner.label, tone="best"),
        heading(verdict.metric),
        *interval(verdict.winner.score),
    ]
    return [*start, *winner, ", ".join(each.label for each in verdict.tied), beats]


def _ranks(entries: list[Entry]) -> Iterator[Table]:
    finished = [{each.label: each for each in verdict.ranked if each.finished} for _, verdict in entries]
    scores = pd.DataFrame(
        [{label: each.score.value for label, each in found.items()} for found in finished]
    ).T
    ranks = scores.round(12).rank(ascending=False)
    # Datasets differ in how many methods ran, so ranks are averaged as shares of the field.
    beaten = ((ranks.count() - ranks) / (ranks.count() - 1)).mean(axis=1)
    order = beaten.sort_values(ascending=False, kind="stable").index
    studies = [study.name for study, _ in entries]
    names = [
        name if studies.count(name) == 1 else f"{name} ({study.suite}, {verdict.protocol_name})"
        for name, (study, verdict) in zip(studies, entries, strict=True)
    ]

    def cells(label: str, values: pd.DataFrame, form: str) -> Iterator[Cell]:
        for (_, verdict), found, value in zip(entries, finished, values.loc[label], strict=True):
            tone = tone_of(verdict, found.get(label))
            yield number(value, form, tone, SHADES.get(tone, 0.0))

    def totals(label: str) -> list[Cell]:
        row = ranks.loc[label]
        return [number(100 * beaten[label], ".0f"), number(row.mean(), ".1f"), number(int(row.count()), "d")]

    yield Table(
        "Ranks across datasets",
        ["Method", "Rivals beaten, %", "Mean rank", "Datasets", *names],
        [[label, *totals(label), *cells(label, ranks, "g")] for label in order],
        "By test score; equal scores share a rank. Dark cells are winners, chosen on validation, and light ones "
        "are tied with them. A method is ranked only where it has a result.",
    )
    titles = [f"{name}: {heading(verdict.metric)}" for name, (_, verdict) in zip(names, entries, strict=True)]
    yield Table(
        "Scores across datasets",
        ["Method", *titles],
        [[label, *cells(label, scores, ".3f")] for label in order],
    )
