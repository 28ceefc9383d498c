"""The report across datasets: winners and ranks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

import pandas as pd

from nodebench import tasks
from nodebench.blocks import Block, Cell, Row, Section, Table, Text, Tone, number
from nodebench.report import page
from nodebench.report.results import Verdicts, as_record
from nodebench.report.wording import heading, interval, mlflow_link, moment, protocol_title
from nodebench.study.judge.results import Study
from nodebench.study.records.record import StudyRecord, VerdictRecord

Decided = tuple[StudyRecord, VerdictRecord]
SHADES = {"best": 0.8, "tied": 0.3}


def render_overview(
    studies: Sequence[Study | StudyRecord],
    verdicts: Sequence[Verdicts] | None = None,
    *,
    stale: Mapping[str, str] = {},
) -> str:
    """One HTML page for several datasets. `verdicts` has one list per study, and `stale` a reason by dataset."""
    records = [as_record(study, verdicts[index] if verdicts else None) for index, study in enumerate(studies)]
    by_task: dict[str, list[Decided]] = defaultdict(list)
    for record in records:
        for verdict in record.leading:
            by_task[verdict.task].append((record, verdict))
    sections = [
        Section(task.name, task.title, list(_blocks(by_task[task.name])))
        for task in tasks.every()
        if by_task[task.name]
    ]
    listing = (
        _datasets(records, stale) if records else Text(["No results yet. Run a benchmark to see it here."])
    )
    subtitle = [f"{len(records)} dataset{'s' * (len(records) != 1)}", f"as of {moment(datetime.now(UTC))}"]
    return page.html("All datasets", subtitle, [Section("datasets", "Datasets", [listing]), *sections])


def _datasets(records: list[StudyRecord], stale: Mapping[str, str]) -> Table:
    def state(record: StudyRecord) -> Cell:
        if record.dataset in stale:
            return Cell(f"Stale. {stale[record.dataset]}", tone="bad")
        return Cell("Current" if record.complete else "Current, but some trials failed or did not run")

    rows: list[Row] = [
        [
            Cell(record.dataset, link=record.url),
            moment(record.created),
            record.suite,
            Cell(record.id, tone="muted"),
            Cell(record.digest[:12], tone="muted"),
            state(record),
        ]
        for record in records
    ]
    return Table("Main studies", ["Dataset", "Finished", "Suite", "Study", "Version", "State"], rows)


def _blocks(decided: list[Decided]) -> Iterator[Block]:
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
        "Winners", columns, [_winner(*each) for each in decided], "Low and High bound a 95% interval."
    )
    if ranked := [(record, verdict) for record, verdict in decided if verdict.finished]:
        yield from _ranks(ranked)


def _winner(record: StudyRecord, verdict: VerdictRecord) -> Row:
    start: Row = [
        Cell(record.dataset, link=mlflow_link(record.experiment_id)),
        protocol_title(verdict.task, verdict.protocol_name),
    ]
    if verdict.winner is None:
        return [*start, Cell("none beats chance" if verdict.finished else "no result", tone="bad"), *[""] * 6]
    beats = (
        "too few data" if verdict.too_few else {True: "yes", False: "no", None: ""}[verdict.beats_baselines]
    )
    winner: Row = [
        Cell(verdict.winner.label, tone="best"),
        heading(verdict.metric),
        *interval(verdict.winner.test[verdict.metric]),
    ]
    return [*start, *winner, ", ".join(verdict.tied), beats]


def _tone(verdict: VerdictRecord, label: str) -> Tone:
    return (
        "best"
        if verdict.winner and label == verdict.winner.label
        else "tied"
        if label in verdict.tied
        else ""
    )


def _ranks(ranked: list[Decided]) -> Iterator[Table]:
    scores = pd.DataFrame(
        [{each.label: each.test[verdict.metric].value for each in verdict.finished} for _, verdict in ranked]
    ).T
    ranks = scores.round(12).rank(ascending=False)
    # Datasets differ in how many methods ran, so ranks are averaged as shares of the field.
    beaten = ((ranks.count() - ranks) / (ranks.count() - 1)).mean(axis=1)
    order = beaten.sort_values(ascending=False, kind="stable").index
    datasets = [record.dataset for record, _ in ranked]
    names = [
        name if datasets.count(name) == 1 else f"{name} ({record.suite}, {verdict.protocol_name})"
        for name, (record, verdict) in zip(datasets, ranked, strict=True)
    ]

    def cells(label: str, values: pd.DataFrame, form: str) -> Iterator[Cell]:
        for (_, verdict), value in zip(ranked, values.loc[label], strict=True):
            tone = _tone(verdict, label)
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
    titles = [f"{name}: {heading(verdict.metric)}" for name, (_, verdict) in zip(names, ranked, strict=True)]
    yield Table(
        "Scores across datasets",
        ["Method", *titles],
        [[label, *cells(label, scores, ".3f")] for label in order],
    )
