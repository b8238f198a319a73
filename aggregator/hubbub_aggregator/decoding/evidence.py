"""What the counts say about each share by itself, before any shrinkage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Unbiased readings of shares, with errors that are nearly independent and normal."""

    reading: Floats
    null_variance: Floats  # of a reading whose share is 0
    slope: float  # the variance that each unit of share adds
    skewness: float = 0.0  # of a reading whose share is 0

    def variance(self, share: Floats) -> Floats:
        return np.maximum(self.null_variance + self.slope * share, self.null_variance / 1000)
