"""Logistic regression of the hidden trait, by maximum likelihood (Blair, Imai and Zhou 2015)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator.survey.designs import Design
from hubbub_aggregator.survey.intervals import normal_quantile
from hubbub_aggregator.survey.likelihood import Likelihood, NoMaximum
from hubbub_aggregator.survey.respondents import Categories, Floats, LeftOut, Respondents
from hubbub_aggregator.survey.terms import build_terms
from hubbub_client import HubbubError


class ConvergenceError(HubbubError):
    """No finite coefficients fit best."""


class Coefficient(NamedTuple):
    """In log odds of the trait, for each unit of the covariate."""

    estimate: float
    std_error: float
    low: float
    high: float
    p_value: float

    @property
    def odds_ratio(self) -> float:
        return math.exp(self.estimate) if self.estimate < 700 else math.inf


@dataclass(frozen=True, slots=True)
class Regression:
    """`baselines` has the category with which the others of each text covariate are compared."""

    coefficients: dict[str, Coefficient]
    covariance: Floats
    baselines: dict[str, str]
    log_likelihood: float
    respondents: int
    left_out: LeftOut


def regress(design: Design, respondents: Respondents, *, confidence: float = 0.95) -> Regression:
    """Fit the complete rows of those who passed the check, if there was one.

    Standard errors come from the outer product of the scores, or with weights from the sandwich.
    """
    reach = normal_quantile(confidence)
    used, left_out = _complete(respondents)
    if not (number := respondents.number(used)):
        raise left_out.nothing_left()
    counts = np.ones(used.sum()) if respondents.counts is None else respondents.counts[used]
    terms = build_terms(respondents.covariates, used, counts)
    weights = respondents.relative_weights()
    if weights is not None:
        weights = weights[used] * (number / (weights[used] @ counts))
    amounts = counts if weights is None else counts * weights
    likelihood = Likelihood(design.channel, terms.values, respondents.answers[used], amounts)
    try:
        peak = likelihood.maximize()
    except NoMaximum as failure:
        raise _not_converged(terms.names, failure.direction) from None

    scores = likelihood.score_products(peak.at, amounts if weights is None else amounts * weights)
    if weights is None:
        covariance = np.linalg.inv(scores)
    else:
        bread = np.linalg.inv(peak.curvature)
        covariance = bread @ scores @ bread
    covariance = terms.to_units @ covariance @ terms.to_units.T
    estimates, errors = (terms.to_units @ peak.at).tolist(), np.sqrt(covariance.diagonal()).tolist()
    coefficients = {
        name: Coefficient(
            estimate,
            error,
            estimate - reach * error,
            estimate + reach * error,
            math.erfc(abs(estimate) / error / math.sqrt(2)),
        )
        for name, estimate, error in zip(terms.names, estimates, errors, strict=True)
    }
    return Regression(coefficients, covariance, terms.baselines, peak.height, number, left_out)


def _complete(respondents: Respondents) -> tuple[NDArray[np.bool_], LeftOut]:
    used = np.ones(len(respondents.answers), bool)
    if respondents.counts is not None:
        used &= respondents.counts > 0

    def keep(*sound: NDArray[np.bool_] | None) -> int:
        before = respondents.number(used)
        for rows in sound:
            if rows is not None:
                np.logical_and(used, rows, out=used)
        return before - respondents.number(used)

    known = (
        column.codes >= 0 if isinstance(column, Categories) else ~np.isnan(column)
        for column in respondents.covariates.values()
    )
    return used, LeftOut(
        missing=keep(~np.isnan(respondents.answers)),
        no_weight=keep(None if respondents.weights is None else respondents.weights > 0),
        failed_check=keep(respondents.passed),
        missing_covariate=keep(*known),
    )


def _not_converged(names: list[str], direction: Floats) -> ConvergenceError:
    speeds = abs(direction)
    # The intercept follows any centred term that runs away, so it is blamed only when alone.
    fastest = np.flatnonzero(speeds[1:] >= max(speeds[1:].max(initial=0) / 5, speeds[0] / 1000)) + 1
    culprits = ", ".join(repr(names[place]) for place in fastest) or "the intercept"
    return ConvergenceError(
        f"the regression does not converge: the fit keeps improving as the coefficient of "
        f"{culprits} grows without limit. This is separation: in some group, the answers fit best "
        "if nobody has the trait, or everybody. It is common when the trait is rare or the group "
        "is small. Merge small categories, use fewer covariates, or estimate the groups apart"
    )
