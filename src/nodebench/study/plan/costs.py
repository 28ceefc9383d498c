"""How long trials will take: the methods' own estimates, corrected by the trials that have run."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import geometric_mean

from nodebench import tasks
from nodebench.digests import digest
from nodebench.graph import Dataset, Graph
from nodebench.study.judge.results import Outcome, Status
from nodebench.study.plan.trial import Trial, retests_of

RECORDING_SECONDS = 0.05
"""What even the quickest trial takes. Times below this say nothing of an estimate's scale."""


class Costs:
    """All times are seconds of one core."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._graphs: dict[str, Graph] = {}
        self._estimates: dict[tuple[str, object], tuple[float, float]] = {}
        self._ratios: dict[tuple[str, str], list[float]] = defaultdict(list)

    def learn(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.status is Status.FINISHED:
            measured = outcome.fit_seconds[-1] + sum(outcome.query_seconds)
            ratio = (measured + RECORDING_SECONDS) / (sum(self._estimate(trial)) + RECORDING_SECONDS)
            self._ratios[trial.method, trial.task].append(max(ratio, 1e-3))

    def of(self, trial: Trial, *, fitted: bool = False) -> float:
        """`fitted` says that its fit is stored already."""
        fit, queries = self._estimate(trial)
        return RECORDING_SECONDS + self._correction(trial) * (queries if fitted else fit + queries)

    def total(self, trials: Iterable[Trial], stored_fits: set[str] | None = None) -> float:
        """A fit that is stored is paid for once. Those made here are added to `stored_fits`."""
        stored_fits, seconds = set() if stored_fits is None else stored_fits, 0.0
        for trial in trials:
            fit = digest(trial.method, trial.params, trial.seed)
            seconds += self.of(trial, fitted=trial.stores_fit() and fit in stored_fits)
            if trial.stores_fit():
                stored_fits.add(fit)
        return seconds

    def with_retests(self, trials: list[Trial], stored_fits: set[str] | None = None) -> float:
        """One setting, from its first trial to its test figure."""
        return self.total([*trials, *retests_of(trials)], stored_fits)

    def refit(self, trial: Trial) -> float:
        """Fitting it on all the data, should it be published."""
        return 0.0 if trial.stores_fit() else self._correction(trial) * self._estimate(trial)[0]

    def _correction(self, trial: Trial) -> float:
        return geometric_mean(self._ratios.get((trial.method, trial.task)) or [1.0])

    def _estimate(self, trial: Trial) -> tuple[float, float]:
        key = digest(trial.method, trial.params, trial.steps), trial.protocol
        if key not in self._estimates:
            if trial.task not in self._graphs:
                self._graphs[trial.task] = tasks.find(trial.task).serving_graph(self._dataset)
            method, steps = trial.configured(), trial.params[trial.steps] if trial.steps else 1
            queries = steps * trial.protocol.seconds(self._dataset, method)
            self._estimates[key] = float(method.seconds(self._graphs[trial.task])), float(queries)
        return self._estimates[key]
