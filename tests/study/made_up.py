"""Trials whose scores are chosen by the test."""

from itertools import count

import numpy as np
import pandas as pd

from nodebench.study.judge.results import Contest, Outcome, Status, TrialResult
from nodebench.tasks.similarity.protocol import Similarity

_numbers = count()


def trial(scores, *, protocol=None, seed=0, family="measure", seconds=1.0, stochastic=False, **params):
    """`scores[part, repeat]`, or `scores[part]`, has one entry per step: a number, or an array over the units."""
    protocol, tables = protocol or Similarity(), []
    for key, steps in scores.items():
        part, repeat = (key, 0) if isinstance(key, str) else key
        for step, values in enumerate(steps, 1):
            values = np.full(40, values) if np.isscalar(values) else values
            columns = {"step": step, "part": part, "repeat": repeat, "label": "", "weight": 1 / len(values)}
            columns |= {protocol.unit: np.arange(len(values)), **dict.fromkeys(protocol.metrics, values)}
            tables.append(pd.DataFrame(columns))
    fit_seconds = tuple(seconds * np.arange(1, step + 1))
    outcome = Outcome(
        Status.FINISHED, "", pd.concat(tables), fit_seconds, (0.5,) * step, peak_mb=10 * seconds
    )
    name, steps_name = f"run {next(_numbers)}", "iterations" if "iterations" in params else None
    return TrialResult(
        name, name, "method", family, params, steps_name, seed, stochastic, protocol, name, outcome
    )


def lost(status, message):
    return TrialResult(
        "", "", "method", "measure", {}, None, 0, False, Similarity(), "", Outcome(status, message)
    )


def contest(entries, *, paper=False):
    protocol = next(iter(entries.values()))[0].protocol
    return Contest(protocol.task, protocol.name, protocol.metrics[0], entries, paper)
