"""A local run's progress on standard error: a bar in a terminal, and lines elsewhere."""

import sys
import time
from collections.abc import Iterable

from rich import progress as bars
from rich.console import Console
from typer import Abort, confirm

from nodebench.study.judge.results import Status, TrialResult
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.trial import EntryPlan, Trial
from nodebench.study.run.progress import Progress, trial_line

SECONDS_BETWEEN_DRAWS = 1


class TerminalProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.bar = bars.Progress(
            bars.BarColumn(20),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self.bar.add_task("planning", total=0)
        self._shown: set[tuple[str, str, Status]] = set()
        self._drawn = 0.0

    def say(self, line: str) -> None:
        self._console.print(line)

    def wants_verdict(self) -> bool:
        self.bar.stop()
        if not self.done:
            return False
        self.say(
            f"\nStopped. The {self.done:,} finished trials are kept, and the same command goes on from here."
        )
        try:
            return not sys.stdin.isatty() or confirm("Show their verdict?", default=True, err=True)
        except Abort:
            return False

    def planned(self, trials: Iterable[Trial], costs: Costs, workers: int, deadline: float | None) -> None:
        super().planned(trials, costs, workers, deadline)
        count = self.total - self.done
        work = f"Running {count:,} trials" if count else "Searching the leaders' settings"
        self.say(f"{work}; {self.time_left()}.")

    def tick(self) -> None:
        if self.bar.disable:
            super().tick()
        elif time.monotonic() - self._drawn > SECONDS_BETWEEN_DRAWS:
            self._drawn = time.monotonic()
            lines = filter(None, [self.time_left(), self.at_work(), self.leaders()])
            self.bar.update(self._task, completed=self.done, total=self.total, description="\n".join(lines))

    def ran(self, entry: EntryPlan, result: TrialResult) -> None:
        super().ran(entry, result)
        event = (entry.label, entry.task, result.outcome.status)
        if event not in self._shown and (self.bar.disable or result.outcome.status is not Status.FINISHED):
            self._shown.add(event)
            self.say(f"[{self.done}/{self.total}] {trial_line(entry, result)}")
