"""Tallying files on several cores. Threads will do, since pyarrow and numpy release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from hubbub_client import Registry
from hubbub_pipelines.inputs import TASK_ROWS, Task, read_task
from hubbub_pipelines.progress import Advance
from hubbub_pipelines.sums import Tallies
from hubbub_pipelines.tallying import Tallier

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_THREADS = min(_CORES or 1, 8)  # each holds a batch, and more would mostly wait for the GIL
_THREADS_A_TASK = min(_THREADS, 3)  # they take turns to read, which is a third of the work

# A worker may run many bundles at once, and together they keep to the same number of threads.
_turns = threading.Semaphore(_THREADS)


class TaskTallier:
    """`add` starts a task and `finish` waits for them all. Either may raise a task's error."""

    def __init__(self, registry: Registry, advance: Advance) -> None:
        self._registry, self._advance = registry, advance
        self._pool, self._stop = ThreadPoolExecutor(_THREADS), threading.Event()
        self._running: deque[Future[Tallies]] = deque()
        self._total = Tallies()

    def add(self, task: Task) -> None:
        # A huge row group cannot be cut up, but its batches can be shared out as they are read.
        size = sum(split.rows for split in task) // (2 * TASK_ROWS)
        batches, reading = read_task(task), threading.Lock()
        for _ in range(min(max(size, 1), _THREADS_A_TASK)):
            self._running.append(self._pool.submit(self._tally, batches, reading))
        self._collect(leave=2 * _THREADS)

    def finish(self) -> Tallies:
        self._collect(leave=0)
        self._pool.shutdown()
        return self._total

    def _collect(self, leave: int) -> None:
        try:
            while len(self._running) > leave:
                self._total.update(self._running.popleft().result())
        except BaseException:  # Ctrl-C too
            self._stop.set()
            self._pool.shutdown(cancel_futures=True)
            raise

    def _tally(self, batches: Iterator[pa.RecordBatch], reading: threading.Lock) -> Tallies:
        tallier = Tallier(self._registry)
        with _turns:
            while not self._stop.is_set():
                with reading:
                    batch = next(batches, None)
                if batch is None:
                    return tallier.finish()
                tallier.add_checked(batch)
                self._advance(len(batch))
                del batch  # before the next is read
        raise InterruptedError
