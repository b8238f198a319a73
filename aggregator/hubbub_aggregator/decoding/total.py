"""What is known of the sum of the listed shares."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import erfcx

from hubbub_aggregator.decoding.evidence import Floats


def onto_simplex(point: Floats, variance: Floats | float = 1.0) -> Floats:
    """The nearest shares that are not negative and sum to one. Less certain entries move more."""
    give = np.broadcast_to(variance, point.shape)
    order = np.argsort(-point / give)
    shifts = (np.cumsum(point[order]) - 1) / np.cumsum(give[order])
    nearest: Floats = np.maximum(point - shifts.max() * give, 0)
    nearest /= nearest.sum()  # against rounding
    return nearest


@dataclass(frozen=True)
class Ceiling:
    """A level that a sum cannot pass, and the prior odds that the sum is right at it."""

    level: float
    variance: float = 0.0  # of the level
    odds: float = 0.0

    @classmethod
    def of_recorded(cls, reading: float, variance: float) -> Self:
        """The share of clients that recorded a value, which is often all of them."""
        level, reached = cls(1.0, odds=1.0)._update(reading, variance)
        variance = min(variance, 1 / 12)
        return cls(max(level, math.sqrt(variance) / 2), (1 - reached) * variance)

    def given(self, unlisted: float) -> Self:
        """Lower, if so much is seen to be unlisted. If nothing is, the list may well be whole."""
        if unlisted < 0.01:
            return replace(self, odds=1.0)
        return type(self)(
            max(self.level - unlisted, self.level / 10), self.variance + (unlisted / 10) ** 2
        )

    def expect(self, reading: float, variance: float) -> float:
        """The posterior mean of a sum with this reading."""
        return self._update(reading, variance)[0]

    def _update(self, reading: float, variance: float) -> tuple[float, float]:
        """That mean, and the chance that the sum is at the ceiling."""
        deviation = math.sqrt(variance + self.variance)
        room = self.level - reading
        hazard = math.sqrt(2 / math.pi) / float(erfcx(-room / deviation / math.sqrt(2)))
        reached = self.odds * hazard / (self.odds * hazard + min(deviation, 0.4))
        room_if_below = min(room + deviation * hazard, max(room, self.level / 2))
        moved = room - (1 - reached) * room_if_below
        return reading + moved * variance / deviation**2, reached
