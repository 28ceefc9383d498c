"""What changed since an earlier study, by what that study recorded."""

from nodebench.blocks import Row, Section, Table, Text, Tone, number
from nodebench.datasets.differences import changes
from nodebench.graph import Dataset
from nodebench.report.wording import contest_name, heading, interval, moment
from nodebench.study.records.record import Figure, StudyRecord, VerdictRecord


def section(
    record: StudyRecord, dataset: Dataset, earlier: StudyRecord, earlier_dataset: Dataset | None
) -> Section:
    lines, tables = [], []
    for now in record.leading:
        before = _counterpart(earlier, now)
        comparable = before is not None and now.is_comparable(before) and record.paper == earlier.paper
        lines.append(f"{contest_name(now.task, now.protocol_name)}: {_winner(before, now, comparable)}")
        tables.append(_metrics(before, now) if before and comparable else None)
    since = f"Since the main study of {moment(earlier.created)}"
    if earlier.digest == record.digest:
        return Section("changes", "Changes", [Text(lines), *tables], f"{since}, on the same data.")
    lead = (
        f"{since}, on version {earlier.digest[:12]} of the dataset. Each version has its own queries and splits, "
        "so a small change may be noise."
    )
    graph = _graph(earlier_dataset, dataset) if earlier_dataset else None
    return Section("changes", "Changes", [Text(lines), graph, *tables], lead)


def _counterpart(earlier: StudyRecord, now: VerdictRecord) -> VerdictRecord | None:
    same = (one for one in earlier.verdicts if (one.task, one.protocol_name) == (now.task, now.protocol_name))
    return next(same, earlier.decisive.get(now.task))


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
    features = {what: counts.get(f"features_{what}") for what in ("added", "removed", "changed")}
    caption += "".join(
        f" Nodes whose features were {what}: {count:,}." for what, count in features.items() if count
    )
    if old.graph.directed != new.graph.directed:
        caption += f" The graph is {'now' if new.graph.directed else 'no longer'} directed."
    return Table("Changes in the graph", ["", "Before", "Added", "Removed", "Now"], rows, caption)


def _winner(before: VerdictRecord | None, now: VerdictRecord, comparable: bool) -> str:
    old, new = before.winner if before else None, now.winner
    if new is None:
        none = "nothing beats chance now" if now.finished else "there is no result now"
        return f"{none}; {old.label} had won." if old else f"{none}."
    if before is None or old is None:
        return f"{new.label} wins; that study had no winner here."
    if comparable and before.metric == now.metric:
        values = old.test[now.metric].value, new.test[now.metric].value
        figures = f"{heading(now.metric)} {values[0]:.3f} before, {values[1]:.3f} now"
    else:
        figures = "the figures were measured in another way then, and do not compare"
    if old.label == new.label:
        return f"the winner is still {new.label} ({figures})."
    if old.label not in (entry.label for entry in now.finished):
        return f"{old.label} had won, and has no result in this study, where {new.label} ranks first ({figures})."
    tied = ", though the two are tied" if old.label in now.tied else ""
    return f"the winner changed from {old.label} to {new.label}{tied} ({figures})."


def _metrics(before: VerdictRecord, now: VerdictRecord) -> Table | None:
    earlier = {each.label: each.test for each in before.finished}
    kept = [each for each in now.finished if each.label in earlier]
    if not kept:
        return None
    rows = [
        [each.label, heading(metric), *_change(earlier[each.label][metric].value, each.test[metric])]
        for metric in sorted(kept[0].test, key=lambda metric: metric != now.metric)
        for each in kept
        if metric in earlier[each.label]
    ]
    return Table(
        f"{contest_name(now.task, now.protocol_name)}: before and now",
        ["Method", "Metric", "Before", "Now", "Low", "High", "Change"],
        rows,
        "A change is coloured where the earlier figure lies outside today's 95% interval.",
        folded=True,
    )


def _change(old: float, new: Figure) -> Row:
    tone: Tone = "good" if old < new.low else "bad" if old > new.high else ""
    return [number(old), *interval(new), number(new.value - old, "+.3f", tone)]
