"""Opening the collector's SQLite files, which every collector on one folder shares."""

import sqlite3
from pathlib import Path

from hubbub_client import HubbubError

VERSION = 1


def connect(path: Path, wait: float) -> sqlite3.Connection:
    """Statements commit by themselves, durably, and what is deleted leaves no trace in the file."""
    database = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise HubbubError(
                f"{path}: has format {version}, from a newer Hubbub; this one reads {VERSION}"
            )
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA secure_delete = ON")
    except BaseException:
        database.close()
        raise
    return database


def is_new(database: sqlite3.Connection) -> bool:
    return not database.execute("PRAGMA user_version").fetchone()[0]


def create(database: sqlite3.Connection, tables: str) -> None:
    database.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {VERSION}; COMMIT;")
