"""Tables in the papers' own terms: improvement over others, and their published figures."""

from math import nan

from nodebench import published
from nodebench.blocks import Cell, Row, Table, number
from nodebench.report.sections.ablations import is_ablation
from nodebench.report.sections.summary import finished
from nodebench.report.wording import heading, interval, setting
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict


def improvements(verdict: Verdict) -> Table | None:
    """The winner over all others, then the best measure and the best embedding over their own families."""
    ranked = finished(verdict)
    groups = [ranked]
    for family in ("measure", "embedding"):
        if ranked[0].family != family:
            groups.append([each for each in ranked if each.family == family])
    metrics = list(ranked[0].test)

    def gain(ours: float, theirs: float) -> Cell:
        return number(100 * (ours - theirs) / theirs if theirs else nan, "+,.1f")

    rows: list[Row] = [
        [
            group[0].label,
            other.label,
            *(gain(group[0].test[name].value, other.test[name].value) for name in metrics),
        ]
        for group in groups
        for other in group[1:]
    ]
    columns = ["Method", "Over", *(f"{heading(name)}, %" for name in metrics)]
    caption = "The gain as a percentage of the other method's score. The ranking says which gains are real."
    return Table("Improvement over the others", columns, rows, caption, folded=True) if rows else None


def beside_published(study: Study, verdict: Verdict) -> Table | None:
    task, ranked = verdict.task, finished(verdict)
    # A user's file may be named like a catalogue graph; only the catalogue's own carry a credit.
    if "credit" not in study.summary:
        return None
    if not (figures := published.figures(study.name, task)):
        return None
    metric = published.metric(task)
    settings = {name: published.figures(study.name, task, name) for name in ("iterations", "dim")}

    def row(method: str, ours: EntryResult) -> Row:
        figure = ours.test[metric]
        cells: Row = [method, number(figures[method]), ours.label, *interval(figure)]
        cells = [*cells, number(figure.value - figures[method], "+.3f")]
        if not any(settings.values()):
            return cells
        theirs = {name: best[method] for name, best in settings.items() if method in best}
        return [
            *cells,
            setting(theirs),
            setting(ours.params, [name for name in theirs if name in ours.params]),
        ]

    # The winner also stands beside the best published figure, where its own row would not show that.
    best_entry = {each.method: each for each in reversed(ranked) if not is_ablation(each)}
    best_first = sorted(figures, key=figures.__getitem__, reverse=True)
    rows = [row(method, best_entry[method]) for method in best_first if method in best_entry]
    if best_first[0] not in best_entry or ranked[0].method not in figures:
        rows.insert(0, row(best_first[0], ranked[0]))
    columns = [
        "Published method",
        heading(metric),
        "Ours",
        f"Our {heading(metric)}",
        "Low",
        "High",
        "Difference",
    ]
    columns += ["Their setting", "Our setting"] if any(settings.values()) else []
    protocol = published.protocol_note(task, verdict.protocol_name)
    return Table("Beside the published figures", columns, rows, f"From {published.source(task)}. {protocol}")
