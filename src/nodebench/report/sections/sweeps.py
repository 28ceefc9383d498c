"""Accuracy along one parameter, with the others at their selected values."""

from collections.abc import Iterator
from typing import Any

from nodebench.blocks import Block, Figure, Table, number
from nodebench.report import charts
from nodebench.report.sections.summary import finished
from nodebench.report.wording import heading, plain
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict
from nodebench.study.records import findings

DRAWN = {"iterations": "iteration", "dim": "dimension d"}
LISTED = {**DRAWN, "direction": "direction", "similarity": "similarity matrix"}


def blocks(verdict: Verdict) -> Iterator[Block]:
    ranked = finished(verdict)
    part = findings.choosing_part(ranked[0])
    measured = f"{heading(verdict.metric)} on {part} data"
    drawn, tables = [], []
    for parameter, name in LISTED.items():
        curves = {each: curve for each in ranked if len(curve := findings.curve(each, parameter)) > 1}
        if not curves:
            continue
        tables.append(_table(f"Accuracy by {name}", f"{measured}, the best in bold.", parameter, curves))
        if parameter in DRAWN:
            points = [
                {"name": each.label, "x": value, "y": score, "best": value == each.params[parameter]}
                for each, curve in curves.items()
                for value, score in curve.items()
            ]
            log = "x" if parameter == "dim" else ""
            drawn.append(charts.lines(points, heading(name), measured, title=f"By {name}", log=log))
    if drawn:
        yield Figure(
            "Accuracy by setting", drawn, "A ring marks each method's best. Other parameters stay as chosen."
        )
    yield from tables


def _table(title: str, caption: str, parameter: str, curves: dict[EntryResult, dict[Any, float]]) -> Table:
    values = sorted(
        {value for curve in curves.values() for value in curve}, key=lambda x: (isinstance(x, str), x)
    )
    rows = [
        [
            each.label,
            plain(best := each.params[parameter]),
            *(
                number(curve[value], ".4f", "best" if value == best else "") if value in curve else ""
                for value in values
            ),
        ]
        for each, curve in curves.items()
    ]
    return Table(title, ["Method", "Best", *map(plain, values)], rows, caption, folded=True)
