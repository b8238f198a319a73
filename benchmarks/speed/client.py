"""What the client costs an app: importing, opening, recording and uploading."""

import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import best_seconds, show

from hubbub_client import Client, Registry
from hubbub_client.testing import MemoryUploader

NOISE = "epsilon = 1\nepsilon_permanent = 2\nmax_values = 3"
KINDS = {
    "string": ("", "example.org"),
    "category": ('categories = ["light", "dark"]', "dark"),
    "boolean": ("", True),
    "histogram": ("edges = [1, 10, 100]", 42.0),
    "joint": ('fields = { a = ["x", "y"], b = ["x", "y"] }', {"a": "x", "b": "y"}),
    "discover": ('alphabet = "abcdefghijklmnopqrstuvwxyz."\nmax_length = 20', "example.org"),
}
CALLS = 20_000


def registry_of(kinds):
    tables = (
        f'[metrics.{name}]\nkind = "{kind}"\n{KINDS[kind][0]}\n{NOISE}\n'
        for name, kind in kinds.items()
    )
    return Registry.parse("".join(tables))


def milliseconds(work, *arguments, **options):
    return best_seconds(lambda: work(*arguments, **options), repeats=1) * 1e3


def importing(folder):
    """With compiled bytecode, as after an install."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}

    def quickest(statement):
        program = (
            f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        )
        command = [sys.executable, "-c", program]
        return min(float(subprocess.check_output(command, env=environment)) for _ in range(15))

    show("import hubbub_client", quickest("import hubbub_client") * 1e3, "ms", at_most=50)
    show("  beside import urllib.request", quickest("import urllib.request") * 1e3, "ms")


def recording_again(folder):
    registry = registry_of({kind: kind for kind in KINDS})
    with Client(registry, state_dir=folder, enabled=True) as client:
        for kind, (_, value) in KINDS.items():
            client.record(kind, value)
            calls = [kind] * CALLS, [value] * CALLS
            seconds = best_seconds(lambda calls=calls: list(map(client.record, *calls)), repeats=5)
            show(f"record() again in a period, {kind}", seconds / CALLS * 1e6, "µs", at_most=10)


def bare_commit(folder):
    def commit():
        with closing(sqlite3.connect(folder / "bare.sqlite3", isolation_level=None)) as database:
            database.execute(f"PRAGMA user_version = {time.perf_counter_ns() % 2**31}")

    times = [milliseconds(commit) for _ in range(20)]
    show("One bare SQLite commit on this disk", statistics.median(times), "ms")


def first_calls(folder, metrics):
    registry = registry_of({f"m{index}": "string" for index in range(metrics)})
    clients, uploader = [], MemoryUploader()

    def start():
        clients.append(Client(registry, state_dir=folder, uploader=uploader, enabled=True))

    show(f"{metrics:,} metrics: opening for the first time", milliseconds(start), "ms")
    records = [milliseconds(clients[0].record, name, "example.org") for name in [*registry][:10]]
    show("  a period's first record()", statistics.median(records), "ms")
    show("  closing", milliseconds(clients[0].close), "ms")
    show("  opening again", milliseconds(start), "ms")
    show("  flush(seal=True), with no network", milliseconds(clients[1].flush, seal=True), "ms")
    clients[1].close()
    assert len(uploader.reports) == metrics


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        importing(Path(name, "bytecode"))
        recording_again(Path(name, "again"))
        bare_commit(Path(name))
        for metrics in (10, 100, 1000):
            first_calls(Path(name, str(metrics)), metrics)
