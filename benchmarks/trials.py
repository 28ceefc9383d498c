"""Trials run in this process, without tracking: for calibrating and testing selection and verdicts."""

from collections.abc import Sequence

import pandas as pd

from nodebench.digests import digest
from nodebench.graph import Dataset
from nodebench.methods import Fitted, Method
from nodebench.study.judge.results import Contest, Outcome, Status, TrialResult
from nodebench.tasks.protocol import Protocol


def trial(
    dataset: Dataset, protocol: Protocol, method: Method, seed: int = 0, fitted: Fitted | None = None
) -> TrialResult:
    fits = [fitted] if fitted else method.fit_steps(protocol.training_graph(dataset), seed)
    tables = [protocol.evaluate(dataset, fit).assign(step=step) for step, fit in enumerate(fits, 1)]
    seconds = (0.0,) * len(tables)
    outcome = Outcome(Status.FINISHED, "", pd.concat(tables, ignore_index=True), seconds, seconds)
    params = method.model_dump()
    key = digest(method.name, params, seed, protocol.model_dump())
    described = (method.name, method.family, params, method.steps, seed, method.stochastic)
    return TrialResult(key, key, *described, protocol, key, outcome)


def contest(**entries: Sequence[TrialResult]) -> Contest:
    protocol = next(iter(entries.values()))[0].protocol
    listed = {label: list(trials) for label, trials in entries.items()}
    return Contest(protocol.task, protocol.name, protocol.metrics[0], listed)
