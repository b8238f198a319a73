"""Killing a process at each point where it touches a file or a database."""

import itertools
import os
import signal
import sqlite3
import sys
import threading
import traceback

_CALLS = {"open", "link", "unlink", "rename", "replace", "mkdir", "fsync", "utime"}


def in_child(work):
    """Runs `work` in a fork. Returns whether it finished, and fails unless it was killed."""
    if (child := os.fork()) == 0:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code == 0


def die_at(step):
    """SIGKILL this process after that many such calls, on any of its threads."""
    calls = itertools.count()

    def watch(frame, event, function):
        if event == "c_return" and touches(function) and next(calls) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def touches(function):
        is_sqlite = isinstance(getattr(function, "__self__", None), sqlite3.Connection)
        return is_sqlite or (function.__module__ == "posix" and function.__name__ in _CALLS)

    threading.setprofile(watch)
    sys.setprofile(watch)
