"""The results of a study as one flat table."""

import json
from collections.abc import Iterator, Sequence
from math import nan

import pandas as pd

from nodebench.report.exports import csv_text
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, decide
from nodebench.study.records.findings import record_of
from nodebench.study.records.record import Figure, StudyRecord

COLUMNS = "dataset,task,protocol,method,params,metric,value,ci_low,ci_high,seconds,peak_mb,status".split(",")  # noqa: SIM905
NO_FIGURE = Figure(value=nan, low=nan, high=nan)

Verdicts = Sequence[Verdict]
"""One per contest, in the study's order."""


def verdicts_of(study: Study, known: Verdicts | None = None) -> Verdicts:
    return [decide(contest, study.dataset) for contest in study.contests] if known is None else known


def as_record(study: Study | StudyRecord, verdicts: Verdicts | None = None) -> StudyRecord:
    return study if isinstance(study, StudyRecord) else record_of(study, verdicts_of(study, verdicts))


def results_table(study: Study | StudyRecord, verdicts: Verdicts | None = None) -> pd.DataFrame:
    """A row per contest, entry and metric at the selected setting. An entry without a result has one row."""
    return pd.DataFrame(_rows(as_record(study, verdicts)), columns=COLUMNS)


def results_csv(study: Study | StudyRecord, verdicts: Verdicts | None = None) -> str:
    return csv_text(COLUMNS, _rows(as_record(study, verdicts)))


def _rows(record: StudyRecord) -> Iterator[tuple[object, ...]]:
    for verdict in record.verdicts:
        for entry in verdict.entries:
            params = json.dumps(entry.params, sort_keys=True, ensure_ascii=False)
            start = (record.dataset, verdict.task, verdict.protocol_name, entry.label, params)
            ending = (entry.seconds, entry.peak_mb, entry.status)
            for metric, figure in (entry.test or {verdict.metric: NO_FIGURE}).items():
                yield (*start, metric, figure.value, figure.low, figure.high, *ending)
