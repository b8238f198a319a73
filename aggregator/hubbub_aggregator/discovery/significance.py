"""Whether a string's evidence is more than a search through every possible string would find."""

import math

import numpy as np
from scipy.special import logsumexp

from hubbub_aggregator.discovery.tree import Floats, Paths, sums_to_the_end

FIRST_LEVEL = 0.005  # the chance of finding anything in pure noise is below this
LEVEL = 0.04  # false strings allowed for each one found
ENDING_LEVEL = 0.03  # false endings allowed for each real prefix


def margins(paths: Paths, evidence: Floats, costs: Floats, lead: int, found: int) -> Floats:
    """How far each string clears the bar, as a log ratio. `evidence` is that of its cells.

    A string can be false in two ways: all of it is chance, or a real prefix has a chance ending.
    So the whole, and each ending by itself, has a p-value. Each is divided by the chance that the
    spelling gave it beforehand. Those chances sum to one over all strings, which pays for every
    string that could have been tried, as in weighted Benjamini–Hochberg.
    """
    ratios = paths.from_each_depth(evidence, costs.shape[1])
    # A normal tail is smaller than the inverse of its likelihood ratio by about Mills's factor.
    surprises = ratios + np.log1p(np.sqrt(4 * math.pi * ratios.clip(0))) - sums_to_the_end(costs)
    depths = np.arange(costs.shape[1])
    is_ending = (depths > lead) & (depths <= paths.lengths[:, None])
    endings = -logsumexp(np.where(is_ending, -surprises, -np.inf), axis=1)
    whole = surprises[:, 0] + math.log(FIRST_LEVEL + LEVEL * found)
    least: Floats = np.minimum(whole, endings + math.log(ENDING_LEVEL))
    return least
