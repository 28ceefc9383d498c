"""From the judge's verdicts, which hold every test case, to the few figures that a record keeps."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from math import isnan
from typing import Any

from nodebench.digests import digest
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, leading, sentences
from nodebench.study.records.record import EntryRecord, Figure, StudyRecord, VerdictRecord

CURVES = ("dim", "iterations")


def record_of(
    study: Study,
    verdicts: Sequence[Verdict],
    describe: Callable[[Verdict], str] = lambda verdict: "",
    **fields: Any,
) -> StudyRecord:
    """A record that is not stored yet.

    `describe` says what a winner's method is, and `fields` add what the study itself does not know.
    """
    created, told = datetime.now(UTC), leading(verdicts)
    study_id = digest(study.name, created.isoformat())[:8]
    trials = [trial for contest in study.contests for entry in contest.entries.values() for trial in entry]
    versions = {(trial.protocol.task, trial.protocol.name): trial.protocol.version for trial in trials}
    known = {
        "dataset": study.name,
        "id": study_id,
        "created": created,
        "digest": study.dataset.digest,
        "suite": study.suite,
        "request": {"options": {}},
        "verdicts": [
            _verdict(
                verdict,
                versions.get((verdict.task, verdict.protocol_name), 0),
                verdict in told,
                describe(verdict) if verdict.winner else "",
            )
            for verdict in verdicts
        ],
        "warnings": study.warnings,
        "notes": study.notes,
        "graph_digest": study.dataset.graph.digest,
        "fit_keys": sorted({trial.fit_key for trial in trials if trial.fit_key}),
        "folder": f"reports/{study.name}/{study_id}",
        "experiment_id": study.experiment_id,
    }
    return StudyRecord.model_validate(known | fields)


def _verdict(verdict: Verdict, protocol_version: int, told: bool, summary: str) -> VerdictRecord:
    compared = any(entry.finished and entry.family == "baseline" for entry in verdict.ranked)
    return VerdictRecord(
        task=verdict.task,
        protocol_name=verdict.protocol_name,
        protocol_version=protocol_version,
        metric=verdict.metric,
        leading=told,
        entries=[_entry(entry) for entry in verdict.ranked],
        beats_chance=verdict.publishable,
        tied=[entry.label for entry in verdict.tied],
        too_few=verdict.too_few,
        beats_baselines=verdict.beats_baselines if compared else None,
        sentences=sentences(verdict),
        winner_summary=summary,
    )


def _entry(entry: EntryResult) -> EntryRecord:
    curves = {name: curve(entry, name) for name in CURVES} if entry.finished else {}
    return EntryRecord(
        label=entry.label,
        method=entry.method,
        family=entry.family,
        status=str(entry.status),
        message=entry.message,
        params=entry.params,
        swept=entry.swept if entry.finished else [],
        validation=entry.validation,
        test={
            metric: Figure(value=figure.value, low=figure.low, high=figure.high)
            for metric, figure in entry.test.items()
        },
        seconds=entry.seconds,
        peak_mb=entry.peak_mb,
        curves={
            name: points
            for name, points in curves.items()
            if len(points) > 1 and all(isinstance(value, int) for value in points)
        },
        run_ids=list(entry.run_ids),
    )


def choosing_part(entry: EntryResult) -> str:
    """The data that chose the setting. Only a paper's protocol has no validation part."""
    return "test" if isnan(entry.validation) else "validation"


def curve(entry: EntryResult, parameter: str) -> dict[Any, float]:
    """The score that chose the setting along one parameter, with the others as chosen."""

    def others(params: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in params.items() if name != parameter}

    chosen = others(entry.params)
    return {
        params[parameter]: score
        for params, score in zip(entry.settings["params"], entry.settings[choosing_part(entry)], strict=True)
        if isinstance(params.get(parameter), int | float | str)
        and others(params) == chosen
        and not isnan(score)
    }
