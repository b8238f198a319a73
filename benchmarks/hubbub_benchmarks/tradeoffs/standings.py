"""Where Hubbub stands against the best of the other local mechanisms."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from scipy.stats import ttest_ind_from_stats

from hubbub_benchmarks.tradeoffs.schemes import Hubbub
from hubbub_benchmarks.tradeoffs.sweep import Result

_ERROR = "squared_error"


@dataclass(frozen=True)
class Standing:
    """At one epsilon and number of clients."""

    hubbub: Result
    rival: Result

    @property
    def ratio(self) -> float:
        """Hubbub's squared error over the rival's. Above 1, Hubbub loses."""
        ours, theirs = self.hubbub.mean(_ERROR), self.rival.mean(_ERROR)
        return ours / theirs if theirs else math.inf if ours else 1.0

    @property
    def clear(self) -> bool:
        """Whether the gap is more than runs differ by chance, by Welch's test at 5%."""
        ours, theirs = (
            (result.mean(_ERROR), result.spread(_ERROR), len(result.runs))
            for result in (self.hubbub, self.rival)
        )
        return bool(ttest_ind_from_stats(*ours, *theirs, equal_var=False).pvalue < 0.05)


def standings(results: Iterable[Result]) -> list[Standing]:
    """In order of clients, then of epsilon."""
    points = defaultdict(list)
    for result in results:
        if result.mechanism.local:
            points[result.clients, result.epsilon].append(result)
    found = []
    for _, entrants in sorted(points.items()):
        [hubbub] = (each for each in entrants if each.mechanism is Hubbub)
        others = (each for each in entrants if each is not hubbub)
        found.append(Standing(hubbub, min(others, key=lambda each: each.mean(_ERROR))))
    return found
