"""Results as they are read back from MLflow, grouped for selection and reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from nodebench.graph import Dataset
from nodebench.methods.contract import Curves
from nodebench.tasks.protocol import Protocol


class Status(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    DIVERGED = "diverged"
    SKIPPED = "skipped"
    OVER_TIME = "over_time"
    OVER_MEMORY = "over_memory"


@dataclass(frozen=True)
class Outcome:
    """What running a trial gave.

    `table` is the protocol's table with a `step` column: 1, 2, ... for a method with steps, else 1.
    Both lists of seconds have one value per step, and `fit_seconds` is the time to reach that step.
    """

    status: Status
    message: str = ""
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    fit_seconds: tuple[float, ...] = ()
    query_seconds: tuple[float, ...] = ()
    peak_mb: float = 0.0
    curves: Curves = field(default_factory=dict)
    details: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The protocol's small tables for the report, each with a `step` column."""
    budget: float = 0.0
    """The seconds or bytes that did not suffice. With more, the trial is tried again."""


@dataclass(frozen=True)
class TrialResult:
    key: str
    run_id: str
    method: str
    family: str
    params: dict[str, Any]
    steps: str | None
    """The parameter that the table's `step` stands for."""
    seed: int
    stochastic: bool
    protocol: Protocol
    fit_key: str
    outcome: Outcome


@dataclass(frozen=True)
class Contest:
    """All that is compared under one task and protocol name.

    An entry is a method, or a variant that the suite names apart, such as `mtgae (sgd)`. Each entry's
    setting is selected among its own trials.
    """

    task: str
    protocol_name: str
    metric: str
    entries: dict[str, list[TrialResult]]
    paper: bool = False
    """Copy the paper: select on the reported data."""


@dataclass(frozen=True)
class Study:
    name: str
    dataset: Dataset
    suite: str
    contests: list[Contest]
    experiment_id: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    """What was read and cleaned, as `nodebench inspect --json` gives it."""
    notes: tuple[str, ...] = ()
    """What the plan left out or shrank, and why."""
    warnings: tuple[str, ...] = ()
    """Why a task was not evaluated."""
    vectors: Callable[[str], np.ndarray | None] = lambda fit_key: None
    """The stored vectors of a fit, if it has any."""
