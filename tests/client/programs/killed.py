"""Kills an app at each step of its first run, runs it again, and prints what was sent in both."""

import itertools
import json
import sys
import time
from functools import partial
from pathlib import Path

import metrics
from apps import registry_of
from hubbub_client import Client, Reply
from kills import die_at, in_child

registry = registry_of(home=f"{metrics.STRING}\n{metrics.FRESH}")
time.time = lambda: 0


def run(folder, step=None):
    def upload(body):
        with (folder / "sent").open("ab") as file:
            file.write(body + b"\n")
        return Reply(200)

    if step is not None:
        die_at(step)
    client = Client(registry, state_dir=folder / "state", uploader=upload, enabled=True)
    client.record("home", "a")
    assert client.flush(seal=True)
    client.close()


for step in itertools.count():
    folder = Path(sys.argv[1], str(step))
    folder.mkdir()
    finished = in_child(partial(run, folder, step))
    in_child(partial(run, folder))
    print(json.dumps((folder / "sent").read_text().splitlines()))
    if finished:
        break
