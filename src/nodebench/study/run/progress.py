"""What a running study can tell: the trials at work, the time that is left, and the leaders so far."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from nodebench.durations import duration
from nodebench.study.judge.results import Status, TrialResult
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.trial import EntryPlan, Trial, retests_of

SECONDS_BETWEEN_NEWS = 20


@dataclass(frozen=True)
class _Running:
    trial: Trial
    since: float
    estimate: float


class Progress:
    """Keeps count, from any thread, and says nothing. Those who show progress override `say` and the events."""

    def __init__(self) -> None:
        self.done = 0
        self._began = self._last_news = time.monotonic()
        self._lock = threading.Lock()
        self._pending: dict[str, Trial] = {}
        self._running: dict[str, _Running] = {}
        self._merits: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
        """By task, then by label and setting: each trial's validation figure."""
        self._costs: Costs | None = None
        self._workers = 1
        self._deadline: float | None = None

    def say(self, line: str) -> None:
        """Show a line of news."""

    def wants_verdict(self) -> bool:
        """After Ctrl-C: whether to judge what has finished."""
        return False

    def planned(self, trials: Iterable[Trial], costs: Costs, workers: int, deadline: float | None) -> None:
        with self._lock:
            self._pending = {trial.key: trial for trial in trials}
            self._costs, self._workers, self._deadline = costs, workers, deadline

    def started(self, trial: Trial, estimate: float) -> None:
        with self._lock:
            self._pending.pop(trial.key, None)
            self._running[trial.key] = _Running(trial, time.monotonic(), estimate)

    def stopped(self, trial: Trial) -> None:
        with self._lock:
            self._running.pop(trial.key, None)

    def ran(self, entry: EntryPlan, result: TrialResult) -> None:
        merit = best_figures(result, entry.metric).get("validation")
        with self._lock:
            self.done += 1
            if result.outcome.status is Status.SKIPPED:
                for retest in retests_of(entry.by_setting()[0]):
                    self._pending.pop(retest.key, None)
            if merit is not None:
                self._merits[entry.task][entry.label, repr(result.params)].append(merit)

    def tick(self) -> None:
        """Called often while any trial runs, so that a long fit is not silent."""
        if time.monotonic() - self._last_news > SECONDS_BETWEEN_NEWS:
            self._last_news = time.monotonic()
            self.say(self.news())

    @property
    def total(self) -> int:
        return self.done + len(self._running) + len(self._pending)

    def news(self) -> str:
        elapsed = duration(time.monotonic() - self._began)
        parts = [
            f"[{self.done}/{self.total}] {elapsed} so far, {self.time_left()}",
            self.at_work(),
            self.leaders(),
        ]
        return ". ".join(filter(None, parts)) + "."

    def time_left(self) -> str:
        if self._deadline is not None:
            return f"at most {duration(max(self._deadline - time.time(), 1))} left"
        with self._lock:
            pending, running = list(self._pending.values()), list(self._running.values())
        unfinished = [max(one.estimate - (time.monotonic() - one.since), 1) for one in running]
        work = sum(unfinished) + (self._costs.total(pending) if self._costs else 0)
        return f"about {duration(max([work / self._workers, 1, *unfinished]))} left"

    def at_work(self) -> str:
        with self._lock:
            running = list(self._running.values())
        lines = [
            f"{one.trial.method} for {one.trial.task} ({time.monotonic() - one.since:.0f} s "
            f"of about {duration(max(one.estimate, 1))})"
            for one in running
        ]
        return f"Running {', '.join(lines)}" if lines else ""

    def leaders(self) -> str:
        lines = []
        with self._lock:
            for task, merits in self._merits.items():
                merit, label = max((fmean(figures), label) for (label, _), figures in merits.items())
                lines.append(f"{label} in {task} ({merit:.3f})")
        return f"Leading on validation: {', '.join(lines)}" if lines else ""


def best_figures(result: TrialResult, metric: str) -> dict[str, float]:
    """A trial's figure for each part that it has, at the step that is best on validation."""
    if result.outcome.status is not Status.FINISHED:
        return {}
    steps = [result.protocol.summarise(rows) for _, rows in result.outcome.table.groupby("step")]
    best = max(steps, key=lambda parts: parts.get("validation", {}).get(metric, 0))
    return {part: figures[metric] for part, figures in best.items()}


def trial_line(entry: EntryPlan, result: TrialResult) -> str:
    swept = [name for name, value in result.params.items() if value != entry.trials[0].params.get(name)]
    setting = "".join(f" {name}={result.params[name]}" for name in swept)
    outcome = result.outcome
    if outcome.status is not Status.FINISHED:
        problem = outcome.message.partition("\n")[0]
        return f"{entry.label}{setting}, {entry.task}: {outcome.status.replace('_', ' ')}. {problem}"
    figures = ", ".join(
        f"{value:.3f} on {part}" for part, value in best_figures(result, entry.metric).items()
    )
    seconds = duration(outcome.fit_seconds[-1] + sum(outcome.query_seconds))
    return f"{entry.label}{setting}, {entry.task}: {entry.metric} {figures}, in {seconds}"
