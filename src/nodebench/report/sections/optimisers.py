"""Loss per epoch under Adam and under SGD, all else equal."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf, isfinite

from nodebench.blocks import Block, Cell, Chart, Figure, Row, Section, Table, number
from nodebench.digests import digest
from nodebench.report import charts
from nodebench.report.wording import heading, mlflow_link
from nodebench.study.judge.results import Status, Study, TrialResult

TOTAL = "loss"
MOST_EPOCHS = 200
"""Longer curves are thinned."""
HEADROOM = 10
"""A diverging curve is drawn up to this multiple of the highest loss of the others."""


def section(study: Study) -> Section:
    blocks = [block for trials in _comparable(study) for block in _blocks(study, trials)]
    lead = "The same graph, seed and other settings, so the losses compare."
    return Section("optimisers", "Adam against SGD", blocks, lead)


def _comparable(study: Study) -> Iterator[list[TrialResult]]:
    """For each method, the most fits that differ only in optimiser and rate; on the whole graph, if any are."""
    groups: dict[str, dict[str, dict]] = defaultdict(lambda: defaultdict(dict))
    trials = [trial for contest in study.contests for entry in contest.entries.values() for trial in entry]
    for trial in sorted(trials, key=lambda trial: not trial.protocol.shares_fit):
        if {"optimizer", "rate"} <= trial.params.keys() and trial.outcome.curves.get(TOTAL):
            rest = trial.params | {"optimizer": None, "rate": None}
            split = None if trial.protocol.shares_fit else trial.protocol.model_dump()
            fits = groups[trial.method][digest(rest, trial.seed, split)]
            fits.setdefault((trial.params["optimizer"], trial.params["rate"]), trial)
    for of_method in groups.values():
        both = [fits for fits in of_method.values() if {name for name, _ in fits} >= {"adam", "sgd"}]
        if both:
            yield [trial for _, trial in sorted(max(both, key=len).items())]


def _by_rate(trials: list[TrialResult], optimizer: str) -> dict[float, TrialResult]:
    return {trial.params["rate"]: trial for trial in trials if trial.params["optimizer"] == optimizer}


def _final_loss(trial: TrialResult) -> float:
    return trial.outcome.curves[TOTAL][-1] if trial.outcome.status == Status.FINISHED else inf


def _blocks(study: Study, trials: list[TrialResult]) -> Iterator[Block]:
    adam, sgd = _by_rate(trials, "adam"), _by_rate(trials, "sgd")
    rate = min(adam, key=lambda rate: (rate not in sgd, _final_loss(adam[rate])))
    best = min(sgd, key=lambda other: (_final_loss(sgd[other]), other != rate))
    drawn = {f"Adam, {rate:g}": adam[rate]}
    for other, trial in sgd.items():
        if other in (rate, best) or trial.outcome.status == Status.DIVERGED:
            drawn[f"SGD, {other:g}"] = trial
    caption = "Each line is named by its optimiser and rate."
    if any(trial.outcome.status == Status.DIVERGED for trial in drawn.values()):
        caption += " A diverging one is cut off at the top."
    if len(sgd) > 1 and isfinite(_final_loss(sgd[best])):
        caption += f" Of the {len(sgd)} rates tried, SGD ends lowest at rate {best:g}."
    terms = sorted(adam[rate].outcome.curves, key=lambda term: term != TOTAL)
    total, *parts = [_chart(drawn, term, 260 if term == TOTAL else 130) for term in terms]
    method = trials[0].method
    if total:
        yield Figure(f"Loss per epoch of {method}", [total], caption)
    if any(parts):
        yield Figure("The terms of the loss", list(filter(None, parts)), small=True)
    columns = ["Optimiser", "Rate", "Epochs", "First loss", "Last loss", "Status"]
    yield Table(f"Every rate of {method}", columns, [_row(study, trial) for trial in trials])


def _chart(trials: dict[str, TrialResult], term: str, height: int) -> Chart | None:
    curves = {name: trial.outcome.curves.get(term, ()) for name, trial in trials.items()}
    diverged = {name for name, trial in trials.items() if trial.outcome.status == Status.DIVERGED}
    ceiling = HEADROOM * max(
        (max(curve) for name, curve in curves.items() if curve and name not in diverged), default=inf
    )
    points = [
        {
            "name": f"{name} (diverged)" if name in diverged else name,
            "x": epoch,
            "y": float(f"{min(loss, ceiling):.5g}"),
        }
        for name, curve in curves.items()
        for epoch, loss in list(enumerate(curve, 1))[:: len(curve) // MOST_EPOCHS + 1]
        if loss > 0 and isfinite(min(loss, ceiling))
    ]
    title = "" if term == TOTAL else heading(term)
    return charts.lines(points, "Epoch", "Loss", title=title, log="y", height=height) if points else None


def _row(study: Study, trial: TrialResult) -> Row:
    losses, status = trial.outcome.curves[TOTAL], trial.outcome.status
    return [
        Cell(trial.params["optimizer"], link=mlflow_link(study.experiment_id, trial.run_id)),
        number(trial.params["rate"], "g"),
        number(len(losses), "d"),
        number(losses[0], ".4g"),
        number(losses[-1], ".4g"),
        Cell(status.replace("_", " "), tone="" if status == Status.FINISHED else "bad"),
    ]
