"""The rounds that take cells apart into a reading for each candidate."""

from dataclasses import dataclass

import numpy as np

from hubbub_aggregator.decoding.background import Background
from hubbub_aggregator.decoding.cells import Cells
from hubbub_aggregator.decoding.design import Matrix
from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.messages import Messages, Paired, Pooled
from hubbub_aggregator.decoding.prior import Posterior, Shrinker
from hubbub_aggregator.decoding.total import Ceiling

_ROUNDS = 100
_STEP, _LEAST_STEP = 0.95, 0.3
_CELLS_TO_POOL = 24  # that a candidate needs, for pooled messages to be right
_CELLS_TO_DISCOUNT = 2.5  # with fewer, a candidate's own cells could pass for outliers


@dataclass(frozen=True, eq=False)
class Solution:
    evidence: Evidence
    posterior: Posterior
    skewness: float  # of an absent candidate's reading


def solve(cells: Cells, matrix: Matrix) -> Solution:
    cells_each = cells.effective_cohorts * matrix.hashes
    messages: Messages = Pooled(matrix) if cells_each > _CELLS_TO_POOL else Paired(matrix)
    background, shrinker = Background(matrix.hit_rates, len(cells.cohorts)), Shrinker()
    ceiling, share = _ceiling(cells, matrix), np.zeros(len(matrix))
    step, last_change, unlisted = 1.0, np.inf, 1.0
    for turn in range(_ROUNDS):
        load = np.maximum(messages.expected, 0) + unlisted * matrix.hit_rates
        third = cells.third_moment(load)
        verdict = background.weigh(
            cells.reading - messages.expected,
            cells.variance(load) + messages.blur,
            third if turn > 1 and cells_each > _CELLS_TO_DISCOUNT else None,
        )
        unlisted = max(0, cells.average(background.levels))
        reading, precision = messages.to_candidates(verdict, step)
        variance = verdict.inflation / precision
        evidence = _evidence(cells, matrix, reading, variance, share)
        posterior = shrinker.shrink(evidence, ceiling.expect, steps=2 if turn > 1 else 10)

        moves = (posterior.mean - share) ** 2 / variance
        change = moves.sum() / (1 + np.sum(posterior.variance / variance))
        if turn > 2 and background.settled:
            if change < 1e-3 and moves.max() < 0.01:
                break
            if change > last_change:
                step = max(_LEAST_STEP, step * 0.8)
        share, last_change = posterior.mean, change
        messages.to_cells(share, posterior.variance / evidence.variance(share), step)
        step = min(step, _STEP)
    score, rates = verdict.score, matrix.hit_rates + 1e-9
    skewness = float(np.sum(score**3 @ rates) / (np.sum(score**2 @ rates) ** 1.5 + 1e-300))
    total = ceiling.given(background.unlisted).expect
    return Solution(evidence, shrinker.shrink(evidence, total), skewness)


def _evidence(
    cells: Cells, matrix: Matrix, reading: Floats, variance: Floats, share: Floats
) -> Evidence:
    """Take a candidate's own part out of its variance.

    How its clients fell among the cohorts disturbs its neighbours, but cancels for itself.
    """
    share, looks = share.clip(0, 1), cells.total * matrix.hashes
    sampling = (1 - share) * (1 - 1 / cells.effective_cohorts)
    null = np.maximum(variance - share * (cells.slope + sampling) / looks, cells.floor / looks)
    return Evidence(reading, null, cells.slope / looks)


def _ceiling(cells: Cells, matrix: Matrix) -> Ceiling:
    """Every recorded value sets about as many bits, so the bits set tell how many there are."""
    rates = matrix.hit_rates
    bits_each = rates.sum() or 1
    recorded = cells.average(cells.reading.sum(axis=1, keepdims=True)) / bits_each
    variance = (cells.floor * len(rates) + cells.slope * bits_each) / cells.total / bits_each**2
    # With several hashes, a heavy value's may collide more or less often than is usual.
    variance += max(0, matrix.hashes - bits_each) / bits_each**2 / cells.effective_cohorts
    return Ceiling.of_recorded(recorded, variance)
