"""Quality against time and memory."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from nodebench.blocks import Chart, Figure, Row, Table, number
from nodebench.report import charts
from nodebench.report.sections.summary import finished
from nodebench.report.wording import amount, heading, interval
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict, compare
from nodebench.tasks.lists import contenders

# A logarithmic axis has no zero, and the meters do not resolve less than these.
LEAST_SECONDS, LEAST_MB = 1e-4, 0.1


def on_frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """For each (cost, quality), whether no other is as cheap and as good, and better in one."""
    return [
        not any(x <= cost and y >= quality for x, y in set(points) - {(cost, quality)})
        for cost, quality in points
    ]


def figure(verdict: Verdict) -> Figure | None:
    ranked = contenders(finished(verdict), len(verdict.ranked))
    if len(ranked) < 2:
        return None

    def chart(costs: list[float], title: str) -> Chart:
        pairs = [(cost, each.score.value) for cost, each in zip(costs, ranked, strict=True)]
        points = [
            {"name": each.label, "family": each.family, "x": x, "y": y, "frontier": marked}
            for each, (x, y), marked in zip(ranked, pairs, on_frontier(pairs), strict=True)
        ]
        return charts.frontier(points, title, heading(verdict.metric))

    return Figure(
        "Quality against time and memory",
        [
            chart([max(each.seconds, LEAST_SECONDS) for each in ranked], "Seconds to fit and query"),
            chart([max(each.peak_mb, LEAST_MB) for each in ranked], "Peak memory, MB"),
        ],
        "Up and to the left is better. The dashed line is the frontier: nothing is both cheaper and better than "
        "the methods on it.",
    )


def by_family(verdict: Verdict) -> Table | None:
    families: dict[str, list[EntryResult]] = defaultdict(list)
    for entry in finished(verdict):
        families[entry.family].append(entry)
    if len(families) < 2:
        return None
    rows: list[Row] = [
        [
            family,
            members[0].label,
            *interval(members[0].score),
            amount(members[0].seconds),
            number(len(members), "d"),
            number(median(each.score.value for each in members)),
            amount(median(each.seconds for each in members)),
        ]
        for family, members in families.items()
    ]
    columns = ["Family", "Its best", heading(verdict.metric), "Low", "High", "Seconds"]
    columns += ["Methods", "Median score", "Median seconds"]
    if "measure" not in families or "embedding" not in families:
        return Table("By family", columns, rows, folded=True)
    measure, embedding = families["measure"][0], families["embedding"][0]
    margin = compare(measure, embedding)
    caption = (
        f"The best measure, {measure.label}, minus the best embedding, {embedding.label}: {margin.value:+.3f} "
        f"(95% interval {margin.low:+.3f} to {margin.high:+.3f}), in {amount(measure.seconds).text} s against "
        f"{amount(embedding.seconds).text} s."
    )
    return Table("Measures against embeddings", columns, rows, caption)
