"""How far a share must stand out to be detected. The planner imports this, so it needs no numpy."""

import math
from statistics import NormalDist

from hubbub_client.prefixes import Prefixes

# The promise is 5%. Testing a little below it leaves room for p-values that are approximate.
LEVEL = 0.04
POWER = 0.8
POWER_SCORE = NormalDist().inv_cdf(POWER)


def detection_score(candidates: int, detected: float) -> float:
    """The standard errors above 0 at which a listed value is detected."""
    return -NormalDist().inv_cdf(LEVEL * min(1, max(1, detected) / max(1, candidates)))


def discovery_score(domain: Prefixes, characters: int) -> float:
    """The same for an unlisted string of random characters, with its error over all cohorts."""
    length = domain.lengths[characters - 1]
    return math.sqrt(2 * (length * math.log(domain.radix) + math.log(domain.max_length)))
