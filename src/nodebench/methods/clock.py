"""Elapsed time as a trial is charged for it: without compilation, and with work that it borrowed."""

import time
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Self

from numba.core import event

from nodebench.kernels import threads

_running: ContextVar[tuple[Clock, ...]] = ContextVar("clocks", default=())


def charge(seconds: float) -> None:
    """Add time to every running clock."""
    for clock in _running.get():
        clock.seconds += seconds


class Clock:
    """On several threads it sums their time, so that the figure compares with those from one."""

    seconds = 0.0

    def __enter__(self) -> Self:
        self._exits = ExitStack()
        self._exits.callback(_running.reset, _running.set((*_running.get(), self)))
        # Numba holds this lock both to compile and to load from its cache.
        self._exits.enter_context(event.install_timer("numba:compiler_lock", self._refund))
        self._now = time.perf_counter if threads.count() == 1 else time.process_time
        self._start = self._now()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds += self._now() - self._start
        self._exits.close()

    def _refund(self, seconds: float) -> None:
        self.seconds -= seconds
