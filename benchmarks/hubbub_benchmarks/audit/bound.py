"""A lower confidence bound on epsilon, from how often each value's reports point to each value.

If reports have epsilon ε, no event is more than e^ε times as likely under one value as under
another. So a floor on one chance and a ceiling on the other give a floor on ε.
"""

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

Leads = NDArray[np.int64]
"""[sent, x, y, lead]: the clients whose reports of `sent` had so many more ones at x's true bits
than at y's. The last axis runs from the greatest possible lead down to its negative."""


def count_leads(hits: NDArray[np.int32], most_hits: int) -> Leads:
    """`hits[client, sent, suspect]` counts the ones, up to `most_hits`, at the suspect's bits."""
    values = hits.shape[1]
    leads = np.zeros((values, values, values, 2 * most_hits + 1), np.int64)
    for sent, x, y in np.ndindex(leads.shape[:3]):
        places = most_hits - hits[:, sent, x] + hits[:, sent, y]
        leads[sent, x, y] = np.bincount(places, minlength=leads.shape[3])
    return leads


def lower_bound(leads: Leads, false_alarm_rate: float) -> float:
    """Passes the true epsilon with at most the given chance, if clients are independent.

    The events tried are "x leads y by at least t", for every ordered pair and every t. The rate
    is split among all of them, so picking the best afterwards is sound.
    """
    at_least = leads.cumsum(axis=3)
    clients, events = int(at_least[0, 0, 0, -1]), at_least[..., :-1]
    pairs = list(itertools.permutations(range(len(leads)), 2))
    rate = false_alarm_rate / (2 * len(pairs) * events.shape[3])
    best = 1.0
    for x, y in pairs:
        floors = _floor(events[x, x, y], clients, rate)
        ceilings = 1 - _floor(clients - events[y, x, y], clients, rate)
        best = max(best, (floors / ceilings).max())
    return math.log(best)


def reach(clients: int, values: int, most_hits: int, false_alarm_rate: float) -> float:
    """The bound that reports with no noise at all would give."""
    noiseless = most_hits * np.eye(values, dtype=np.int32)[None]
    return lower_bound(clients * count_leads(noiseless, most_hits), false_alarm_rate)


def _floor(successes: NDArray[np.int64], trials: int, rate: float) -> NDArray[np.float64]:
    """The exact (Clopper–Pearson) lower limit of a chance, wrong at no more than this rate."""
    return np.where(successes > 0, betaincinv(successes, trials - successes + 1, rate), 0.0)
