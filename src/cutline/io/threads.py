"""Work on several batches at once, with only a few in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import polars as pl

Step = TypeVar("Step")
Done = TypeVar("Done")

MOST_THREADS = 3  # each holds a batch, so memory grows with them


def in_threads(work: Callable[[Step], Done], steps: Iterable[Step]) -> Generator[Done, None, None]:
    """`map`, in order. Polars and NumPy release the interpreter's lock while they work."""
    threads = min(pl.thread_pool_size(), MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Done]] = deque()
    try:
        for step in steps:
            running.append(pool.submit(copy_context().run, work, step))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
