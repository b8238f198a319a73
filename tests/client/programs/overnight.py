"""Stays open past midnight, records or does not, and is killed once the timer has gone off."""

import os
import signal
import sys
import time

from apps import READABLE, all_kinds
from hubbub_client import Client, Registry

folder, midnight, *values = sys.argv[1:]
time.time = lambda: float(midnight) - 0.3
client = Client(Registry.parse(all_kinds(READABLE)), state_dir=folder, enabled=True)
time.time = lambda: float(midnight) + 1
for value in values:
    client.record("home", value)
deadline = time.monotonic() + 60
while client.status().metrics["home"].reports < 2 and time.monotonic() < deadline:
    time.sleep(0.05)
os.kill(os.getpid(), signal.SIGKILL)
