"""What changed since the dataset's previous version."""

from collections.abc import Sequence

from nodebench.blocks import Row, Section, Table, Text, Tone, number
from nodebench.datasets.differences import changes
from nodebench.graph import Dataset
from nodebench.report.sections.summary import finished
from nodebench.report.wording import contest_name, heading, interval
from nodebench.study.judge.results import Study
from nodebench.study.judge.statistics import Estimate
from nodebench.study.judge.verdict import Verdict, decide

LEAD = "Since the dataset's previous version. Each has its own queries and splits, so a small change may be noise."


def section(study: Study, verdicts: Sequence[Verdict], previous: Study) -> Section:
    contests = {(contest.task, contest.protocol_name): contest for contest in previous.contests}
    lines, tables = [], []
    for now in verdicts:
        contest = contests.get((now.task, now.protocol_name))
        before = decide(contest) if contest else None
        lines.append(f"{contest_name(now.task, now.protocol_name)}: {_winner(before, now)}")
        tables.append(_metrics(before, now) if before else None)
    return Section(
        "changes", "Changes", [Text(lines), _graph(previous.dataset, study.dataset), *tables], LEAD
    )


def _graph(old: Dataset, new: Dataset) -> Table:
    counts = changes(old, new)

    def sizes(dataset: Dataset) -> tuple[int, int, int]:
        return (
            dataset.graph.node_count,
            dataset.graph.edge_count,
            dataset.labels.members.nnz if dataset.labels else 0,
        )

    rows: list[Row] = []
    for thing, before, now in zip(("nodes", "edges", "labels"), sizes(old), sizes(new), strict=True):
        figures = (before, counts[f"{thing}_added"], counts[f"{thing}_removed"], now)
        rows.append([heading(thing), *(number(figure, ",d") for figure in figures)])
    caption = "A label counts once for each node that has it."
    if counts["weights_changed"]:
        caption += f" Edges whose weight changed: {counts['weights_changed']:,}."
    if old.graph.directed != new.graph.directed:
        caption += f" The graph is {'now' if new.graph.directed else 'no longer'} directed."
    return Table("Changes in the graph", ["", "Before", "Added", "Removed", "Now"], rows, caption)


def _winner(before: Verdict | None, now: Verdict) -> str:
    if now.winner is None:
        return "there is no result now."
    if before is None or before.winner is None:
        return f"{now.winner.label} wins; there was no result before."
    old, new = before.winner, now.winner
    figures = f"{heading(now.metric)} {old.test[now.metric].value:.3f} before, {new.score.value:.3f} now"
    if old.label == new.label:
        return f"the winner is still {new.label} ({figures})."
    tied = ", though the two are tied" if any(each.label == old.label for each in now.tied) else ""
    return f"the winner changed from {old.label} to {new.label}{tied} ({figures})."


def _metrics(before: Verdict, now: Verdict) -> Table | None:
    earlier = {each.label: each.test for each in finished(before)}
    kept = [each for each in finished(now) if each.label in earlier]
    if not kept:
        return None
    rows = [
        [each.label, heading(metric), *_change(earlier[each.label][metric].value, each.test[metric])]
        for metric in sorted(kept[0].test, key=lambda metric: metric != now.metric)
        for each in kept
    ]
    return Table(
        f"{contest_name(now.task, now.protocol_name)}: before and now",
        ["Method", "Metric", "Before", "Now", "Low", "High", "Change"],
        rows,
        "A change is coloured where the earlier figure lies outside today's 95% interval.",
        folded=True,
    )


def _change(old: float, new: Estimate) -> Row:
    tone: Tone = "good" if old < new.low else "bad" if old > new.high else ""
    return [number(old), *interval(new), number(new.value - old, "+.3f", tone)]
