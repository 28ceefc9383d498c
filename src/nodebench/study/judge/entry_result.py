"""One entry's result in a contest."""

from dataclasses import dataclass, field
from math import nan
from typing import Any

import pandas as pd

from nodebench.study.judge.results import Status, TrialResult
from nodebench.study.judge.statistics import Estimate, Sample
from nodebench.tasks.task import Scored


@dataclass(frozen=True, eq=False)
class EntryResult:
    """An entry at its selected setting. Unless `status` is FINISHED, it has a message and no figures."""

    label: str
    method: str
    family: str
    metric: str
    """The contest's primary metric."""

    status: Status
    message: str = ""
    """Why there is no result, or which trials a result had to do without."""

    params: dict[str, Any] = field(default_factory=dict)
    """The setting that is best over all validation data, with the step's parameter filled in."""

    validation: float = nan
    """The primary metric at `params`; NaN where there is no validation part."""

    validation_by_split: dict[int, float] = field(default_factory=dict, repr=False)

    test: dict[str, Estimate] = field(default_factory=dict)
    seconds: float = nan
    """Fit plus query at the selected step, averaged over the selected trials."""

    peak_mb: float = nan
    trials: tuple[TrialResult, ...] = field(default=(), repr=False)
    """The trials behind the test figures."""

    sample: Sample | None = field(default=None, repr=False)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """A row per setting and step, averaged over seeds and splits.

    Columns: `params` (a dict, as above), `step`, `validation` and `test` (the primary metric; NaN where not
    measured), each metric's test value under its name, `seconds`, `peak_mb` and `selected`.
    """

    @property
    def finished(self) -> bool:
        return self.status == Status.FINISHED

    @property
    def score(self) -> Estimate:
        """The primary metric on the test data."""
        return self.test[self.metric]

    @property
    def run_ids(self) -> tuple[str, ...]:
        return tuple(trial.run_id for trial in self.trials)

    @property
    def rows(self) -> pd.DataFrame:
        """The selected test rows of the protocol's table, with a `seed` column."""
        return self.sample.rows if self.sample else pd.DataFrame()

    @property
    def swept(self) -> list[str]:
        """The parameters that there was a choice of."""
        tried = self.settings["params"]
        return [
            name for name, value in self.params.items() if any(other.get(name) != value for other in tried)
        ]

    def scored(self) -> Scored:
        """As a task sees it. Only for an entry with a result."""
        first = next((trial for trial in self.trials if trial.outcome.details), self.trials[0])
        step = self.params[first.steps] if first.steps else 1
        details = {name: table[table["step"] == step] for name, table in first.outcome.details.items()}
        return Scored(
            label=self.label,
            method=self.method,
            family=self.family,
            params=self.params,
            protocol=first.protocol,
            metric=self.metric,
            value=self.score.value,
            validation=self.validation,
            rows=self.rows,
            details=details,
        )
