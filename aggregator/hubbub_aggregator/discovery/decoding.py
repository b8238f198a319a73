"""From the strings that were found to their shares."""

import numpy as np

from hubbub_aggregator.discovery.finding import Finder
from hubbub_aggregator.estimates import Decoded, Estimates
from hubbub_aggregator.tally import Tally
from hubbub_client import Scheme


def discover(scheme: Scheme, tally: Tally) -> Decoded:
    """A row for each string that was found, the most common first."""
    finder = Finder(scheme, tally)
    finder.find()
    residual = finder.residual
    order = np.argsort(-residual.shares)
    unbiased, std_error = residual.shares[order], residual.share_errors[order]
    share = unbiased.clip(0, 1) / max(1, unbiased.sum())
    estimates = Estimates(
        reports=tally.total,
        share=share,
        low=(share - 1.96 * std_error).clip(0, 1),
        high=(share + 1.96 * std_error).clip(0, 1),
        unbiased=unbiased,
        std_error=std_error,
        detected=np.ones(len(order), bool),
        smallest_detectable_share=min(1, 10 * residual.std_error),
        share_not_on_list=max(0.0, 1 - float(share.sum())),
    )
    read = finder.tree.domain.read
    return Decoded([read(finder.strings[row]) or "" for row in order], estimates)
