"""Running entries' trials one after another, and recording each."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from nodebench.resources import GB
from nodebench.store import open_store
from nodebench.study.judge.results import Outcome, Status, TrialResult
from nodebench.study.judge.selection import by_validation
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.trial import EntryPlan, Trial, in_running_order, retests_of
from nodebench.study.records import fits
from nodebench.study.run.progress import Progress
from nodebench.study.run.supervisor import OutOfTime, Supervisor
from nodebench.tracking.trials import TrialLog

LEAST_SECONDS_TO_SPREAD = 5
"""A shorter trial stays on one thread even where cores are idle."""


def recorded(trials: Iterable[Trial], trial_log: TrialLog) -> list[TrialResult]:
    return [result for trial in trials if (result := trial_log.result(trial))]


def retests(entry: EntryPlan, trial_log: TrialLog) -> list[Trial]:
    """The setting that is best on validation so far, to be fitted again and tested."""
    validating = [trial for trial in entry.trials if trial.protocol.retests()]
    ranked = by_validation(recorded(validating, trial_log), entry.metric)
    if not ranked:
        return []
    best, _ = ranked[0]
    return retests_of([trial for trial in validating if trial.params == best.params])


def failure_line(result: TrialResult) -> str:
    first_line = result.outcome.message.partition("\n")[0]
    return f"{result.method} failed in {result.protocol.task}: {first_line}"


@dataclass
class Runner:
    trial_log: TrialLog
    supervisor: Supervisor
    costs: Costs
    progress: Progress = field(default_factory=Progress)
    until: float = math.inf
    """The time of day at which a trial is stopped, whatever its estimate said."""
    grace: float = 0.0
    """The seconds that a retest may take beyond that, since without it a setting cannot be reported."""
    idle_cores: Callable[[], int] = lambda: 0
    failures: list[str] = field(default_factory=list)

    def run_entries(self, entries: Sequence[EntryPlan]) -> None:
        """What is not settled, then the retests that follow from it."""
        self._run_together([(trial, entry) for entry in entries for trial in entry.trials])
        self.run_retests(entries)

    def run_retests(self, entries: Sequence[EntryPlan]) -> None:
        pairs = [(trial, entry) for entry in entries for trial in retests(entry, self.trial_log)]
        self._run_together(pairs, self.grace)

    def _run_together(self, pairs: list[tuple[Trial, EntryPlan]], grace: float = 0.0) -> None:
        entry_of = {trial.key: entry for trial, entry in pairs}
        for trial in in_running_order(trial for trial, _ in pairs):
            self.run(trial, entry_of[trial.key], grace)

    def seconds_to_run(self, trials: Iterable[Trial]) -> float:
        return self.costs.total(trial for trial in trials if not self.trial_log.is_settled(trial))

    def run(self, trial: Trial, entry: EntryPlan, grace: float = 0.0) -> None:
        until = self.until + grace
        if self.trial_log.is_settled(trial) or time.time() >= until:
            return
        estimate = self.costs.of(trial)
        self.progress.started(trial, estimate)
        try:
            outcome = self._too_large(trial) or self.supervisor.run(
                self.trial_log.request,
                trial,
                thread_count=self._thread_count(trial, estimate),
                until=until,
                tick=self.progress.tick,
            )
        except OutOfTime:
            return
        finally:
            self.progress.stopped(trial)
        self.trial_log.record(trial, outcome, self._trained_model(trial, outcome))
        self.costs.learn(trial, outcome)
        result = trial.result(self.trial_log.graph, outcome)
        self.progress.ran(entry, result)
        if outcome.status is Status.FAILED and failure_line(result) not in self.failures:
            self.failures.append(failure_line(result))

    def _thread_count(self, trial: Trial, estimate: float) -> int:
        # Threads that race would keep a study from repeating exactly, which only one with a budget need not do.
        repeatable = not trial.kind().lock_free or self.trial_log.request.options.budget
        return 1 + self.idle_cores() if repeatable and estimate >= LEAST_SECONDS_TO_SPREAD else 1

    def _too_large(self, trial: Trial) -> Outcome | None:
        estimate, limit = trial.memory(self.trial_log.graph), self.trial_log.request.options.memory_budget()
        if estimate <= limit:
            return None
        message = f"It needs about {estimate / GB:.3g} GB, and {limit / GB:.3g} GB are allowed."
        return Outcome(Status.SKIPPED, message, budget=limit)

    def _trained_model(self, trial: Trial, outcome: Outcome) -> dict[str, bytes]:
        """An autoencoder's weights go with the run that trained them."""
        if trial.family != "autoencoder" or not trial.stores_fit() or outcome.status is not Status.FINISHED:
            return {}
        fit_key = trial.fit_key(self.trial_log.graph)
        if fit_key in self.trial_log.logged_models:
            return {}
        self.trial_log.logged_models.add(fit_key)
        return {"model.npz": open_store().read(fits.store_key(fit_key))}
