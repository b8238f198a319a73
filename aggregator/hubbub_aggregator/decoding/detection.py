"""Which values are present, at a stated false-discovery rate."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, ndtr

from hubbub_aggregator.decoding.evidence import Floats
from hubbub_aggregator.power import LEVEL, Scatter, detection_score


def detect(p_values: Floats) -> NDArray[np.bool_]:
    """The step-up procedure of Benjamini and Hochberg (1995), with each step taken one rank late.

    That keeps the false share of detections under the level when many periods are pooled, too.
    """
    ordered = np.sort(p_values[p_values <= LEVEL])
    passing = ordered[ordered <= LEVEL * np.arange(len(ordered)).clip(1) / len(p_values)]
    return p_values <= float(passing.max(initial=-1))


def upper_tail(score: Floats, skewness: float) -> Floats:
    """The chance of at least this many standard errors, in a Poisson count of this skewness."""
    mean = max(skewness, 1e-3) ** -2
    tail: Floats = ndtr(-score)
    small = tail < LEVEL  # the others decide nothing
    tail[small] = gammainc(mean + score[small] * np.sqrt(mean), mean)
    return tail


def smallest_detectable(scatter: Scatter, candidates: int, detected: int) -> float:
    """The share that is detected four times in five."""
    return min(1.0, scatter.share_to_pass(detection_score(candidates, detected)))
