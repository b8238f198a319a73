"""Reading a `value,count` file, from which simulations draw their clients."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hubbub_client import HubbubError
from hubbub_client.domains import Domain, Slots, Strings, normalized
from hubbub_pipelines import cells
from hubbub_pipelines.tables import Table

# Not 1.000, which is a thousand in much of the world.
_WHOLE_NUMBER = r"^\s*(\d{1,18}(\.00?)?|\d(\.\d+)?[eE]\+?0?1?\d)\s*$"


class Population(NamedTuple):
    """Distinct values for the encoder, their names in the results, and how common each is.

    Values that share a slot are one. Unrecorded text is None, and its name is empty.
    """

    values: Sequence[object]
    names: Sequence[str]
    counts: NDArray[np.float64]
    empty_rows: int = 0
    empty_values: int = 0


def read_population(path: str | PathLike[str], domain: Domain = Strings()) -> Population:  # noqa: B008
    columns = cells.value_columns(domain)
    table = Table(path, [*columns, "count"])
    rows = table.read()
    if not len(rows):
        raise HubbubError(f"{path}: has no rows under its header")
    whole = pc.match_substring_regex(rows["count"], _WHOLE_NUMBER).fill_null(False)
    cells.require(table, rows, whole, "'count' must be a whole number in plain digits, like 12345")
    values, picks = cells.values(table, rows, domain, columns)
    counts = np.bincount(picks, cells.numbers(table, rows, "count"), len(values))
    if not counts.any():
        raise HubbubError(f"{path}: every count is 0")

    examples: dict[str, object] = {}
    totals: dict[str, float] = {}
    for value, count in zip(values, counts.tolist(), strict=True):
        name = _name(domain, value)
        examples.setdefault(name, value)
        totals[name] = totals.get(name, 0) + count
    return Population(
        list(examples.values()),
        list(examples),
        np.array(list(totals.values())),
        table.empty_rows,
        cells.count_empty(rows, columns),
    )


def _name(domain: Domain, value: object) -> str:
    if isinstance(domain, Slots):
        return domain.slots[domain.slot(value)]
    return "" if value is None else normalized(value)
