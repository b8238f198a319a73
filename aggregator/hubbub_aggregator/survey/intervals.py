"""Intervals for the hidden rate, from the share that said yes among `size` answers.

`size` need not be whole: for a weighted sample it is the effective number of answers.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.special on first use, which commands without statistics never reach
from numpy.typing import ArrayLike

from hubbub_aggregator.survey.designs import Design
from hubbub_client import HubbubError

NEGLIGIBLE_LOG_LIKELIHOOD = 25  # this far below the peak, the posterior has no mass that counts
POSTERIOR_POINTS = 8001


class Interval(NamedTuple):
    low: float
    high: float


def normal_quantile(confidence: float) -> float:
    """How many standard errors each way a two-sided interval reaches."""
    if not 0.5 <= confidence <= 0.999999:
        raise HubbubError(f"the confidence must be from 0.5 to 0.999999, got {confidence:g}")
    return NormalDist().inv_cdf((1 + confidence) / 2)


def confined(rate: float) -> float:
    return min(max(rate, 0.0), 1.0)


def unconfined(design: Design, share: float, size: float, confidence: float) -> Interval:
    """Clopper and Pearson's interval for the share of yeses, as rates that may leave [0, 1]."""
    yes, no, tail = share * size, (1 - share) * size, (1 - confidence) / 2
    fewest = scipy.special.betaincinv(yes, no + 1, tail) if yes else 0
    most = scipy.special.betaincinv(yes + 1, no, 1 - tail) if no else 1
    return Interval(*sorted((design.rate(float(fewest)), design.rate(float(most)))))


def exact(design: Design, share: float, size: float, confidence: float) -> Interval:
    """Covers at least `confidence` for every design, rate and size.

    A share that no rate explains is first moved to the nearest that one does. That only widens
    the interval, which would otherwise shrink to a point just when the data are most in doubt.
    """
    possible = design.yes_share(confined(design.rate(share)))
    low, high = unconfined(design, possible, size, confidence)
    return Interval(confined(low), confined(high))


def likelihood(design: Design, share: float, size: float, confidence: float) -> Interval:
    """The rates in [0, 1] that a likelihood-ratio test does not reject."""
    return _near_peak(design, share, size, drop=normal_quantile(confidence) ** 2 / 2)


def bayes(design: Design, share: float, size: float, confidence: float) -> Interval:
    """Equal tails of the posterior, from a uniform prior on the rate.

    Integrated on a grid, since the closed form underflows when the share is far out of range.
    """
    ends = _near_peak(design, share, size, drop=NEGLIGIBLE_LOG_LIKELIHOOD)
    edges = np.linspace(ends.low, ends.high, POSTERIOR_POINTS)
    shares = np.linspace(design.yes_share(ends.low), design.yes_share(ends.high), POSTERIOR_POINTS)
    log_density = _log_likelihood(share, size, (shares[1:] + shares[:-1]) / 2)
    mass = np.append(0, np.exp(log_density - log_density.max()).cumsum())
    tail = (1 - confidence) / 2
    return Interval(*np.interp([tail, 1 - tail], mass / mass[-1], edges).tolist())


def _near_peak(design: Design, share: float, size: float, drop: float) -> Interval:
    """The rates in [0, 1] whose log-likelihood is within `drop` of the best among them."""
    peak = confined(design.rate(share))
    floor = _log_likelihood(share, size, design.yes_share(peak)) - drop

    def is_near(rate: float) -> bool:
        return bool(_log_likelihood(share, size, design.yes_share(rate)) >= floor)

    return Interval(_last_true(is_near, peak, 0.0), _last_true(is_near, peak, 1.0))


def _log_likelihood(share: float, size: float, chance: ArrayLike) -> Any:
    """Of a chance of yes, relative to the chance that equals the share."""
    divergence = scipy.special.rel_entr
    return -size * (divergence(share, chance) + divergence(1 - share, np.subtract(1, chance)))


def _last_true(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Bisection; importing scipy.optimize would take longer than the rest of the command."""
    if holds(outside):
        return outside
    while abs(outside - inside) > 1e-15:
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside
