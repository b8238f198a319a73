"""Finds the frequent strings from the largest down, taking each out of the counts in turn."""

import numpy as np

from hubbub_aggregator.discovery.residual import Residual
from hubbub_aggregator.discovery.search import search
from hubbub_aggregator.discovery.significance import margins
from hubbub_aggregator.discovery.spelling import Spelling
from hubbub_aggregator.discovery.tree import Floats, Tree
from hubbub_aggregator.tally import Tally
from hubbub_client import Scheme
from hubbub_client.bulk import Indexes

MAX_STRINGS = 4096

# The faintest shares looked for, in standard errors: the first suits long strings.
_FAINT = (11.0, 6.5)
_STEP = 2.5
_WIDTH = 40_000
_MOST_LOOKS = 24
_MOST_WIDE_LOOKS = 6
_MOST_CELLS_TESTED = 2**18
_OVERWHELMING = 10.0
_WORTH_RETESTING = -5.0


class Finder:
    """`strings` are spelled in symbols. `costs` are those at the time that each was admitted."""

    def __init__(self, scheme: Scheme, tally: Tally) -> None:
        self.tree, self._tally = Tree(scheme), tally
        self._keep([], np.zeros((0, self.tree.domain.lengths.stop)))

    def find(self) -> None:
        """Look for ever smaller shares, and then for the faintest until little more turns up."""
        share, wide_looks, idle = 1.0, 0, 0
        for _ in range(_MOST_LOOKS):
            faint = _FAINT[wide_looks % 2] * self.residual.std_error
            share = min(share, self.residual.largest) / _STEP
            before = len(self.strings)
            if share > 1.5 * faint:
                self._look(share, _WIDTH // 4)
                continue
            share, wide_looks = faint, wide_looks + 1
            self._look(min(1, share), _WIDTH)
            idle = 0 if len(self.strings) > before * 1.02 else idle + 1
            if idle == len(_FAINT) or wide_looks == _MOST_WIDE_LOOKS:
                break
        # A string that owed its place to collisions with others loses it once they are out.
        sound = np.flatnonzero((self.final_margins() > -1) & (self.residual.shares > 0))
        self._keep([self.strings[row] for row in sound], self.costs[sound])

    def final_margins(self) -> Floats:
        """Each string's margin at its own share, with all the others taken out of the counts."""
        residual, cells = self.residual, self.paths.cells
        shares = residual.shares[:, None, None]
        aim = self.aims()[:, None, None]
        evidence = aim * (residual.values.take(cells) + shares - aim / 2)
        return self._margins(self.paths, evidence * residual.precisions.take(cells), self.costs)

    def aims(self):
        return np.maximum(self.residual.shares, min(_FAINT) * self.residual.std_error)

    def _margins(self, paths, evidence, costs):
        return margins(paths, evidence, costs, self.tree.domain.lead, len(self.strings))

    def _look(self, share: float, width: int) -> None:
        tree, known = self.tree, set(self.strings)
        tried = search(tree, self.residual.evidence(share), self._spelling, width)
        tried = [each for each in tried if each not in known and tree.domain.read(each)]
        del tried[_MOST_CELLS_TESTED // (tree.scheme.cohorts * tree.scheme.hashes) :]
        paths = tree.paths(tried)
        while tried and len(self.strings) < MAX_STRINGS:
            evidence = self.residual.evidence(share).take(paths.cells)
            costs = self._spelling.costs(tried)
            margin = self._margins(paths, evidence, costs)
            odds = evidence.sum(axis=(1, 2)) - costs.sum(axis=1)
            new = self._unrivalled(tried, margin, odds)[: MAX_STRINGS - len(self.strings)]
            if not len(new):
                return
            self._keep(
                [*self.strings, *(tried[row] for row in new)], np.vstack([self.costs, costs[new]])
            )
            left = np.setdiff1d(np.flatnonzero(margin > _WORTH_RETESTING), new)
            tried, paths = [tried[row] for row in left], paths.pick(left)

    def _unrivalled(self, tried: list[bytes], margin: Floats, odds: Floats) -> Indexes:
        """Strings that begin alike may live on the same evidence, so the likeliest goes first."""
        passing = np.flatnonzero(margin > 0)
        chosen, families = [], set()
        for row in passing[np.argsort(-odds[passing])]:
            family = len(tried[row]), tried[row][: self.tree.domain.lead]
            if family not in families or margin[row] > _OVERWHELMING:
                chosen.append(row)
            families.add(family)
        return np.array(chosen, np.intp)

    def _keep(self, strings: list[bytes], costs: Floats) -> None:
        self.strings, self.costs, self.paths = strings, costs, self.tree.paths(strings)
        self.residual = Residual(self.tree.scheme, self._tally, self.paths)
        self._spelling = Spelling(self.tree.domain, strings)
