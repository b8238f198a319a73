"""Decoding the kinds whose values each have a slot."""

import numpy as np
from scipy.special import betainc

from hubbub_aggregator.decoding.cells import Cells
from hubbub_aggregator.decoding.detection import detect, smallest_detectable
from hubbub_aggregator.decoding.evidence import Evidence, Floats
from hubbub_aggregator.decoding.intervals import intervals
from hubbub_aggregator.decoding.prior import Shrinker
from hubbub_aggregator.estimates import Estimates
from hubbub_aggregator.tally import Tally
from hubbub_client.scheme import Scheme


def decode_slots(tally: Tally, scheme: Scheme) -> Estimates:
    """Estimate the share of each of `scheme.domain.slots`. The shares sum to one."""
    cells = Cells(tally, scheme.channel)
    total, reading, ones = cells.total, cells.reading[0], tally.ones.sum(axis=0)
    null = np.full(len(reading), cells.floor / total)
    evidence = Evidence(reading, null, cells.slope / total)
    p_values = betainc(ones, total - ones + 1, cells.p)
    if scheme.bits == 1:
        evidence = Evidence(np.append(reading, 1 - reading), np.tile(null, 2), evidence.slope)
        p_values = np.append(p_values, betainc(total - ones, ones + 1, 1 - cells.q))
    detected = detect(p_values)
    posterior = Shrinker().shrink(evidence, lambda reading, variance: 1)
    share = onto_simplex(posterior.mean)
    low, high = intervals(share, evidence, posterior, detected)
    return Estimates(
        reports=total,
        share=share,
        low=low,
        high=high,
        unbiased=evidence.reading,
        std_error=np.sqrt(evidence.variance(share)),
        detected=detected,
        smallest_detectable_share=smallest_detectable(
            float(np.sqrt(null[0])), len(share), int(detected.sum())
        ),
        share_not_on_list=0.0 if scheme.bits == 1 else float(share[-1]),
    )


def onto_simplex(point: Floats) -> Floats:
    """The nearest shares that are not negative and sum to one."""
    shifts = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    nearest: Floats = (point - shifts.max()).clip(0, 1)
    return nearest
