"""From covariates to the columns of a regression, refusing those that cannot be told apart."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator.survey.respondents import Categories, Floats
from hubbub_client import HubbubError

INTERCEPT = "(intercept)"
MAX_TERMS = 200
MAX_CELLS = 250_000_000  # rows × terms, at 8 bytes each
COLLINEAR = 1e-10  # the share of a term's variance that the terms before it must leave unexplained


@dataclass(frozen=True, slots=True)
class Terms:
    """`values` has a row for each term, centred and scaled so that the fit is well conditioned.

    `to_units` takes coefficients of those rows to coefficients of the covariates as given.
    """

    names: list[str]
    values: Floats
    to_units: Floats
    baselines: dict[str, str]


def build_terms(
    covariates: Mapping[str, Floats | Categories], used: NDArray[np.bool_], counts: Floats
) -> Terms:
    """A covariate of categories gets a term for each but the commonest, which is its baseline.

    `counts` has the respondents that each used row stands for.
    """
    rows = slice(None) if used.all() else np.flatnonzero(used)
    levels = {
        name: _levels(name, column.codes[rows], counts)
        for name, column in covariates.items()
        if isinstance(column, Categories)
    }
    size = 1 + sum(len(levels[name]) - 1 if name in levels else 1 for name in covariates)
    if size > MAX_TERMS:
        crowded = "".join(
            f"; {name!r} has {len(found):,} categories" for name, found in levels.items()
        )
        raise HubbubError(f"there are {size:,} terms, and the limit is {MAX_TERMS}{crowded}")
    if (count := np.count_nonzero(used)) < size:
        raise HubbubError(f"{count} complete rows are too few to fit {size} terms")
    if count * size > MAX_CELLS:
        raise HubbubError(f"{count:,} rows × {size} terms is past the limit of {MAX_CELLS:,}")

    def columns() -> Iterator[tuple[str, Floats | NDArray[np.bool_]]]:
        for name, column in covariates.items():
            if isinstance(column, Categories):
                codes = column.codes[rows]
                for code in levels[name][1:]:
                    yield f"{name}: {column.labels[code]}", codes == code
            else:
                yield name, column[rows]

    names, values, to_units = [INTERCEPT], np.ones((size, count)), np.eye(size)
    for place, (name, column) in enumerate(columns(), 1):
        names.append(name)
        values[place] = column
        centre, scale = _standardize(name, values[place])
        to_units[0, place], to_units[place, place] = -centre / scale, 1 / scale
    _refuse_collinear(names, values)
    baselines = {
        name: column.labels[levels[name][0]]
        for name, column in covariates.items()
        if isinstance(column, Categories)
    }
    return Terms(names, values, to_units, baselines)


def _levels(name: str, codes: NDArray[np.intp], counts: Floats) -> list[int]:
    """The categories that occur, with the commonest first."""
    sizes = np.bincount(codes, counts)
    if np.count_nonzero(sizes) < 2:
        raise _constant(name)
    commonest = int(sizes.argmax())
    return [commonest, *(code for code in np.flatnonzero(sizes).tolist() if code != commonest)]


def _standardize(name: str, row: Floats) -> tuple[float, float]:
    least, most = row.min(), row.max()
    if least == most:
        raise _constant(name)
    if not 1e-100 < max(-least, most) < 1e100:
        raise HubbubError(f"the covariate {name!r} is too large or too small; change its unit")
    row -= (centre := row.mean())
    row /= (scale := np.sqrt(row @ row / len(row)))
    return float(centre), float(scale)


def _constant(name: str) -> HubbubError:
    return HubbubError(f"the covariate {name!r} is the same in every complete row; leave it out")


def _refuse_collinear(names: list[str], values: Floats) -> None:
    products = values @ values.T / values.shape[1]
    for place in range(2, len(names)):
        mix = np.linalg.solve(products[:place, :place], products[:place, place])
        if products[place, place] - mix @ products[:place, place] < COLLINEAR:
            others = ", ".join(repr(names[other]) for other in np.flatnonzero(abs(mix) > 1e-4))
            raise HubbubError(
                f"the covariate {names[place]!r} is collinear with {others}, so their effects "
                "cannot be told apart; leave one out"
            )
