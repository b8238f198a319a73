"""The counts that the strings found so far do not explain."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, gmres

from hubbub_aggregator.discovery.tree import Floats, Paths
from hubbub_aggregator.tally import Tally
from hubbub_client import Scheme

_DEVIATIONS_PER_MAD = 1.4826
_OUTLIER = 3  # in standard deviations
_RIVALS = 8  # a cell's ratio is capped as if this many strings stood out in its cohort


class Residual:
    """Arrays are [cohort, bit], in shares. The cells of an empty cohort have no precision."""

    def __init__(self, scheme: Scheme, tally: Tally, found: Paths) -> None:
        p, gap = float(scheme.channel.p), float(scheme.channel.gap)
        self._hashes, self._found = scheme.hashes, found
        self._reports = reports = np.zeros((scheme.cohorts, 1))
        reports[tally.cohorts, 0] = tally.reports
        observed = np.zeros((scheme.cohorts, scheme.bits))
        observed[tally.cohorts] = tally.ones
        observed = (observed / reports.clip(1) - p) / gap

        # Two hashes that meet set their bit once.
        self._sets = np.ones(found.cells.shape)
        for later in range(1, scheme.hashes):
            self._sets[..., later] = (
                found.cells[..., :later] != found.cells[..., later, None]
            ).all(2)
        self._shape = observed.shape
        self.weights = found.whole * self._sets * reports
        self.weights /= self.weights.sum(axis=(1, 2), keepdims=True)
        self.shares = self._fit(observed)
        fitted = self._cells_of(self.shares)

        left = max(0, 1 - self.shares.sum()) * scheme.hashes / scheme.bits
        ones = p + gap * (fitted + left).clip(0, 1)
        self._noise = (ones * (1 - ones)).clip(1 / (reports + 2) ** 2) / gap**2 / reports.clip(1)
        values = observed - fitted
        calm = self._without_outliers(values)
        self.values = values - calm.mean(axis=1, keepdims=True)
        self.precisions = (reports > 0) / self._variances(calm)

    @property
    def std_error(self) -> float:
        """Of a rare string's share, were it measured in every cohort."""
        return 1 / math.sqrt(self._hashes * self.precisions.mean(axis=1).sum())

    @property
    def largest(self) -> float:
        """About the largest share that is left."""
        return float(np.median(self.values[self._reports[:, 0] > 0].max(axis=1)))

    @property
    def share_errors(self) -> Floats:
        """The standard errors of `shares`. Collisions count in full here, outliers included."""
        variances = self._variances(self.values).take(self._found.cells)
        cells = np.count_nonzero(self.weights, axis=(1, 2)) / self._hashes * self._shape[1]
        crowding = (1 - len(self.shares) / cells).clip(0.1)
        errors: Floats = np.sqrt((self.weights**2 * variances).sum(axis=(1, 2)) / crowding)
        return errors

    def can_measure(self, paths: Paths) -> NDArray[np.bool_]:
        """Whether anyone is in the cohorts that report each of these strings whole."""
        seen: NDArray[np.bool_] = (paths.whole * self._reports).sum(axis=(1, 2)) > 0
        return seen

    def evidence(self, share: float) -> Floats:
        """For each cell, the log likelihood ratio that a string of this share falls in it.

        The ratios of a cohort average 1. A string that nobody holds falls in random cells, so the
        product of its ratios then averages 1 too, whatever the noise and the collisions are.
        """
        deviations = np.sqrt(self.precisions)
        expected, seen = share * deviations, self.values * deviations
        logs = expected * (np.minimum(seen, expected + _OUTLIER) - expected / 2)
        most = math.log(max(self._shape[1] / _RIVALS, 4))
        logs = logs.clip(-2 * most, most)
        normalized: Floats = logs - np.log(np.exp(logs).mean(axis=1, keepdims=True))
        return normalized

    def _fit(self, observed: Floats) -> Floats:
        """The shares that leave nothing over where each string is reported whole.

        Least squares on every cell would credit a string with all the others that begin like it.
        """

        def read(cells: Floats) -> Floats:
            centred = cells - cells.mean(axis=1, keepdims=True)
            readings: Floats = (centred.take(self._found.cells) * self.weights).sum(axis=(1, 2))
            return readings

        count = len(self.weights)
        if not count:
            return np.zeros(0)
        system = LinearOperator((count, count), lambda x: read(self._cells_of(x)), dtype=float)
        shares: Floats = gmres(system, read(observed), rtol=1e-6, restart=30, maxiter=1)[0]
        return shares

    def _cells_of(self, shares: Floats) -> Floats:
        amounts = (shares[:, None, None] * self._sets).ravel()
        sums = np.bincount(self._found.cells.ravel(), amounts, math.prod(self._shape))
        return sums.reshape(self._shape).astype(float)

    def _without_outliers(self, values: Floats) -> Floats:
        middle = np.median(values, axis=1, keepdims=True)
        spread = _DEVIATIONS_PER_MAD * np.median(abs(values - middle), axis=1, keepdims=True)
        reach = _OUTLIER * np.maximum(spread, np.sqrt(self._noise.min(axis=1, keepdims=True)))
        calm: Floats = values.clip(middle - reach, middle + reach)
        return calm

    def _variances(self, values: Floats) -> Floats:
        """The known noise, plus what collisions with other strings add to it in each cohort."""
        collisions = values.var(axis=1, keepdims=True) - self._noise.mean(axis=1, keepdims=True)
        variances: Floats = self._noise + collisions.clip(0)
        return variances
