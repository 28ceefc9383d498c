"""Choosing one setting per entry on validation data, and reporting that very setting on test data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Contest, Status, TrialResult
from nodebench.study.judge.statistics import Sample, estimate

CANDIDATE = ["setting", "step"]
COSTS = ["seconds", "peak_mb"]


def by_validation(trials: Sequence[TrialResult], metric: str) -> list[tuple[TrialResult, float]]:
    """A finished trial of each setting with its validation figure, best first, among the most often validated."""
    finished = _finished(trials)
    figures = _figures(finished) if finished else None
    if figures is None or figures["tested"].all():
        return []
    validated = figures[~figures["tested"]]
    merits = _means(validated, [metric])[metric].round(12).fillna(-np.inf).groupby("setting").max()
    first_trial = validated.groupby("setting")["trial"].first()
    ordered = merits.sort_values(ascending=False, kind="stable")
    return [(finished[first_trial[setting]], merit) for setting, merit in ordered.items()]


def select(contest: Contest) -> list[EntryResult]:
    """One result per entry: the winner first, the rest in the order that chose it, those without a result last."""

    def rank(entry: EntryResult) -> tuple[bool, float, bool, str]:
        merit = entry.validation
        if isnan(merit):
            merit = entry.score.value if contest.paper and entry.finished else -np.inf
        return not entry.finished, -round(merit, 12), entry.family != "baseline", entry.label

    results = [_entry_result(contest, label, trials) for label, trials in contest.entries.items()]
    return sorted(_on_equal_terms(results), key=rank)


def _on_equal_terms(entries: list[EntryResult]) -> list[EntryResult]:
    """An entry that had time for only some splits neither gains from easy ones nor loses from hard ones.

    The entries that ran on all splits show how much easier than the average each split is.
    """
    figures = pd.DataFrame([entry.validation_by_split for entry in entries], dtype=float)
    complete = figures.dropna()
    if complete.empty:
        return entries
    ease = complete.mean() - complete.mean(axis=None)
    return [
        replace(entry, validation=entry.validation - float(ease[list(entry.validation_by_split)].mean()))
        if 0 < len(entry.validation_by_split) < len(ease)
        else entry
        for entry in entries
    ]


def _finished(trials: Sequence[TrialResult]) -> list[TrialResult]:
    finished = (trial for trial in trials if trial.outcome.status == Status.FINISHED)
    return sorted(finished, key=lambda trial: (_setting(trial), trial.seed, trial.key))


def _setting(trial: TrialResult) -> tuple[tuple[str, bool, Any], ...]:
    """The parameters apart from the step's, in a form that sorts the lowest values first."""
    return tuple(
        (name, False, value) if isinstance(value, int | float) else (name, True, str(value))
        for name, value in sorted(trial.params.items())
        if name != trial.steps
    )


def _params(trial: TrialResult, step: int) -> dict[str, Any]:
    return {**trial.params, trial.steps: int(step)} if trial.steps else dict(trial.params)


def _trial_figures(trial: TrialResult) -> dict[str, np.ndarray]:
    """A row per step, part and split. This runs for thousands of trials, so it keeps to NumPy."""
    outcome, table = trial.outcome, trial.outcome.table
    keys = (table["step"].to_numpy(), (table["part"] == "test").to_numpy(), table["repeat"].to_numpy())
    shape = tuple(int(key.max()) + 1 for key in keys)
    cells, weights = np.ravel_multi_index(keys, shape), table["weight"].to_numpy()
    totals = np.bincount(cells, weights)
    used = np.flatnonzero(totals)
    step, tested, repeat = np.unravel_index(used, shape)
    return {
        "step": step,
        "tested": tested.astype(bool),
        "repeat": repeat,
        "seconds": np.add(outcome.fit_seconds, outcome.query_seconds)[step - 1],
        **{
            name: np.bincount(cells, weights * table[name].to_numpy())[used] / totals[used]
            for name in trial.protocol.metrics
        },
    }


def _figures(trials: list[TrialResult]) -> pd.DataFrame:
    """The figures of sorted trials, with settings numbered from the lowest."""
    parts = [_trial_figures(trial) for trial in trials]
    numbers: dict[tuple, int] = {}
    per_trial: dict[str, Sequence[float]] = {
        "trial": range(len(trials)),
        "setting": [numbers.setdefault(_setting(trial), len(numbers)) for trial in trials],
        "seed": [trial.seed for trial in trials],
        "peak_mb": [trial.outcome.peak_mb for trial in trials],
    }
    lengths = [len(part["step"]) for part in parts]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns |= {name: np.repeat(values, lengths) for name, values in per_trial.items()}
    return pd.DataFrame(columns).drop_duplicates([*CANDIDATE, "tested", "repeat", "seed"])


