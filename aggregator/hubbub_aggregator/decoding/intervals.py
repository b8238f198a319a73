"""95% intervals that stay honest for the values picked out as detected."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.prior import Posterior

TWO_SIDED, ONE_SIDED = ndtri(0.975), ndtri(0.95)


def intervals(
    share: Floats,
    evidence: Evidence,
    posterior: Posterior,
    detected: NDArray[np.bool_],
    caution: float = 1,
) -> tuple[Floats, Floats]:
    """A posterior is not misled by selection. The undetected get a bound that needs no prior."""
    reach = TWO_SIDED * caution * np.sqrt(posterior.variance + posterior.doubt)
    low = np.where(detected & (posterior.absent < 0.025), share - reach, 0)
    bound = np.maximum(evidence.reading, 0)
    bound += ONE_SIDED * caution * np.sqrt(evidence.variance(bound))
    high = np.where(detected, share + reach, np.maximum(share + reach, bound))
    return low.clip(0, 1), high.clip(0, 1)
