"""Acknowledged reports that are not yet in Parquet: the only place that shows their order."""

import sqlite3
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hubbub_pipelines.collector import database

BATCH_BYTES = 2**24  # about 150,000 reports of 128 bits
_LOCK_WAIT_SECONDS = 8

# A row is one commit's reports, a line each. It is `due` at the end of the span in which it came.
# Ids are never used twice, since another collector may be about to delete up to one.
_TABLES = """
    CREATE TABLE spool (
        id INTEGER PRIMARY KEY AUTOINCREMENT, due INTEGER NOT NULL, lines BLOB NOT NULL
    );
"""
_LAST_OF_BATCH = """
    SELECT max(id) FROM (
        SELECT id, due, sum(size) OVER (ORDER BY id) - size AS earlier, sum(size) OVER () AS total
        FROM (SELECT id, due, length(lines) AS size FROM spool)
    ) WHERE earlier < :bytes AND (due <= :now OR total >= :bytes)
"""


class Batch(NamedTuple):
    last_id: int
    lines: bytes

    @property
    def is_full(self) -> bool:
        return len(self.lines) >= BATCH_BYTES


class Spool:
    def __init__(self, path: Path, batch_seconds: int) -> None:
        self.path, self._batch_seconds = path, batch_seconds
        self._lock = threading.Lock()
        self._waiting: list[bytes] = []
        self._commit: Future[None] = Future()
        # The thread and its connection begin with the first upload, after any fork by the server.
        self._writer = ThreadPoolExecutor(1, "hubbub-spool")
        self._database: sqlite3.Connection | None = None

    def prepare(self) -> None:
        with closing(self._connect()) as spool:
            if database.is_new(spool):
                spool.execute("PRAGMA auto_vacuum = FULL")
                spool.execute("PRAGMA journal_mode = WAL")
                database.create(spool, _TABLES)

    def add(self, lines: bytes) -> Future[None]:
        """Done once the lines are durable. All that come during one commit share the next."""
        with self._lock:
            if not self._waiting:
                self._commit = self._writer.submit(self._write)
            self._waiting.append(lines)
            return self._commit

    def next_batch(self, now: float) -> Batch | None:
        """The oldest reports, if they fill a batch or are due by `now`."""
        with closing(self._connect()) as spool:
            last_id, lines = spool.execute(
                "SELECT max(id), CAST(group_concat(lines, '') AS BLOB) FROM spool"
                f" WHERE id <= ({_LAST_OF_BATCH})",
                {"bytes": BATCH_BYTES, "now": now},
            ).fetchone()
        return None if last_id is None else Batch(last_id, lines)

    def erase(self, batch: Batch) -> None:
        with closing(self._connect()) as spool:
            spool.execute("DELETE FROM spool WHERE id <= ?", (batch.last_id,))
            spool.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log has copies

    def disconnect(self) -> None:
        """Waits for the commits under way. A later `add` connects again."""
        self._writer.submit(self._disconnect).result()

    def _connect(self) -> sqlite3.Connection:
        return database.connect(self.path, _LOCK_WAIT_SECONDS)

    def _write(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        due = (int(time.time()) // self._batch_seconds + 1) * self._batch_seconds
        self._database = self._database or self._connect()
        self._database.execute(
            "INSERT INTO spool (due, lines) VALUES (?, ?)", (due, b"".join(waiting))
        )
        # SQLite would go on writing to a file that someone has deleted.
        self.path.stat()

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None
