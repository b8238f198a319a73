"""A lower confidence bound on epsilon, from how often each value's reports point to each value.

If reports have epsilon ε, no event is more than e^ε times as likely under one value as under
another. So a floor on one chance and a ceiling on the other give a floor on ε.
"""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


def lower_bound(hits: NDArray[np.int32], most_hits: int, false_alarm_rate: float) -> float:
    """Passes the true epsilon with at most the given chance.

    `hits[sent, client, suspect]` counts the ones, from 0 to `most_hits`, at a suspect's true bits
    in the reports that an independent client made of the value `sent`. The events tried are "x's
    bits have at least t more ones than y's", for every ordered pair and every t.
    """
    values, clients, _ = hits.shape
    pairs = list(itertools.permutations(range(values), 2))
    margins = np.arange(1 - most_hits, most_hits + 1)
    rate = false_alarm_rate / (2 * len(pairs) * len(margins))

    def events(sent: int, x: int, y: int) -> NDArray[np.intp]:
        return clients - np.searchsorted(np.sort(hits[sent, :, x] - hits[sent, :, y]), margins)

    best = 1.0
    for x, y in pairs:
        floors = _floor(events(x, x, y), clients, rate)
        ceilings = 1 - _floor(clients - events(y, x, y), clients, rate)
        best = max(best, (floors / ceilings).max())
    return math.log(best)


def _floor(successes: ArrayLike, trials: int, rate: float) -> NDArray[np.float64]:
    """The exact (Clopper–Pearson) lower limit of a chance, wrong at no more than this rate."""
    seen = np.asarray(successes)
    return np.where(seen > 0, betaincinv(seen, trials - seen + 1, rate), 0.0)