def _means(figures: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Means over seeds, then splits, of the candidates that ran most often: others would not compare."""
    runs = figures.groupby(CANDIDATE).size()
    means = figures.groupby([*CANDIDATE, "repeat"])[columns].mean().groupby(CANDIDATE).mean()
    return means[runs == runs.max()]


def _best(values: pd.Series) -> Any:
    """The first of the best; sums taken in another order must not break a tie."""
    return values.round(12).fillna(-np.inf).idxmax()


def _entry_result(contest: Contest, label: str, trials: list[TrialResult]) -> EntryResult:
    finished, metric = _finished(trials), contest.metric
    figures = _figures(finished) if finished else None
    if figures is None or not figures["tested"].any():
        return _without_result(label, metric, trials)
    metrics = list(finished[0].protocol.metrics)
    tests, validated = figures[figures["tested"]], figures[~figures["tested"]]
    if finished[0].protocol.takes_best_seed:
        tests = tests.loc[tests.groupby(CANDIDATE)[metric].idxmax()]

    settings = figures.groupby(CANDIDATE).agg(
        trial=("trial", "first"), **{cost: (cost, "mean") for cost in COSTS}
    )
    # A setting that was validated but had no time to be tested cannot be reported, and so is not chosen.
    is_tested = pd.MultiIndex.from_frame(validated[CANDIDATE]).isin(
        pd.MultiIndex.from_frame(tests[CANDIDATE])
    )
    merits = _means(validated[is_tested] if len(validated) else tests, [metric])[metric]
    if merits.empty:
        return _without_result(label, metric, trials)
    chosen = _best(merits)
    settings["validation"] = validated.groupby(CANDIDATE)[metric].mean()
    settings[metrics] = tests.groupby([*CANDIDATE, "repeat"])[metrics].mean().groupby(CANDIDATE).mean()
    settings["test"] = settings[metric]
    settings["params"] = [_params(finished[trial], step) for (_, step), trial in settings["trial"].items()]
    settings["selected"] = settings.index == chosen

    selected, chosen_by = (
        part[(part["setting"] == chosen[0]) & (part["step"] == chosen[1])] for part in (tests, validated)
    )
    sample = Sample(_rows(finished, selected), finished[0].protocol, finished[0].stochastic)
    return EntryResult(
        label,
        finished[0].method,
        finished[0].family,
        metric,
        Status.FINISHED,
        _shortfall(trials),
        params=settings.at[chosen, "params"],
        validation=float(settings.at[chosen, "validation"]) if len(validated) else nan,
        validation_by_split=chosen_by.groupby("repeat")[metric].mean().to_dict(),
        test={name: estimate(sample, name) for name in metrics},
        seconds=float(selected["seconds"].mean()),
        peak_mb=float(selected["peak_mb"].max()),
        trials=tuple(finished[trial] for trial in selected["trial"].unique()),
        sample=sample,
        settings=settings.reset_index()[
            ["params", "step", "validation", "test", *metrics, *COSTS, "selected"]
        ],
    )


def _rows(trials: list[TrialResult], selected: pd.DataFrame) -> pd.DataFrame:
    pieces = []
    for (number, step), repeats in selected.groupby(["trial", "step"])["repeat"]:
        table = trials[number].outcome.table
        wanted = (table["part"] == "test") & (table["step"] == step) & table["repeat"].isin(repeats)
        pieces.append(table[wanted].assign(seed=trials[number].seed))
    return pd.concat(pieces, ignore_index=True)


def _shortfall(trials: list[TrialResult]) -> str:
    lost = [trial.outcome for trial in trials if trial.outcome.status != Status.FINISHED]
    if not lost:
        return ""
    kinds = ", ".join(f"{count} {status}" for status, count in Counter(each.status for each in lost).items())
    return f"{len(lost)} of {len(trials)} trials gave no result ({kinds}). {lost[0].message}".strip()


def _without_result(label: str, metric: str, trials: list[TrialResult]) -> EntryResult:
    method, family = (trials[0].method, trials[0].family) if trials else (label, "")
    lost = [trial.outcome for trial in trials if trial.outcome.status != Status.FINISHED]
    if not lost:
        return EntryResult(
            label, method, family, metric, Status.SKIPPED, "No trial has run on the test data."
        )
    telling = min(lost, key=lambda outcome: outcome.status == Status.SKIPPED)
    return EntryResult(label, method, family, metric, telling.status, telling.message)
