"""Empirical Bayes: learn how shares are distributed from their readings, and shrink by that.

The prior is a spike at zero and a row of narrow bumps, evenly spaced in log(share). The bumps'
log-weights are kept smooth, so that with little evidence they fall on a line, which is a power law.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.total import onto_simplex

Total = Callable[[float, float], float]
"""The expected sum of the shares, given the mean and variance that their readings put on it."""

_BUMPS = 40
_WIDTH = 0.6  # of a bump, in spacings
_BIN = 0.1  # standard errors, within which readings share their arithmetic
_ROUGHNESS = 1.0  # the variance that the log-weights' slope gains over a unit of log(share)
_DEGREES = 3.0  # of freedom of each bend's Student prior, whose tails let a real peak through
_IMAGINED = np.append(0.5, np.full(_BUMPS, 0.5 / _BUMPS))  # one more value, absent as likely as not
_SECOND_DIFFERENCES = np.diff(np.eye(_BUMPS + 1)[1:], 2, axis=0)


@dataclass(frozen=True, eq=False)
class Posterior:
    mean: Floats
    variance: Floats
    doubt: Floats  # the variance of `mean` that comes from not knowing the prior
    absent: Floats  # the chance of a share too small to tell from 0

    def summing_to_one(self) -> Floats:
        return onto_simplex(self.mean, self.variance + self.variance.max() * 1e-9 + 1e-300)


class Shrinker:
    """Keeps its prior between calls, so that slightly changed evidence costs few steps."""

    def __init__(self) -> None:
        self._grid: Floats | None = None  # log(share) at each bump
        self._log_weights = np.zeros(_BUMPS + 1)  # the spike's comes first
        self._bend_variance = np.zeros(_BUMPS - 2)
        self._bumps = np.zeros(0), np.zeros(0)  # centres and widths
        self._tilt = 0.0  # the Lagrange multiplier that holds the shares to their total

    def shrink(self, evidence: Evidence, total: Total, steps: int = 40) -> Posterior:
        bins = _Bins(evidence)
        centres, widths, spacing = self._place_bumps(bins)
        self._bumps = centres, widths
        table = _Table(bins, centres, widths, self._tilt)
        mean = table.moments(self._log_weights)[1]
        for _ in range(steps):
            covariance = self._improve(table, bins.sizes, spacing, total)
            table = _Table(bins, centres, widths, self._tilt)
            before, (chances, mean, variance) = mean, table.moments(self._log_weights)
            if np.max((mean - before) ** 2 / bins.variance) < 1e-5:
                break
        # Judge each reading by the prior that the others give, lest a fluke vouch for itself.
        sway = (chances - np.exp(self._log_weights)) @ covariance
        chances, mean, variance = table.moments(self._log_weights - sway.clip(-5, 5))
        pull = chances * (table.means - mean[:, None])
        doubt = np.sum(pull @ covariance * pull, axis=1)
        return Posterior(*bins.unpool(mean, variance), doubt[bins.index], chances[bins.index, 0])

    def apply(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Each share's mean and variance under the prior last learnt."""
        bins = _Bins(evidence)
        _, mean, variance = _Table(bins, *self._bumps, self._tilt).moments(self._log_weights)
        return bins.unpool(mean, variance)

    def _place_bumps(self, bins: "_Bins") -> tuple[Floats, Floats, float]:
        """Span the readings, and carry the weights over from the last span."""
        count = bins.sizes.sum()
        error = np.exp(bins.sizes @ np.log(bins.evidence.null_variance) / count / 2)
        top = np.clip(bins.evidence.reading.max() + error, min(4 * error, 1), 1)
        bottom = min(np.clip(0.5 / count, error / 16, error / 4), top / 50)
        grid = np.linspace(np.log(bottom), np.log(top), _BUMPS)
        spacing = grid[1] - grid[0]
        if self._grid is None:
            power_law = np.exp(grid[0] - grid)
            weights = np.append(1, power_law / power_law.sum())
            self._log_weights = np.log(weights / 2)
        else:
            self._log_weights[1:] = np.interp(grid, self._grid, self._log_weights[1:])
            self._log_weights -= np.logaddexp.reduce(self._log_weights)
        self._grid = grid
        centres = np.append(0, np.exp(grid))
        return centres, _WIDTH * spacing * centres, spacing

    def _improve(self, table: "_Table", sizes: Floats, spacing: float, total: Total) -> Floats:
        """One Newton step for the weights and the tilt. Returns the log-weights' covariance."""
        start, count = self._log_weights, sizes.sum() + _IMAGINED.sum()
        chances, mean, variance = table.moments(start)
        bends = _SECOND_DIFFERENCES @ start
        usual = _ROUGHNESS * spacing**3
        stiffness = (_DEGREES + 1) / (_DEGREES * usual + bends**2 + self._bend_variance)
        penalty = _SECOND_DIFFERENCES.T * stiffness @ _SECOND_DIFFERENCES

        members, expected = sizes @ chances, count * np.exp(start)
        gradient = members + _IMAGINED - expected - penalty @ start
        curvature = chances.T * sizes @ chances + penalty
        curvature[np.diag_indices(_BUMPS + 1)] += np.maximum(expected - members, _IMAGINED)
        covariance = np.asarray(np.linalg.inv(curvature), np.float64)
        self._bend_variance = np.sum(_SECOND_DIFFERENCES @ covariance * _SECOND_DIFFERENCES, axis=1)

        pull = sizes @ (chances * (table.means - mean[:, None]))  # of each weight on the total
        response = covariance @ pull
        spread = sizes @ variance + pull @ response
        free = sizes @ mean + response @ gradient + self._tilt * spread
        turn = (free - total(free, spread)) / spread - self._tilt
        step = covariance @ gradient - response * turn

        def merit(log_weights: Floats) -> float:
            weights = np.exp(log_weights)
            fit = sizes @ np.log(table.likelihood @ weights) - count * weights.sum()
            linear = (_IMAGINED - turn * pull) @ log_weights
            return float(fit + linear - log_weights @ penalty @ log_weights / 2)

        least, size = merit(start), min(1, 4 / max(step.max(), 1))
        while size > 1e-3 and merit(start + size * step) < least:
            size /= 2
        self._log_weights = start + size * step
        self._tilt += size * turn
        return covariance


