"""Weighted sums of the slots' shares, with their errors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator.tally import Tally
from hubbub_client import Scheme

Floats = NDArray[np.float64]
Weigh = Callable[[Floats, int], Floats]
"""Given an amount for each slot and a power, the sums of amount × weight ** power."""

TWO_SIDED = 1.959963984540054  # standard errors on each side of a 95% interval


class SlotSums:
    """Starts from the raw counts: shrunken shares each lean a little, and a sum adds that up.

    The rows' errors cannot simply be added either, as the shares are known to sum to one.
    """

    def __init__(self, scheme: Scheme, tally: Tally, shares: Floats) -> None:
        p, q = float(scheme.channel.p), float(scheme.channel.q)
        self.slots, self._one_hot, self._shares = scheme.bits, scheme.one_hot, shares
        self._p, self._gap, self._reports = p, q - p, tally.total
        self._readings = (tally.ones.sum(axis=0) / tally.total - p) / self._gap
        # What one client adds to the variance of each slot's count.
        self._noise = p * (1 - p) * (1 - shares) + q * (1 - q) * shares

    def estimate(self, weigh: Weigh) -> tuple[Floats, Floats]:
        """The unbiased estimates of some sums, and their standard errors."""
        p, gap = self._p, self._gap
        sums = weigh(self._readings, 1)
        if self._one_hot:
            ones = np.ones(self.slots)
            total, held, squares = weigh(ones, 1), weigh(self._shares, 1), weigh(self._shares, 2)
            variance = p * (weigh(ones, 2) - p * total**2 - 2 * gap * total * held)
            variance += gap * (1 - gap) * squares
        else:
            # The readings miss a total of one by pure noise, and each sum has its part in that.
            noise = weigh(self._noise, 1)
            part = noise / self._noise.sum()
            sums -= part * (self._readings.sum() - 1)
            variance = weigh(self._noise, 2) - part * noise
        return sums, np.sqrt(variance.clip(0) / self._reports) / gap
