"""Keeps a trial within its limits of time and memory, and turns a crash into a result."""

import math
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Self

import psutil

from nodebench.resources import GB
from nodebench.study.judge.results import Outcome, Status
from nodebench.study.plan.request import Options, Request
from nodebench.study.plan.trial import Trial

POLL_SECONDS = 0.05
STDERR = 2
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Cancelled(Exception):
    """The study was stopped. The trial has no result, so the next run does it again."""


class OutOfTime(Exception):
    """The study's budget ran out during the trial. It has no result, so a later run may do it again."""


def _spawned(connection: socket.socket) -> psutil.Process:
    # -P: a file in the user's folder, such as random.py, must not shadow a library.
    return psutil.Popen(
        [sys.executable, "-P", "-m", "nodebench.study.run.worker", str(connection.fileno())],
        pass_fds=[connection.fileno()],
        env=os.environ | ONE_THREAD,
        stdin=subprocess.DEVNULL,
        stdout=STDERR,
    )


def _forked(connection: socket.socket, other_end: socket.socket) -> psutil.Process:
    from nodebench.study.run import worker

    if pid := os.fork():
        return psutil.Process(pid)
    try:
        other_end.close()
        os.environ.update(ONE_THREAD)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        worker.main(connection.fileno())
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # never back into the parent's code


class Supervisor:
    """Owns one worker process, started when needed and replaced after an overrun or a crash.

    With `fork` it inherits the libraries that are loaded. That is safe only in a process with one thread.
    """

    def __init__(self, *, fork: bool = False) -> None:
        self._fork = fork and sys.platform == "linux"
        self._process: psutil.Process | None = None
        self._begun = False
        self._cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def begin_group(self) -> None:
        """Drop the work that the last group's trials shared."""
        self._begun = False

    def cancel(self) -> None:
        """May be called from another thread."""
        self._cancelled = True

    def run(
        self,
        request: Request,
        trial: Trial,
        *,
        thread_count: int = 1,
        until: float = math.inf,
        tick: Callable[[], object] = lambda: None,
    ) -> Outcome:
        """`until` is a time of day. `tick` is called often while the trial runs."""
        process = self._process or self._start()
        try:
            if not self._begun:
                self._connection.send(request)
                self._begun = True
            self._connection.send((trial, thread_count))
            return self._watch(process, request.options, until, tick)
        except EOFError, ConnectionError, psutil.NoSuchProcess:
            code = process.wait() or 0
            self._stop()
            if self._cancelled:
                raise Cancelled from None
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            return Outcome(Status.FAILED, f"The trial's process {ending}.")

    def _watch(
        self, process: psutil.Process, options: Options, until: float, tick: Callable[[], object]
    ) -> Outcome:
        seconds, memory = options.time_budget(), options.memory_budget()
        baseline: int | None = None
        used, last = 0.0, time.monotonic()
        while not self._cancelled:
            ready = self._connection.poll(POLL_SECONDS)
            tick()
            now = time.monotonic()
            used, last = used + (now - last if baseline is not None else 0), now
            if ready:
                message = self._connection.recv()
                if isinstance(message, Outcome):
                    return message
                baseline = message
            elif time.time() > until:
                self._stop()
                raise OutOfTime
            elif used > seconds:
                self._stop()
                return Outcome(Status.OVER_TIME, f"Stopped at the limit of {seconds:g} s.", budget=seconds)
            elif baseline is not None and process.memory_info().rss - baseline > memory:
                self._stop()
                return Outcome(
                    Status.OVER_MEMORY, f"Stopped at the limit of {memory / GB:.3g} GB.", budget=memory
                )
        raise Cancelled

    def _start(self) -> psutil.Process:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = _forked(theirs, ours) if self._fork else _spawned(theirs)
        self._connection = Connection(ours.detach())
        return self._process

    def _stop(self) -> None:
        if self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()
            self._process.wait()
            self._connection.close()
        self._process, self._begun = None, False
