"""What is known of the sum of the listed shares."""

import numpy as np
from scipy.special import log_ndtr


def listed_total(mean: float, variance: float) -> float:
    """The sum is at most 1, and as likely as not is 1: often nearly every value is on the list."""
    deviation = np.sqrt(variance)
    room = (1 - mean) / deviation
    log_density = -(room**2) / 2 - np.log(2 * np.pi) / 2
    ratio = np.exp(min(log_density - log_ndtr(room), np.log(abs(room) + 1)))
    below = min(1, mean - deviation * ratio)
    complete = ratio / (ratio + deviation)
    return float(complete + (1 - complete) * max(below, min(mean, 0.5)))
