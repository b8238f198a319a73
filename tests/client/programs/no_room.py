"""Records and flushes while the disk is full or read-only, and flushes again once it is not."""

import logging
import os
import resource
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from apps import READABLE, all_kinds
from hubbub_client import Client, Registry
from hubbub_client.testing import MemoryUploader

folder, now, trouble, then = Path(sys.argv[1]), float(sys.argv[2]), *sys.argv[3:]
registry, uploader, logged = Registry.parse(all_kinds(READABLE)), MemoryUploader(), []
logging.getLogger("hubbub_client").addFilter(logged.append)
time.time = lambda: now


@contextmanager
def full():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only():
    paths, user = [folder.parent, *folder.parent.rglob("*")], os.geteuid()
    for path in paths:
        path.chmod(0o555)
    os.seteuid(user or 65_534)  # root may write to anything
    yield
    os.seteuid(user)
    for path in paths:
        path.chmod(0o700)


with globals()[trouble]():
    client = Client(registry, state_dir=folder, uploader=uploader, enabled=True)
    client.record("home", "meanwhile")
    assert not client.flush(seal=True)
    assert logged and not uploader.bodies
    if then == "opt out and in":
        client.enabled = False
client.enabled = True
assert client.flush(seal=True)
print(*(report.bits for report in uploader.reports if report.metric == "home"))