class _Bins:
    """Nearly equal readings, pooled, so that a long list costs no more than a short one."""

    def __init__(self, evidence: Evidence) -> None:
        score = evidence.reading / np.sqrt(evidence.null_variance)
        place = np.rint(np.arcsinh(score / 8) * (8 / _BIN)) * 4096
        place += np.rint(np.log(evidence.null_variance) * (2 / _BIN))
        _, self.index, sizes = np.unique(place, return_inverse=True, return_counts=True)
        self.sizes = sizes.astype(np.float64)
        reading = np.bincount(self.index, evidence.reading) / sizes
        null_variance = np.bincount(self.index, evidence.null_variance) / sizes
        self.evidence = replace(evidence, reading=reading, null_variance=null_variance)
        self.variance = self.evidence.variance(reading.clip(0, 1))
        self._offset = evidence.reading - reading[self.index]

    def unpool(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Each reading's own mean and variance, from its bin's."""
        at, gain = self.index, variance / self.variance
        return (mean[at] + gain[at] * self._offset).clip(0, 1), variance[at]


class _Table:
    """For each bin and bump: the likelihood, and the share's mean and variance given both."""

    def __init__(self, bins: _Bins, centres: Floats, widths: Floats, tilt: float) -> None:
        evidence = bins.evidence
        reading, variance = evidence.reading[:, None], evidence.variance(centres[:, None]).T
        # Noise is skewed like a Poisson count. A normal curve of variance `noise` is as high there.
        # Only the part of a miss that the bump's width does not explain is noise.
        third = evidence.skewness * evidence.null_variance[:, None] ** 1.5
        third = third + max(0, evidence.slope) ** 2 * centres
        rise = np.maximum(third * (reading - centres) / variance / (variance + widths**2), -0.9)
        rise[np.abs(rise) < 1e-4] = 1e-4
        noise = variance * rise**2 / 2 / ((1 + rise) * np.log1p(rise) - rise)
        miss = reading - tilt * bins.variance[:, None] - centres
        whole = noise + widths**2
        exponent = miss**2 / whole
        exponent = np.minimum(exponent - exponent.min(axis=1, keepdims=True), 400)
        self.likelihood = np.exp(exponent / -2) * np.sqrt(noise / whole)
        gain = widths**2 / whole
        self.means = centres + gain * miss
        self.variances = gain * noise

    def moments(self, log_weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each bin's chances of each bump, and its share's mean and variance."""
        chances = self.likelihood * np.exp(log_weights)
        chances /= chances.sum(axis=1, keepdims=True)
        mean = np.einsum("ij,ij->i", chances, self.means)
        scatter = (self.means - mean[:, None]) ** 2 + self.variances
        return chances, mean, np.einsum("ij,ij->i", chances, scatter)
