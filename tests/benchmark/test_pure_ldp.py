"""Our versions of pure-ldp's mechanisms match its error. `pytest -s` prints each ratio.

Each comparison fails by chance at a rate of about 1e-9, which allows a gap of about 8%. Set
PEER_RUNS for a closer look.
"""

import os
import random

import numpy as np
import pytest
from scipy.stats import norm

from hubbub_benchmarks.tradeoffs import rivals
from hubbub_benchmarks.tradeoffs.crowds import Crowd

oracles = pytest.importorskip("pure_ldp.frequency_oracles", reason="needs the peers extra")

SIZE, CLIENTS, RUNS = 80, 60, int(os.environ.get("PEER_RUNS", 150))
ROWS, WIDTH = 8, 64
HELD = np.bincount(np.arange(CLIENTS) ** 2 // 200, minlength=SIZE)
CROWD = Crowd("test", list(map(str, range(SIZE))), HELD.astype(float), "category")


class SketchServer(oracles.CMSServer):
    # It sizes an array that it never uses by None, which recent numpy refuses.
    d = property(lambda self: 0, lambda self, size: None)


def peer(name, epsilon, run):
    """A client, a server, and the values that they take."""
    if name == "cms":  # its hash functions are fixed, so each run takes other texts
        server = SketchServer(epsilon, ROWS, WIDTH)
        client = oracles.CMSClient(epsilon, server.get_hash_funcs(), WIDTH)
        return client, server, [f"{run} {index}" for index in range(SIZE)]
    client, server, options = {
        "krr": (oracles.DEClient, oracles.DEServer, {}),
        "oue": (oracles.UEClient, oracles.UEServer, {"use_oue": True}),
        "olh": (oracles.LHClient, oracles.LHServer, {"use_olh": True}),
    }[name]
    return client(epsilon, SIZE, **options), server(epsilon, SIZE, **options), range(1, SIZE + 1)


def peer_estimates(name, epsilon, run):
    client, server, values = peer(name, epsilon, run)
    for value, count in zip(values, HELD, strict=True):
        server.aggregate_all(client.privatise(value) for _ in range(count))
    return server.estimate_all(values, suppress_warnings=True) / CLIENTS


@pytest.mark.parametrize("epsilon", [1, 3])
@pytest.mark.parametrize("name", ["krr", "oue", "olh", "cms"])
def test_squared_error_matches(name, epsilon):
    random.seed(0)
    np.random.seed(0)
    rng, setting = np.random.default_rng(0), (CROWD, epsilon, 2 * epsilon)
    mechanism = {
        "krr": rivals.KaryResponse(*setting),
        "oue": rivals.UnaryEncoding(*setting),
        "olh": rivals.LocalHashing(*setting),
        "cms": rivals.CountMeanSketch(*setting, rows=ROWS, width=WIDTH),
    }[name]
    sampled = [mechanism.estimate(mechanism.support(HELD, rng), CLIENTS) for _ in range(10 * RUNS)]
    made = [peer_estimates(name, epsilon, run) for run in range(RUNS)]
    ours, theirs = (
        ((np.array(each) - HELD / CLIENTS) ** 2).sum(axis=1) for each in (sampled, made)
    )
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs)) / theirs.mean()
    ratio = ours.mean() / theirs.mean()
    print(f"\n{mechanism.title}, epsilon {epsilon}: {ratio:.3f} ± {error:.3f} times pure-ldp's")
    assert abs(ratio - 1) < norm.isf(1e-9 / 2) * error
