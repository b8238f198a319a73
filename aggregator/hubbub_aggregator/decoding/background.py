"""What values that are not on the list add to the cells.

Many light ones add a level and some scatter. A heavy one makes an outlier of one cell a hash in
each cohort. All three are learnt from the residuals.
"""

from dataclasses import dataclass

import numpy as np

from hubbub_aggregator.decoding.evidence import Floats

_OFFSETS = np.append(0, 3 * 1.5 ** np.arange(24))  # of outliers, in deviations; first, no outlier
_VARIANCES = 1 + (0.25 * _OFFSETS) ** 2
_FASTEST_FALL = 4
_STEP = 0.02


@dataclass(frozen=True, eq=False)
class Verdict:
    """Each cell's log-likelihood, as a function of its load: slope and curvature."""

    score: Floats
    weight: Floats
    inflation: float  # how much more the scores vary than their weights say


class Background:
    def __init__(self, hit_rates: Floats) -> None:
        self._hit_rates = hit_rates
        self.share = 0.0
        self._scatter = 0.0
        self._typical = 0.0
        self._mix = np.append(1, np.zeros(len(_OFFSETS) - 1))
        self.settled = False

    def weigh(self, residual: Floats, variance: Floats, third: Floats, robust: bool) -> Verdict:
        """Update the background for these residuals, whose known variance and skew are given."""
        rates = self._hit_rates
        if not rates.any():
            self.settled = True
            return Verdict(residual / variance, 1 / variance, 1)
        known = float(np.mean(variance))
        if not self._typical:
            self.share = float(residual @ rates / (rates @ rates))
            self._typical = max(known, np.mean((residual - self.share * rates) ** 2))
        # If the scatter fell at once, values not yet fitted would be taken for outliers.
        least = max(0, self._typical / _FASTEST_FALL - known)
        self._scatter = (
            max(self._scatter, least) if self._scatter else max(0, self._typical - known)
        )
        for _ in range(2):
            precision = 1 / (variance + self._scatter)
            miss = residual - self.share * rates
            kept, weight, slope = self._discount(miss, precision, third, robust)
            score, weight = miss * kept * precision, weight * precision
            shift = score @ rates / (weight @ rates**2)
            self.share += shift
            score -= shift * rates * weight
            excess = np.sum(score**2 - slope * precision) / (weight @ weight)
            self._scatter = max(least, self._scatter + excess)
        self._typical = known + self._scatter
        self.settled = least == 0 or self._scatter > least
        cells = len(score)
        inflation = (score @ score / weight.sum() * cells + 50) / (cells + 49)
        return Verdict(score, weight, float(inflation))

    def _discount(
        self, miss: Floats, precision: Floats, third: Floats, robust: bool
    ) -> tuple[Floats, Floats, Floats]:
        """The part of each residual that is not put down to an outlier, and each cell's weight."""
        if not robust:
            whole = np.ones(len(miss))
            return whole, whole, whole
        # Bernstein's bound keeps a rare 1 in a nearly empty cell from looking like an outlier.
        rise = np.maximum(miss, 0)
        size = rise * np.sqrt(precision / (1 + np.maximum(third, 0) * precision**2 * rise / 3))
        place = (np.arcsinh(size) / _STEP).astype(np.intp)
        counts = np.bincount(place)
        size = np.sinh((np.arange(len(counts)) + 0.5) * _STEP)
        pulls = (size[:, None] - _OFFSETS) / _VARIANCES
        exponent = pulls**2 * _VARIANCES
        likelihood = np.exp(-np.minimum(exponent, 400) / 2) / np.sqrt(_VARIANCES)
        likelihood[0, 1:] = 0
        mix = self._mix + 1e-3
        for _ in range(10):
            members = mix * (counts / (likelihood @ mix) @ likelihood)
            members[1:] -= 1
            mix = np.maximum(members, 1e-6) / len(miss)
        self._mix = mix
        chances = likelihood * mix
        chances /= chances.sum(axis=1, keepdims=True)
        pull = np.sum(chances * pulls, axis=1)
        weight = chances @ (1 / _VARIANCES)
        slope = weight + pull**2 - np.sum(chances * pulls**2, axis=1)
        weight *= max(0.5, counts @ slope / (counts @ weight))
        return (pull / size)[place], weight[place], slope[place]
