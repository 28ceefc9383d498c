"""A local run's progress on standard error: a bar in a terminal, a line per method elsewhere."""

from rich import progress as bars
from rich.console import Console

from nodebench.pipeline.local import Progress
from nodebench.study.judge.results import Outcome, Status
from nodebench.study.plan.trial import Trial


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self.bar.add_task("planning", total=0)
        self._shown: set[tuple[str, str, Status]] = set()
        self.total = self.done = 0

    def waiting(self, name: str) -> None:
        self._console.print(f"Another run is working on {name}; waiting for it.")

    def planned(self, trials: int) -> None:
        self.total += trials
        self._console.print(f"Running {trials:,} trials.")
        self.bar.update(self._task, total=self.total, description="trials")

    def ran(self, trial: Trial, outcome: Outcome) -> None:
        self.done += 1
        self.bar.update(self._task, advance=1, description=f"{trial.method}, {trial.task}")
        finished = outcome.status is Status.FINISHED
        if (event := (trial.method, trial.task, outcome.status)) in self._shown:
            return
        self._shown.add(event)
        if not finished or self.bar.disable:
            problem = (
                "" if finished else f": {outcome.status.replace('_', ' ')}. {outcome.message.splitlines()[0]}"
            )
            self._console.print(f"[{self.done}/{self.total}] {trial.method}, {trial.task}{problem}")
