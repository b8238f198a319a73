"""The likelihood of a logistic model seen through a channel, and the climb to its peak."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub_aggregator.survey.respondents import Floats
from hubbub_client import Channel

BLOCK = 8192  # rows at a time, so that the work stays in the processor's cache
REHEARSAL = 30_000  # rows whose peak is the start for a sample many times larger
FEW = 1000  # respondents, whose likelihood may have several peaks
RESTARTS = 8
MAX_STEPS = 200
LONGEST_STEP = 2.0
TOLERANCE = 1e-7
FLAT = 1e-13  # curvature for each respondent that rounding cannot tell from none


class NoMaximum(Exception):
    def __init__(self, direction: Floats) -> None:
        self.direction = direction


class Point(NamedTuple):
    at: Floats
    height: float
    slope: Floats
    curvature: Floats  # the negative of the Hessian


@dataclass(frozen=True, slots=True)
class Likelihood:
    """Respondent i has the terms `values[:, i]`, and counts `amounts[i]` times."""

    channel: Channel
    values: Floats
    answers: Floats
    amounts: Floats

    def maximize(self) -> Point:
        """The highest finite peak that is found. The same data always give the same one."""
        best = self._climb(self._start())
        if self.amounts.sum() <= FEW:
            for shift in np.random.default_rng(0).normal(0, 2, (RESTARTS, len(self.values))):
                with suppress(NoMaximum):
                    if (other := self._climb(best.at + shift)).height > best.height + 1e-6:
                        best = other
        return best

    def _climb(self, start: Floats) -> Point:
        """Newton's method. The surface is not concave, so each curvature is taken as positive."""
        point, flat = self._point(start), FLAT * self.amounts.sum()
        for _ in range(MAX_STEPS):
            bends, axes = np.linalg.eigh(point.curvature)
            if abs(bends).min() < flat:
                raise NoMaximum(np.linalg.norm(axes[:, abs(bends) < 1000 * flat], axis=1))
            step = axes @ (axes.T @ point.slope / abs(bends))
            if abs(step).max() < TOLERANCE and bends[0] > 0:
                return point
            step *= min(1, LONGEST_STEP / max(abs(step).max(), TOLERANCE))
            # Near the peak, rounding hides the gain of a good step.
            floor = point.height - 1e-13 * abs(point.height)
            while (reached := self._point(point.at + step)).height < floor:
                step /= 2
            point = reached
        raise NoMaximum(point.at)

    def score_products(self, at: Floats, amounts: Floats) -> Floats:
        """The sum of the outer product of each respondent's score, taken `amounts` times."""
        products = np.zeros((len(at), len(at)))
        for rows, _, score, _ in self._blocks(at):
            products += (self.values[:, rows] * (amounts[rows] * score**2)) @ self.values[:, rows].T
        return products

    def _start(self) -> Floats:
        stride = len(self.answers) // REHEARSAL
        if stride >= 4:
            few = (
                column[..., ::stride].copy() for column in (self.values, self.answers, self.amounts)
            )
            with suppress(NoMaximum):
                return Likelihood(self.channel, *few).maximize().at
        return np.zeros(len(self.values))

    def _point(self, at: Floats) -> Point:
        height, slope, curvature = 0.0, np.zeros(len(at)), np.zeros((len(at), len(at)))
        for rows, chance, score, tilt in self._blocks(at):
            values, amounts = self.values[:, rows], self.amounts[rows]
            height += float(amounts @ np.log(chance))
            slope += values @ (amounts * score)
            curvature += (values * (amounts * score * (score - tilt))) @ values.T
        return Point(at, height, slope, curvature)

    def _blocks(self, at: Floats) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """The chance of each answer given, the slope of its log in the log odds, and 1 − 2π."""
        p, q = float(self.channel.p), float(self.channel.q)
        for start in range(0, len(self.answers), BLOCK):
            rows = slice(start, start + BLOCK)
            odds = np.exp(np.clip(at @ self.values[:, rows], -300, 300))
            lacks = 1 / (1 + odds)
            has = odds * lacks
            said_no = 1 - self.answers[rows]
            if_lacks, if_has = abs(said_no - p), abs(said_no - q)
            chance = if_lacks * lacks + if_has * has
            yield rows, chance, (if_has - if_lacks) * has * lacks / chance, lacks - has
