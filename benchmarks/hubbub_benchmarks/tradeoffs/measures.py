"""How good one answer is, against the clients that were really drawn."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub_benchmarks.tradeoffs.answers import Answer
from hubbub_benchmarks.tradeoffs.crowds import Shares


class Measures(NamedTuple):
    squared_error: float  # summed over the candidates' shares
    largest_error: float
    top_recall: float
    detected: float  # values that some client holds
    false_discovery_rate: float  # of the detected, those that no client holds
    coverage: float
    coverage_detected: float  # NaN if nothing was detected


def measure(
    answer: Answer, truth: Shares, top: int, rng: np.random.Generator
) -> dict[str, Measures]:
    """The measures under each of the answer's clean-ups."""
    # Ties are broken at random, as the order of the candidates may give the truth away.
    contenders = rng.permutation(np.flatnonzero(_in_top(answer.ranking, top)))
    named = contenders[np.argsort(-answer.ranking[contenders], kind="stable")[:top]]
    recall = np.mean(_in_top(truth, top)[named] & (truth[named] > 0))
    covered = (answer.low <= truth) & (truth <= answer.high)
    detected, false = answer.detected.sum(), np.sum(answer.detected & (truth == 0))
    return {
        clean_up: Measures(
            squared_error=float(np.sum((shares - truth) ** 2)),
            largest_error=float(np.max(np.abs(shares - truth))),
            top_recall=float(recall),
            detected=float(detected - false),
            false_discovery_rate=float(false / max(detected, 1)),
            coverage=float(covered.mean()),
            coverage_detected=float(covered[answer.detected].mean()) if detected else math.nan,
        )
        for clean_up, shares in answer.shares.items()
    }


def _in_top(scores: Shares, top: int) -> NDArray[np.bool_]:
    """Among the highest, or tied with one that is."""
    found: NDArray[np.bool_] = scores >= np.partition(scores, -top)[-top]
    return found
