"""Loss per epoch under Adam and under SGD, all else equal, and of every run that diverged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf, isfinite

from nodebench.blocks import Block, Cell, Chart, Figure, Row, Section, Table, number
from nodebench.digests import digest
from nodebench.report import charts
from nodebench.report.wording import heading, mlflow_link
from nodebench.study.judge.results import Status, Study, TrialResult

OPTIMISERS = {"adam": "Adam", "sgd": "SGD"}
COLUMNS = ("Optimiser", "Rate", "Epochs", "First loss", "Last loss", "Status")
TOTAL = "loss"
MOST_EPOCHS = 200
"""Longer curves are thinned."""
HEADROOM = 10
"""A diverging curve is drawn up to this multiple of the highest loss of the others."""
HEADROOM_ALONE = 1e12
"""Among diverged runs only. A lower ceiling would lay their lines on top of each other."""


def section(study: Study) -> Section:
    blocks: list[Block] = []
    for groups in _fits(study).values():
        with_both = [
            fits for fits in groups if {fit.params["optimizer"] for fit in fits} >= OPTIMISERS.keys()
        ]
        compared = max(with_both, key=len, default=[])
        if compared:
            blocks += _comparison(study, compared)
        if others := [fit for fits in groups if fits is not compared for fit in fits if _diverged(fit)]:
            blocks += _other_divergences(study, others)
    lead = "How fast each optimiser lowers the training loss, and which runs blew up instead."
    return Section("optimisers", "Adam against SGD", blocks, lead)


def _fits(study: Study) -> dict[str, list[list[TrialResult]]]:
    """Each method's fits, in groups that differ only in optimiser and rate. Those of the whole graph come first."""
    groups: dict[str, dict[str, dict]] = defaultdict(lambda: defaultdict(dict))
    trials = [trial for contest in study.contests for entry in contest.entries.values() for trial in entry]
    for trial in sorted(trials, key=lambda trial: not trial.protocol.shares_fit):
        if {"optimizer", "rate"} <= trial.params.keys() and trial.outcome.curves.get(TOTAL):
            rest = trial.params | {"optimizer": None, "rate": None}
            split = None if trial.protocol.shares_fit else trial.protocol.model_dump()
            fits = groups[trial.method][digest(rest, trial.seed, split)]
            fits.setdefault((trial.params["optimizer"], trial.params["rate"]), trial)
    return {
        method: [[fits[key] for key in sorted(fits)] for fits in of_method.values()]
        for method, of_method in groups.items()
    }


def _diverged(trial: TrialResult) -> bool:
    return trial.outcome.status == Status.DIVERGED


def _name(trial: TrialResult) -> str:
    optimizer = trial.params["optimizer"]
    return f"{OPTIMISERS.get(optimizer, optimizer)}, {trial.params['rate']:g}"


def _by_rate(trials: list[TrialResult], optimizer: str) -> dict[float, TrialResult]:
    return {trial.params["rate"]: trial for trial in trials if trial.params["optimizer"] == optimizer}


def _final_loss(trial: TrialResult) -> float:
    return trial.outcome.curves[TOTAL][-1] if trial.outcome.status == Status.FINISHED else inf


def _comparison(study: Study, trials: list[TrialResult]) -> Iterator[Block]:
    adam, sgd = _by_rate(trials, "adam"), _by_rate(trials, "sgd")
    rate = min(adam, key=lambda rate: (rate not in sgd, _final_loss(adam[rate])))
    best = min(sgd, key=lambda other: (_final_loss(sgd[other]), other != rate))
    chosen = {_name(trial) for trial in (adam[rate], sgd.get(rate), sgd[best]) if trial}
    drawn = {_name(trial): trial for trial in trials if _name(trial) in chosen or _diverged(trial)}
    caption = "The same graph, seed and other settings. Each line is named by its optimiser and rate."
    if any(map(_diverged, trials)):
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
    yield Table(f"Every rate of {method}", COLUMNS, [_row(study, trial) for trial in trials])


def _other_divergences(study: Study, trials: list[TrialResult]) -> Iterator[Block]:
    drawn = {f"Run {place}: {_name(trial)}": trial for place, trial in enumerate(trials, 1)}
    method = trials[0].method
    if chart := _chart(drawn, TOTAL, 200, HEADROOM_ALONE):
        caption = "These had other seeds, splits or settings."
        yield Figure(f"Other runs of {method} that diverged", [chart], caption)
    rows: list[Row] = [
        [number(place, "d"), number(trial.seed, "d"), *_row(study, trial)]
        for place, trial in enumerate(trials, 1)
    ]
    yield Table(f"The diverged runs of {method}", ["Run", "Seed", *COLUMNS], rows, folded=True)


def _chart(
    trials: dict[str, TrialResult], term: str, height: int, headroom: float = HEADROOM
) -> Chart | None:
    curves = {name: curve for name, trial in trials.items() if (curve := trial.outcome.curves.get(term))}
    # Of a diverged run, only the first loss says anything about the scale.
    highest = (curve[0] if _diverged(trials[name]) else max(curve) for name, curve in curves.items())
    ceiling = headroom * max(filter(isfinite, highest), default=1)
    points = [
        {
            "name": f"{name} (diverged)" if _diverged(trials[name]) else name,
            "x": epoch,
            "y": float(f"{loss if loss < ceiling else ceiling:.5g}"),
        }
        for name, curve in curves.items()
        for epoch, loss in _thinned(curve)
        if not loss <= 0
    ]
    title = "" if term == TOTAL else heading(term)
    return charts.lines(points, "Epoch", "Loss", title=title, log="y", height=height) if points else None


def _thinned(curve: Sequence[float]) -> list[tuple[int, float]]:
    """Epochs and their losses. The last is always kept, since it is where a run diverges."""
    *earlier, last = enumerate(curve, 1)
    return [*earlier[:: len(curve) // MOST_EPOCHS + 1], last]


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
