"""Everything that a file of answers says: the rate, by segment, and against its controls."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hubbub_aggregator.survey.designs import DIRECT, Design
from hubbub_aggregator.survey.estimation import Difference, Estimate, Sample, compare
from hubbub_aggregator.survey.respondents import Floats, LeftOut, Respondents
from hubbub_client import HubbubError

MAX_SEGMENTS = 5000
ALL_PAIRS_UP_TO = 6  # segments; with more, each is compared with the largest

# One pass fills a table of sums of weights, whose axes are the power of the weight (w),
# the segment (s), whether they passed the check (p), the direct answer (d) and the answer (a).
_NO, _YES, _MISSING = range(3)


class Comparison(NamedTuple):
    """Another estimate, and the main one minus it."""

    other: Estimate
    difference: Difference


@dataclass(frozen=True, slots=True)
class Analysis:
    """With a comprehension check, `overall` and `segments` are of those who passed it.

    A segment that has no answers has None for its estimate. Respondents with no segment are under
    the key None.
    """

    overall: Estimate
    left_out: LeftOut = field(default_factory=LeftOut)
    segments: dict[str | None, Estimate | None] = field(default_factory=dict)
    differences: dict[tuple[str, str], Difference] = field(default_factory=dict)
    failed_check: Comparison | None = None
    passed_or_failed: Estimate | None = None
    direct: Comparison | None = None


def analyze(
    design: Design, respondents: Respondents, *, confidence: float = 0.95, method: str = "exact"
) -> Analysis:
    def estimated(sums: Floats, of: Design = design) -> Estimate | None:
        sample = _sample(sums)
        return Estimate(of, sample, confidence, method) if sample else None

    table, left_out = _tabulate(respondents)
    by_check = np.einsum("wspda->pwa", table)
    overall, failed = estimated(by_check[1]), estimated(by_check[0])
    if overall is None:
        raise left_out.nothing_left()

    segments = _segments(respondents, np.einsum("wspda->pswa", table)[1], estimated)
    direct = None
    if respondents.direct is not None:
        # Those who were asked only outright had no coin, and so no check to fail.
        not_passed, pairs = np.einsum("wspda->pwda", table)
        pairs[..., _MISSING] += not_passed[..., _MISSING]
        if (outright := estimated(pairs.sum(2), DIRECT)) is None:
            raise HubbubError("nobody answered the direct question")
        correlation = _correlation(pairs, overall, outright)
        direct = Comparison(outright, compare(overall, outright, correlation))
    return Analysis(
        overall=overall,
        left_out=left_out,
        segments=segments,
        differences=_differences(segments),
        failed_check=Comparison(failed, compare(overall, failed)) if failed else None,
        passed_or_failed=estimated(by_check.sum(0)) if failed else None,
        direct=direct,
    )


def _tabulate(respondents: Respondents) -> tuple[Floats, LeftOut]:
    """Sums of the weights to the powers 0, 1 and 2, for each combination of the other axes."""
    segments, passed, direct = respondents.segments, respondents.passed, respondents.direct
    labels = 0 if segments is None else len(segments.labels)
    if labels > MAX_SEGMENTS:
        raise HubbubError(f"there are {labels:,} segments, and the limit is {MAX_SEGMENTS:,}")
    shape = (labels + 1, 2, 3, 3)
    cell = np.fmin(respondents.answers, _MISSING).astype(np.intp)
    cell += 3 * (_MISSING if direct is None else np.fmin(direct, _MISSING).astype(np.intp))
    cell += 9 * (1 if passed is None else passed)
    if segments is not None:
        cell += 18 * (segments.codes + 1)

    def sums(amounts: Floats | None) -> Floats:
        return np.bincount(cell, amounts, math.prod(shape)).reshape(shape).astype(np.float64)

    everyone = sums(respondents.counts)
    if (weights := respondents.relative_weights()) is None:
        table = np.stack([everyone] * 3)
    else:
        present = np.sign(weights) * (1 if respondents.counts is None else respondents.counts)
        table = np.stack([sums(present), sums(present * weights), sums(present * weights**2)])
    return table, LeftOut(
        missing=int(everyone[..., _MISSING].sum()),
        no_weight=int((everyone - table[0])[..., :_MISSING].sum()),
        failed_check=int(table[0, :, 0, :, :_MISSING].sum()),
    )


def _sample(sums: Floats) -> Sample | None:
    """From sums by power and answer. The variance is the linearised one of a weighted mean."""
    (no, yes), weights, squares = sums[:, :_MISSING].tolist()
    if not sum(squares):
        return None
    share = weights[_YES] / sum(weights)
    variance = (squares[_YES] * (1 - share) ** 2 + squares[_NO] * share**2) / sum(weights) ** 2
    # The lesser of Kish's effective size and Korn and Graubard's, which small samples overstate.
    effective = sum(weights) ** 2 / sum(squares)
    if variance:
        effective = min(effective, max(share * (1 - share) / variance, 1))
    return Sample(int(yes), int(yes + no), share, variance, effective)


def _segments(
    respondents: Respondents, sums: Floats, estimated: Callable[[Floats], Estimate | None]
) -> dict[str | None, Estimate | None]:
    if respondents.segments is None:
        return {}
    found: dict[str | None, Estimate | None] = {
        label: estimated(sums[place]) for place, label in enumerate(respondents.segments.labels, 1)
    }
    if unlabelled := estimated(sums[0]):
        found[None] = unlabelled
    return found


def _differences(segments: dict[str | None, Estimate | None]) -> dict[tuple[str, str], Difference]:
    known = {label: found for label, found in segments.items() if label is not None and found}
    if len(known) <= ALL_PAIRS_UP_TO:
        pairs = list(combinations(known, 2))
    else:
        largest = max(known, key=lambda label: known[label].sample.total)
        pairs = [(label, largest) for label in known if label != largest]
    return {(one, other): compare(known[one], known[other]) for one, other in pairs}


def _correlation(pairs: Floats, hidden: Estimate, outright: Estimate) -> float:
    """Of the two estimates, through the respondents who gave both answers."""
    spread = hidden.std_error * outright.std_error
    if not spread:
        return 0.0
    by_answer = (np.arange(2) - hidden.sample.yes_share) / pairs[1, :, :_MISSING].sum()
    by_direct = (np.arange(2) - outright.sample.yes_share) / pairs[1, :_MISSING].sum()
    covariance = by_direct @ pairs[2, :_MISSING, :_MISSING] @ by_answer / hidden.design.gap
    return float(covariance / spread)
