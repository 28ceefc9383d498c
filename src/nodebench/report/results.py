"""The results of a study as one flat table."""

import json
from collections.abc import Iterator, Sequence
from math import nan

import pandas as pd

from nodebench.report.exports import csv_text
from nodebench.study.judge.results import Study
from nodebench.study.judge.statistics import Estimate
from nodebench.study.judge.verdict import Verdict, decide

COLUMNS = "dataset,task,protocol,method,params,metric,value,ci_low,ci_high,seconds,peak_mb,status".split(",")  # noqa: SIM905

Verdicts = Sequence[Verdict]
"""One per contest, in the study's order."""


def verdicts_of(study: Study, known: Verdicts | None = None) -> Verdicts:
    return [decide(contest, study.dataset) for contest in study.contests] if known is None else known


def results_table(study: Study, verdicts: Verdicts | None = None) -> pd.DataFrame:
    """A row per contest, entry and metric at the selected setting. An entry without a result has one row."""
    return pd.DataFrame(_rows(study, verdicts), columns=COLUMNS)


def results_csv(study: Study, verdicts: Verdicts | None = None) -> str:
    return csv_text(COLUMNS, _rows(study, verdicts))


def _rows(study: Study, verdicts: Verdicts | None) -> Iterator[tuple[object, ...]]:
    for verdict in verdicts_of(study, verdicts):
        for entry in verdict.ranked:
            params = json.dumps(entry.params, sort_keys=True, ensure_ascii=False)
            start = (study.name, verdict.task, verdict.protocol_name, entry.label, params)
            ending = (entry.seconds, entry.peak_mb, str(entry.status))
            for metric, figure in (entry.test or {verdict.metric: Estimate(nan, nan, nan)}).items():
                yield (*start, metric, figure.value, figure.low, figure.high, *ending)
