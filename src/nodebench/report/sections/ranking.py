"""All entries of a contest, with their intervals."""

from math import isnan

from nodebench import tasks
from nodebench.blocks import Cell, Row, Table, number
from nodebench.report.sections.summary import finished, tone_of
from nodebench.report.wording import amount, heading, interval, mlflow_link, setting, span
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict


def lead(verdict: Verdict) -> str:
    task = tasks.find(verdict.task)
    tested = f"; tested on about {verdict.cases:,} {task.cases}" if verdict.cases else ""
    return f"{task.explanation} Protocol: {task.protocol_title(verdict.protocol_name)}{tested}."


def table(study: Study, verdict: Verdict) -> Table:
    scores = [entry.score for entry in finished(verdict)]
    validated = any(not isnan(entry.validation) for entry in verdict.ranked)
    columns = ["Method", heading(verdict.metric), "Low", "High", "", "Result"]
    columns += [*["Validation"] * validated, "Seconds", "Peak MB", "Chosen setting"]

    def row(entry: EntryResult) -> Row:
        if not entry.finished:
            status = Cell(entry.status.replace("_", " "), tone="bad")
            return [Cell(entry.label, tone="muted"), "", "", "", "", status, *[""] * (len(columns) - 6)]
        tone = tone_of(verdict, entry)
        return [
            Cell(entry.label, tone=tone, link=mlflow_link(study.experiment_id, entry.run_ids[0])),
            *interval(entry.score, tone=tone),
            span(entry.score, scores, tone),
            Cell(_remarks(verdict, entry), tone=tone or "muted"),
            *[number(entry.validation, tone="muted")] * validated,
            amount(entry.seconds),
            amount(entry.peak_mb),
            Cell(setting(entry.params, entry.swept), tone="muted"),
        ]

    caption = "Low and High bound a 95% interval."
    if validated:
        caption += " Validation data chose the settings and the order; the other figures come from test data."
    if study.experiment_id:
        caption += " A name links to its run in MLflow."
    return Table("Ranking", columns, [row(entry) for entry in verdict.ranked], caption)


def every_metric(verdict: Verdict) -> Table:
    ranked = finished(verdict)
    best = {metric: max(each.test[metric].value for each in ranked) for metric in ranked[0].test}
    rows: list[Row] = [
        [
            each.label,
            *(
                cell
                for metric, figure in each.test.items()
                for cell in interval(figure, tone="best" if figure.value == best[metric] else "")
            ),
            Cell(setting(each.params), tone="muted"),
        ]
        for each in ranked
    ]
    columns = [f"{heading(metric)}{end}" for metric in best for end in ("", " low", " high")]
    return Table("Every metric and parameter", ["Method", *columns, "Parameters"], rows, folded=True)


def _remarks(verdict: Verdict, entry: EntryResult) -> str:
    words = {
        "winner": entry is verdict.winner and verdict.publishable,
        "tied": entry in verdict.tied,
        "better on test": entry in verdict.ahead,
        "cheapest": entry is verdict.cheapest and bool(verdict.tied or verdict.ahead),
        "baseline": entry.family == "baseline",
        "incomplete": bool(entry.message),
    }
    return ", ".join(word for word, applies in words.items() if applies)
