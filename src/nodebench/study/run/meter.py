"""A trial's peak memory, measured inside its own process."""

import gc
import resource
import sys
from collections.abc import Callable
from pathlib import Path

import psutil
from numba.core import event

from nodebench.resources import MB, release_memory

LINUX = sys.platform == "linux"


class Meter(event.Listener):
    """Measures above a baseline that leaves out the interpreter, the graph and Numba's compiler.

    `announce` gets the baseline whenever work starts or resumes, and None while the compiler runs.
    """

    def __init__(self, announce: Callable[[int | None], None] = lambda baseline: None) -> None:
        self._announce = announce
        self._process = psutil.Process()
        self._compiling, self._measuring = 0, False
        self._baseline = self._before_compiling = self._peak = 0

    def set_baseline(self) -> None:
        self._release()
        self._baseline = self._process.memory_info().rss

    def start(self) -> None:
        self._release()
        self._peak, self._measuring = 0, True
        self._resume()

    def stop(self) -> None:
        """What is imported or compiled between trials belongs to none."""
        self._measuring = False

    def peak_mb(self) -> float:
        self._peak = max(self._peak, self._high_water() - self._baseline)
        return max(self._peak / MB, 0.1)

    def on_start(self, _: event.Event) -> None:
        self._compiling += 1
        if self._compiling == 1:
            self.peak_mb()
            self._before_compiling = self._process.memory_info().rss
            self._announce(None)

    def on_end(self, _: event.Event) -> None:
        self._compiling -= 1
        if self._compiling == 0:
            self._baseline += self._process.memory_info().rss - self._before_compiling
            self._resume()

    def _resume(self) -> None:
        if LINUX:
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        if self._measuring:
            self._announce(self._baseline)

    def _high_water(self) -> int:
        if not LINUX:
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    def _release(self) -> None:
        """Hand freed memory back, or the next trial would reuse it unseen."""
        release_memory()
        gc.freeze()  # so that the next collection does not walk the libraries again
