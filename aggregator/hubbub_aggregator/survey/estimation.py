"""The hidden rate of one group, and the difference between two."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hubbub_aggregator.survey import intervals
from hubbub_aggregator.survey.designs import Chance, Design, probability
from hubbub_aggregator.survey.disclosure import Disclosure, disclose
from hubbub_aggregator.survey.intervals import Interval
from hubbub_client import HubbubError

METHODS = ("exact", "normal", "likelihood", "bayes")
MAX_ANSWERS = 10**12


@dataclass(frozen=True, slots=True)
class Sample:
    """A group's answers. The last three fields take sampling weights into account."""

    yes: int
    total: int
    yes_share: float
    share_variance: float
    effective_total: float

    @classmethod
    def unweighted(cls, yes: int, total: int) -> "Sample":
        if not 1 <= total <= MAX_ANSWERS or total % 1:
            raise HubbubError(f"the number of answers must be from 1 to 10^12, got {total}")
        if not yes >= 0 or yes % 1:
            raise HubbubError(f"the number of yeses must be a whole number from 0, got {yes}")
        if yes > total:
            raise HubbubError(f"there are more yeses ({yes}) than answers ({total})")
        share = yes / total
        return cls(int(yes), int(total), share, share * (1 - share) / total, total)


class IfIgnored(NamedTuple):
    """If a `share` of respondents, with or without the trait, ignored the coin and said no."""

    share: float
    estimate: float  # what a survey would find, if the constrained estimate were the true rate
    true_rate: float  # the rate that would then give these answers, not confined to [0, 1]


@dataclass(frozen=True, repr=False)
class Estimate:
    """`low` and `high` are the ends of the interval that `method` names."""

    design: Design
    sample: Sample
    confidence: float = 0.95
    method: str = "exact"

    def __post_init__(self) -> None:
        intervals.normal_quantile(self.confidence)
        _require_known(self.method)

    def __repr__(self) -> str:
        figures = ("estimate", "constrained", "std_error", "low", "high")
        return f"Estimate({', '.join(f'{name}={getattr(self, name):.4g}' for name in figures)})"

    @property
    def estimate(self) -> float:
        """Unbiased, so the luck of the coins can take it below 0 or above 1."""
        return self.design.rate(self.sample.yes_share)

    @property
    def constrained(self) -> float:
        """The likeliest rate from 0 to 1."""
        return intervals.confined(self.estimate)

    @property
    def std_error(self) -> float:
        return math.sqrt(self.sample.share_variance) / abs(self.design.gap)

    @property
    def epsilon(self) -> float:
        return self.design.epsilon

    @property
    def low(self) -> float:
        return self._chosen.low

    @property
    def high(self) -> float:
        return self._chosen.high

    @cached_property
    def _chosen(self) -> Interval:
        return self.interval(self.method)

    @property
    def disclosure(self) -> Disclosure:
        """At the constrained estimate. At 0 or 1, where no answer would seem to tell anything, it
        is at the far end of the exact interval."""
        if 0 < self.constrained < 1:
            return disclose(self.design, self.constrained)
        low, high = self.interval("exact")
        return disclose(self.design, low if self.constrained else high)

    @property
    def fits_design(self) -> bool:
        """False if the estimate is further outside [0, 1] than luck explains."""
        low, high = _unconfined(self)
        return low <= 1 and high >= 0

    def interval(self, method: str) -> Interval:
        _require_known(method)
        if method == "normal":
            margin = intervals.normal_quantile(self.confidence) * self.std_error
            return Interval(self.estimate - margin, self.estimate + margin)
        find = {"likelihood": intervals.likelihood, "bayes": intervals.bayes}.get(
            method, intervals.exact
        )
        sample = self.sample
        return find(self.design, sample.yes_share, sample.effective_total, self.confidence)

    def if_ignored(self, share: Chance) -> IfIgnored:
        ignoring = float(probability(share, "the share that ignores the coin"))
        if ignoring == 1:
            raise HubbubError("the share that ignores the coin must be below 1")
        design, following = self.design, 1 - ignoring
        return IfIgnored(
            share=ignoring,
            estimate=design.rate(design.yes_share(self.constrained) * following),
            true_rate=design.rate(self.sample.yes_share / following),
        )


class Difference(NamedTuple):
    difference: float
    std_error: float
    low: float
    high: float


def estimate(
    design: Design, *, yes: int, total: int, confidence: float = 0.95, method: str = "exact"
) -> Estimate:
    """Estimate the rate of the trait from `yes` yeses among `total` answers."""
    return Estimate(design, Sample.unweighted(yes, total), confidence, method)


def compare(first: Estimate, second: Estimate, correlation: float = 0.0) -> Difference:
    """The first rate minus the second, at the first's confidence. The designs may differ.

    The interval squares and adds the arms of the two exact intervals (Newcombe 1998), so it holds
    for groups too small for a standard error. `correlation` is that of the two estimates, which
    is 0 unless they share respondents.
    """

    def combined(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    one, other = _unconfined(first), _unconfined(second, first.confidence)
    difference = first.estimate - second.estimate
    low = difference - combined(first.estimate - one.low, other.high - second.estimate)
    high = difference + combined(one.high - first.estimate, second.estimate - other.low)
    std_error = combined(first.std_error, second.std_error)
    return Difference(difference, std_error, *(min(max(end, -1.0), 1.0) for end in (low, high)))


def _require_known(method: str) -> None:
    if method not in METHODS:
        raise HubbubError(f"the interval must be one of {', '.join(METHODS)}, got {method}")


def _unconfined(of: Estimate, confidence: float | None = None) -> Interval:
    share, size = of.sample.yes_share, of.sample.effective_total
    return intervals.unconfined(of.design, share, size, confidence or of.confidence)
