"""The process in which trials run: `python -m nodebench.study.run.worker FD`, started by the supervisor.

It receives a `Request` to begin a group, then trials, each with its number of threads. For each trial it sends the
meter's announcements and then the `Outcome`.
"""

import ctypes
import signal
import sys
from contextlib import ExitStack, suppress
from functools import lru_cache
from multiprocessing.connection import Connection

from numba.core import event

from nodebench.datasets import versions
from nodebench.graph import Dataset
from nodebench.methods import reuse
from nodebench.study.plan.request import Request
from nodebench.study.run.execution import Executor
from nodebench.study.run.meter import LINUX, Meter

PR_SET_PDEATHSIG = 1


@lru_cache(maxsize=1)
def _dataset(digest: str) -> Dataset:
    """Opened once for all groups. Cached splits would keep each further copy alive."""
    return versions.open_dataset(digest)


def serve(connection: Connection) -> None:
    meter = Meter(connection.send)
    event.register("numba:compiler_lock", meter)
    with ExitStack() as group:
        while True:
            message = connection.recv()
            if isinstance(message, Request):
                group.close()
                group.enter_context(reuse.scope())
                executor = Executor(_dataset(message.digest), meter, message.not_before)
            else:
                connection.send(executor.run(*message))


def main(descriptor: int) -> None:
    # Ctrl-C is the supervisor's to handle; if the supervisor is killed, this process goes with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if LINUX:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor))


if __name__ == "__main__":
    main(int(sys.argv[1]))
