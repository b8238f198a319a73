"""Parent and child each go on from the same state, in a copy of their own, and print a report."""

import os
import shutil
import sys
import time

import metrics
from apps import registry_of
from hubbub_client import Client
from hubbub_client.testing import MemoryUploader
from kills import in_child

folder, uploader = sys.argv[1], MemoryUploader()
registry = registry_of(home=f"{metrics.STRING}\n{metrics.MEMOIZED}")
time.time = lambda: 0
client = Client(registry, state_dir=folder, uploader=uploader, enabled=True)
client.record("home", "a")
client.flush(seal=True)
shutil.copytree(folder, f"{folder}-before")
time.time = lambda: 86_400


def report():
    client.record("home", "a")
    assert client.flush(seal=True)
    os.write(1, f"{' '.join(uploader.reports[-1])}\n".encode())


in_child(report)
shutil.copytree(f"{folder}-before", folder, dirs_exist_ok=True)
report()
