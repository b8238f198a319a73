"""A beam search for whole strings, one symbol at a time."""

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator.discovery.spelling import Spelling
from hubbub_aggregator.discovery.tree import Floats, Tree
from hubbub_client.bulk import Indexes

_HOPELESS = -13.0
_WORTH_TESTING = -7.0
_CHILDREN_A_PARENT = 4


def search(tree: Tree, evidence: Floats, spelling: Spelling, width: int) -> list[bytes]:
    """The strings whose evidence comes near to paying for their spelling, best first.

    A prefix's score is the log of its odds: its evidence, less the cost of spelling it. No more
    than even odds are handed down, as a prefix that is surely real says nothing for an ending.
    """
    domain = tree.domain
    lengths = np.array(domain.lengths)  # of the string that each prefix would become, ascending
    prefixes = np.zeros((len(lengths), 0), np.uint8)
    scores = -spelling.length_costs[lengths]
    finished: dict[bytes, float] = {}
    while len(lengths):
        depth = prefixes.shape[1] + 1
        inherited = np.minimum(scores, 0, dtype=np.float32)[:, None]
        hopes = (inherited - spelling.next_costs(lengths, prefixes)).ravel()
        tried = _best(hopes, width) if depth > domain.lead else np.arange(len(hopes))
        parents, symbols = np.divmod(tried, domain.radix)
        lengths, scores = lengths[parents], hopes[tried].astype(float)
        prefixes = np.column_stack([prefixes.take(parents, axis=0), symbols.astype(np.uint8)])
        starts = np.flatnonzero(np.diff(lengths, prepend=0, append=0))
        for group in map(slice, starts, starts[1:]):
            scores[group] += tree.weigh(int(lengths[group.start]), prefixes[group], evidence)

        for index in np.flatnonzero((lengths == depth) & (scores > _WORTH_TESTING)):
            finished[prefixes[index].tobytes()] = scores[index]
        kept = np.flatnonzero(lengths > depth)
        if depth >= domain.lead:
            kept = kept[_best(scores[kept], width // _CHILDREN_A_PARENT)]
        lengths, prefixes, scores = lengths[kept], prefixes.take(kept, axis=0), scores[kept]
    return sorted(finished, key=finished.__getitem__, reverse=True)


def _best(scores: NDArray[np.floating], most: int) -> Indexes:
    """The indexes of the highest scores that are not hopeless, ascending."""
    hopeful = np.flatnonzero(scores > _HOPELESS)
    if len(hopeful) <= most:
        return hopeful
    return np.sort(hopeful[np.argpartition(scores[hopeful], -most)[-most:]])
