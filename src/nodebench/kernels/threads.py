"""One thread limit for the kernels, BLAS and torch."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import threadpool_limits

from nodebench.resources import cpu_quota

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_quota = cache(cpu_quota)


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """A container sees every core of its host, whatever its quota."""
    visible = _visible_cores()
    return min(visible, _quota() or visible)


def count() -> int:
    return _limit.get() or cores()


@contextmanager
def limit(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block; None changes nothing but holds BLAS to a container's quota."""
    if threads is None:
        if _limit.get() or cores() == _visible_cores():
            yield
            return
        threads = cores()
    token = _limit.set(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        _limit.reset(token)


def spread(work: Callable[[int, int], object], total: int, chunk: int | None = None) -> None:
    """Call `work(start, stop)` over 0..total, in chunks that free threads take in turn.

    On one thread the chunks run in order. By default there is one chunk per thread.
    """
    threads = count()
    chunk = chunk or max(1, -(-total // threads))
    spans = [(start, min(start + chunk, total)) for start in range(0, total, chunk)]
    if threads == 1 or len(spans) < 2:
        for span in spans:
            work(*span)
        return
    with ThreadPoolExecutor(threads, initializer=_limit.set, initargs=(1,)) as pool:
        list(pool.map(lambda span: work(*span), spans))
