"""The sums of many reports, which are all that decoding needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tally:
    """The reports of one metric, scheme and period. Only the cohorts seen have a row."""

    cohorts: NDArray[np.int64]  # ascending
    reports: NDArray[np.int64]  # in each of those cohorts
    ones: NDArray[np.int64]  # [row, bit]: the reports with that bit set

    @property
    def total(self) -> int:
        return int(self.reports.sum())
