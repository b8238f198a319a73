"""A survey's data, as columns with one entry for each respondent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubbub_aggregator.survey.estimation import MAX_ANSWERS
from hubbub_client import HubbubError

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Categories:
    """Respondent i is in the category `labels[codes[i]]`. The code -1 is for missing."""

    labels: Sequence[str]
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, values: "ArrayLike | Categories") -> "Categories":
        """Each distinct value is a category, named by its text. None and NaN are missing."""
        if isinstance(values, Categories):
            return values
        cells = np.asarray(values, object).tolist()
        named = {cell: str(cell) for cell in set(cells) if cell is not None and cell == cell}
        labels = sorted(set(named.values()))
        places = {label: code for code, label in enumerate(labels)}
        codes = {cell: places[label] for cell, label in named.items()}
        return cls(labels, np.array([codes.get(cell, -1) for cell in cells], np.intp))


class LeftOut(NamedTuple):
    """Respondents who play no part in the result, each under the first reason that applies."""

    missing: int = 0
    no_weight: int = 0
    failed_check: int = 0
    missing_covariate: int = 0

    def nothing_left(self) -> HubbubError:
        reasons = [f"; {name.replace('_', ' ')}: {n:,}" for name, n in self._asdict().items() if n]
        return HubbubError(f"there are no answers to use{''.join(reasons)}")


class Respondents:
    """Each argument is a list, an array or a pandas column. None and NaN are missing.

    - `answers`: 1 or True for yes, 0 or False for no.
    - `weights`: sampling weights, on any scale. Those with none, or 0, are left out.
    - `counts`: how many respondents each entry stands for, if the data are tabulated.
    - `segments`: the groups to estimate apart.
    - `passed`: whether they passed the comprehension check. Missing is not a pass.
    - `direct`: answers to the same question asked outright, of these people or of others.
    - `covariates`: numbers or text by name, for `regress`.
    """

    def __init__(
        self,
        answers: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        segments: ArrayLike | Categories | None = None,
        passed: ArrayLike | None = None,
        direct: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike | Categories] | None = None,
    ) -> None:
        self.answers = _yes_or_no(answers, "answers")
        self.weights = None if weights is None else _amounts(weights, "weights")
        self.counts = None if counts is None else _amounts(counts, "counts")
        self.segments = None if segments is None else Categories.of(segments)
        self.passed = None if passed is None else _yes_or_no(passed, "passed") == 1
        self.direct = None if direct is None else _yes_or_no(direct, "direct")
        self.covariates = {
            name: _covariate(column, name) for name, column in (covariates or {}).items()
        }
        if self.counts is not None and (np.any(self.counts % 1) or self.counts.sum() > MAX_ANSWERS):
            raise HubbubError("counts must be whole numbers that add up to at most 10^12")
        others = (self.weights, self.counts, self.segments, self.passed, self.direct)
        for column in (*others, *self.covariates.values()):
            entries = column.codes if isinstance(column, Categories) else column
            if entries is not None and entries.shape != self.answers.shape:
                raise HubbubError(f"a column has {len(entries)} entries, not {len(self.answers)}")

    def relative_weights(self) -> Floats | None:
        """Scaled so that their squares cannot overflow, and 0 where there is none."""
        if self.weights is None:
            return None
        weights: Floats = np.fmax(self.weights, 0)
        return weights / (weights.max(initial=0) or 1)

    def number(self, among: NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(among) if self.counts is None else self.counts @ among)


def _numbers(column: ArrayLike, name: str) -> Floats:
    try:
        numbers = np.asarray(column, np.float64)
    except (ValueError, TypeError):
        raise HubbubError(f"{name} must be numbers, with None or NaN where missing") from None
    if numbers.ndim != 1:
        raise HubbubError(f"{name} must be one column, with an entry for each respondent")
    return numbers


def _refuse(wrong: NDArray[np.bool_], name: str, cause: str) -> None:
    if wrong.any():
        raise HubbubError(f"{name}[{wrong.argmax()}] is {cause}")


def _yes_or_no(column: ArrayLike, name: str) -> Floats:
    numbers = _numbers(column, name)
    _refuse((numbers != 0) & (numbers != 1) & ~np.isnan(numbers), name, "not 1, 0 or missing")
    return numbers


def _amounts(column: ArrayLike, name: str) -> Floats:
    numbers = _numbers(column, name)
    _refuse((numbers < 0) | np.isinf(numbers), name, "negative or infinite")
    return numbers


def _covariate(column: ArrayLike | Categories, name: str) -> Floats | Categories:
    if isinstance(column, Categories):
        return column
    cells = np.asarray(column)
    if cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells):
        return Categories.of(column)
    numbers = _numbers(cells, name)
    _refuse(np.isinf(numbers), name, "infinite")
    return numbers
