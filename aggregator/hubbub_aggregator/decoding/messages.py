"""How cells and candidates tell each other what they know, without hearing their own echo."""

from typing import Protocol

import numpy as np

from hubbub_aggregator.decoding.background import Verdict
from hubbub_aggregator.decoding.design import Matrix
from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.prior import Shrinker


class Messages(Protocol):
    """`step` is how far to move from the old messages to the new: below 1, it damps swings."""

    expected: Floats  # each cell's load, as it would be fitted had the cell itself not been seen
    blur: Floats  # the variance of that

    def to_candidates(self, verdict: Verdict, step: float) -> tuple[Floats, Floats]:
        """Each candidate's reading, and its variance."""

    def to_cells(self, share: Floats, gain: Floats, step: float) -> None:
        """Take in each candidate's estimate, and how fast that moves with its reading."""


class Pooled:
    """One message a cell and one a candidate: approximate message passing (Rangan, 2011).

    Right when a candidate has many cells, so that no one of them sways it much.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._share = self._anchor = self._precision = np.zeros(len(matrix))
        self.expected = self.blur = self._miss = self._score = np.zeros(matrix.shape)

    def to_candidates(self, verdict: Verdict, step: float) -> tuple[Floats, Floats]:
        # Damp the misses, not the scores: a cell's weight can fall a hundredfold in a round.
        self._miss = _toward(self._miss, verdict.score / verdict.weight, step)
        self._score = self._miss * verdict.weight
        self._anchor = _toward(self._anchor, self._share, step)
        weight = verdict.weight * verdict.contrast
        self._precision = precision = self._matrix.gather(weight)
        reading = self._anchor + self._matrix.gather(self._score) / precision
        return reading, self._matrix.gather(weight * verdict.real) / precision**2

    def to_cells(self, share: Floats, gain: Floats, step: float) -> None:
        self._share = share
        self.blur = self._matrix.spread(gain / self._precision)
        self.expected = self._matrix.spread(share) - self.blur * self._score


class Paired:
    """A message for each candidate and cell that meet: Gaussian belief propagation.

    Several times the work, but right for a candidate with a handful of cells.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._cell = matrix.rows.indices.astype(np.intp)
        self._row = np.repeat(np.arange(len(matrix)), np.diff(matrix.rows.indptr))
        self._mean = self._variance = self._said = self._sureness = np.zeros(len(self._cell))
        self._precision = np.zeros(len(matrix))
        self.expected = self.blur = np.zeros(matrix.shape)

    def to_candidates(self, verdict: Verdict, step: float) -> tuple[Floats, Floats]:
        variance = 1 / (verdict.weight * verdict.contrast)
        self._said = self._mean + (verdict.score * variance).take(self._cell)
        self._sureness = 1 / (variance.take(self._cell) - self._variance)
        self._precision = precision = self._by_row(self._sureness)
        padding = (variance * (1 - verdict.real)).take(self._cell)
        real = self._by_row(self._sureness * (1 - self._sureness * padding))
        return self._by_row(self._sureness * self._said) / precision, real / precision**2

    def to_cells(self, share: Floats, gain: Floats, step: float) -> None:
        mean, variance = self._without_each_cell(share, gain)
        self._mean = _toward(self._mean, mean, step)
        self._variance = _toward(self._variance, variance, step)
        self.expected, self.blur = self._by_cell(self._mean), self._by_cell(self._variance)

    def _without_each_cell(self, share: Floats, gain: Floats) -> tuple[Floats, Floats]:
        """For each pair, the share's mean and variance given only the candidate's other cells."""
        sureness = self._precision / gain.clip(1e-9, 0.99)
        variance = 1 / (sureness[self._row] - self._sureness)
        mean = share[self._row]
        return mean + (mean - self._said) * variance * self._sureness, variance

    def _by_cell(self, by_pair: Floats) -> Floats:
        sums = np.bincount(self._cell, by_pair, self.blur.size)
        return np.asarray(sums, np.float64).reshape(self.blur.shape)

    def _by_row(self, by_pair: Floats) -> Floats:
        return np.asarray(np.bincount(self._row, by_pair), np.float64)


class Reshrunk(Paired):
    """Shrinks anew without each cell: one of two sways a share too far to extrapolate back."""

    def __init__(self, matrix: Matrix, shrinker: Shrinker) -> None:
        super().__init__(matrix)
        self._shrinker = shrinker

    def _without_each_cell(self, share: Floats, gain: Floats) -> tuple[Floats, Floats]:
        precision = np.maximum(self._precision[self._row] - self._sureness, 1)
        said = self._sureness * self._said
        reading = (self._by_row(said)[self._row] - said) / precision
        return self._shrinker.apply(Evidence(reading, 1 / precision, slope=0))


def _toward(old: Floats, new: Floats, step: float) -> Floats:
    return old + step * (new - old)
