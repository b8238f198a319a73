"""What a mechanism says about one crowd, and the usual ways to clean up its raw estimates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from hubbub_aggregator.decoding.total import onto_simplex
from hubbub_benchmarks.tradeoffs.crowds import Shares

FALSE_DISCOVERY_RATE = 0.05


class Answer(NamedTuple):
    """`shares` has the estimates under each clean-up on offer; a sweep keeps the best one."""

    shares: Mapping[str, Shares]
    ranking: Shares  # larger for the values believed more common
    low: Shares
    high: Shares
    detected: NDArray[np.bool_]


def textbook_answer(raw: Shares, margin: Shares | float, p_values: Shares) -> Answer:
    """From unbiased estimates, their 95% margins, and one-sided tests of each value's absence."""
    detected = false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    low, high = (raw - margin).clip(0, 1), (raw + margin).clip(0, 1)
    return Answer(clean_ups(raw, p_values), raw, low, high, detected)


def clean_ups(raw: Shares, p_values: Shares) -> dict[str, Shares]:
    """Projection onto the shares that sum to one, and two cuts of what may be only noise.

    The strict cut lets an absent value through in one run of twenty; the loose, two in each run.
    """
    size = len(raw)
    return {
        "projection": onto_simplex(raw),
        "strict cut": raw.clip(0, 1) * (p_values < 0.05 / size),
        "loose cut": raw.clip(0, 1) * (p_values < 2 / size),
    }
