"""Beam transforms that read, tally and decode reports, for Hubbub's job and for your own.

>>> pipeline | TallyFiles("reports/", registry) | DecodeTallies(registry)

They use only what every runner has: `Create`, `ParDo` and `GroupByKey`, in the global window.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import GlobalWindows

from hubbub_client import Registry
from hubbub_pipelines import progress
from hubbub_pipelines.inputs import Inputs, Locations, Task, find_inputs
from hubbub_pipelines.report_files import read_split
from hubbub_pipelines.results import Candidates, Decoding, decode_series, load_candidates
from hubbub_pipelines.sums import Tallies
from hubbub_pipelines.tallying import Reports, Tallier

TALLYING, DECODING = "Tallying", "Decoding"
REST = ""  # the key of rejected rows, and of metrics that the registry lacks

_MAX_THREADS = 8  # each holds a batch, and more would mostly wait for the interpreter's lock


class ReadReports(beam.PTransform):
    """Files, folders or globs → Arrow record batches of the five columns, checksums verified."""

    def __init__(self, inputs: Locations | Inputs) -> None:
        super().__init__()
        self._inputs = _found(inputs)

    def expand(self, pipeline: Any) -> Any:
        return pipeline | beam.Create(self._inputs.tasks()) | "Read" >> beam.FlatMap(_read)


class TallyReports(beam.PTransform):
    """Arrow tables or record batches → one `(metric, Tallies)` for each of the registry's metrics.

    The key `""` has the rejected rows, and the tallies of all other metrics.
    """

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self._registry = registry

    def expand(self, batches: Any) -> Any:
        return batches | "Tally" >> beam.ParDo(_TallyBatches(self._registry)) | _MergeByMetric()


class TallyFiles(beam.PTransform):
    """`ReadReports` and `TallyReports` as one step, which uses several cores of each worker."""

    def __init__(
        self, inputs: Locations | Inputs, registry: Registry, *, watcher: str = ""
    ) -> None:
        super().__init__()
        self._inputs, self._step = _found(inputs), _TallyTasks(registry, watcher)

    def expand(self, pipeline: Any) -> Any:
        tasks = pipeline | beam.Create(self._inputs.tasks())
        return tasks | "Tally" >> beam.ParDo(self._step) | _MergeByMetric()


class DecodeTallies(beam.PTransform):
    """`(metric, Tallies)` → `(metric, Decoding)`, whose `.estimates` is an Arrow table.

    `candidates`, by metric, stand in for all the registry's files, which are otherwise read now.
    `epsilon_permanent` is stated only if you vouch that each client keeps `one_secret`.
    """

    def __init__(
        self,
        registry: Registry,
        candidates: Candidates | None = None,
        *,
        one_secret: bool = False,
        watcher: str = "",
    ) -> None:
        super().__init__()
        lists = load_candidates(registry.values()) if candidates is None else candidates
        self._step = _Decode(registry, lists, one_secret, watcher)

    def expand(self, tallies: Any) -> Any:
        return tallies | "Decode" >> beam.ParDo(self._step)


class _MergeByMetric(beam.PTransform):
    def expand(self, tallies: Any) -> Any:
        return tallies | beam.GroupByKey() | "Merge" >> beam.MapTuple(_merge)


class _TallyBatches(beam.DoFn):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def start_bundle(self) -> None:
        self._tallier = Tallier(self._registry)

    def process(self, reports: Reports) -> None:
        self._tallier.add(reports)

    def finish_bundle(self) -> Iterator[Any]:
        yield from _by_metric(self._tallier.finish(), self._registry)
        del self._tallier


class _TallyTasks(beam.DoFn):
    """Threads do the work, since pyarrow and numpy release the interpreter's lock."""

    def __init__(self, registry: Registry, watcher: str) -> None:
        self._registry, self._watcher = registry, watcher

    def start_bundle(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._threads = min(cores or 1, _MAX_THREADS)
        self._pool, self._stop = ThreadPoolExecutor(self._threads), threading.Event()
        self._running: deque[Future[Tallies]] = deque()
        self._total = Tallies()

    def process(self, task: Task) -> None:
        self._running.append(self._pool.submit(self._tally, task))
        self._collect(leave=2 * self._threads)

    def finish_bundle(self) -> Iterator[Any]:
        self._collect(leave=0)
        self._pool.shutdown()
        yield from _by_metric(self._total, self._registry)
        del self._total

    def _collect(self, leave: int) -> None:
        try:
            while len(self._running) > leave:
                self._total.update(self._running.popleft().result())
        except BaseException:  # Ctrl-C too
            self._stop.set()
            self._pool.shutdown(cancel_futures=True)
            raise

    def _tally(self, task: Task) -> Tallies:
        tallier = Tallier(self._registry)
        for batch in _read(task):
            if self._stop.is_set():
                raise InterruptedError
            tallier.add_checked(batch)
            progress.tell(self._watcher, TALLYING, len(batch))
        return tallier.finish()


class _Decode(beam.DoFn):
    def __init__(
        self, registry: Registry, candidates: Candidates, one_secret: bool, watcher: str
    ) -> None:
        self._decode = functools.partial(
            decode_series,
            registry=registry,
            candidates=candidates,
            one_secret=one_secret,
            advance=functools.partial(progress.tell, watcher, DECODING),
        )

    def process(self, element: tuple[str, Tallies]) -> Iterator[tuple[str, Decoding]]:
        metric, tallies = element
        yield metric, self._decode(tallies)


def _found(inputs: Locations | Inputs) -> Inputs:
    return inputs if isinstance(inputs, Inputs) else find_inputs(inputs)


def _read(task: Any) -> Iterator[pa.RecordBatch]:
    for split in task:
        yield from read_split(split)


def _by_metric(tallies: Tallies, registry: Registry) -> Iterator[Any]:
    parts = {REST: Tallies()}
    parts[REST].rejected += tallies.rejected
    for series, sums in tallies.items():
        key = series.metric if series.metric in registry else REST
        parts.setdefault(key, Tallies()).add(series, sums)
    return map(GlobalWindows.windowed_value, parts.items())


def _merge(metric: str, parts: Iterable[Tallies]) -> tuple[str, Tallies]:
    total = Tallies()
    for part in parts:
        total.update(part)
    return metric, total
