"""Approximate message passing between cells and candidates (Rangan, 2011)."""

from dataclasses import dataclass

import numpy as np

from hubbub_aggregator.decoding.background import Background
from hubbub_aggregator.decoding.cells import Cells
from hubbub_aggregator.decoding.design import Matrix
from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.prior import Posterior, Shrinker
from hubbub_aggregator.decoding.total import listed_total

_ROUNDS = 100
_DAMP = 0.85


@dataclass(frozen=True, eq=False)
class Solution:
    evidence: Evidence
    posterior: Posterior
    skewness: Floats


def solve(cells: Cells, matrix: Matrix) -> Solution:
    background, shrinker = Background(matrix.hit_rates), Shrinker(listed_total)
    apart = 1 - matrix.hit_rates @ matrix.hit_rates / max(matrix.hit_rates.sum(), 1e-9)
    share, anchor = np.zeros(len(matrix)), np.zeros(len(matrix))
    load, blur, score = (np.zeros(len(cells.reading)) for _ in range(3))
    slope = cells.slope / cells.total / matrix.hashes
    sampling = (
        (1 - np.sum(cells.reports**2) / cells.reports.sum() / cells.total)
        / cells.total
        / matrix.hashes
    )
    step, last = 1.0, np.inf
    rest = 1.0
    for turn in range(_ROUNDS):
        whole = load + rest * matrix.hit_rates
        third = cells.third_moment(whole)
        verdict = background.weigh(
            cells.reading - load + blur * score, cells.variance(whole) + blur, third, turn > 1
        )
        rest = max(background.share, 0)
        score += step * (verdict.score - score)
        anchor += step * (share - anchor)
        precision = apart * matrix.gather(verdict.weight)
        reading = anchor + matrix.gather(score) / precision
        own = share.clip(0, 1)
        least = cells.floor / cells.total / matrix.hashes
        variance = verdict.inflation / precision
        null = np.maximum(variance - own * (slope + sampling * (1 - own)), least)
        evidence = Evidence(reading, null, slope)
        posterior = shrinker.shrink(evidence, 2)
        moves = (posterior.mean - share) ** 2 / variance
        change = moves.sum() / (1 + np.sum(posterior.variance / variance))
        if turn > 2 and background.settled and change < 1e-3 and moves.max() < 0.01:
            break
        step = (
            max(0.3, step * 0.8)
            if change > last and background.settled and turn > 3
            else min(step, _DAMP)
        )
        last = change
        share = posterior.mean
        load = matrix.spread(share)
        gain = posterior.variance / evidence.variance(own)
        blur += (step if turn else 1) * (matrix.spread(gain / precision) - blur)
    skewness = matrix.gather(third * verdict.weight**3) / (precision / apart) ** 1.5
    return Solution(evidence, shrinker.shrink(evidence), skewness)
