"""Picks, out of a job's results, the part that is worth a reader's time."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hubbub_cli.rows import COLUMNS, Cells, Row, leading, rows_of
from hubbub_cli.wording import amount, counted
from hubbub_client.domains import Histogram, Joint

Manifest = Mapping[str, Any]
Truth = Mapping[str, Mapping[str, float]]

# A later period with less than this part of the largest's reports has only begun, or is a stray.
_FULL_PERIOD = 0.1


class Finding:
    """One metric's estimates. `period` is the one to feature, and `facts` its manifest entry."""

    def __init__(
        self, name: str, entry: Manifest, estimates: pa.Table, truth: Mapping[str, float] | None
    ) -> None:
        self.name = name
        self.kind: str = entry["kind"]
        self.periods: dict[str, Manifest] = dict(sorted(entry["periods"].items()))
        enough = _FULL_PERIOD * max(facts["reports"] for facts in self.periods.values())
        self.period = max(day for day, facts in self.periods.items() if facts["reports"] >= enough)
        self.facts = self.periods[self.period]
        self._truth = truth
        self._estimates = estimates.select(["period", *COLUMNS])
        in_period = pc.equal(estimates["period"], date.fromisoformat(self.period))
        self._featured = self._estimates.filter(in_period)
        self.size = len(self._featured)
        self.detected = int(np.count_nonzero(self._featured["detected"]))

    @cached_property
    def leader(self) -> Row | None:
        """The most common value, if any was detected."""
        return self.top(1)[0] if self.detected else None

    def rows(self) -> list[Row]:
        """All of the featured period, in the order of the results."""
        return rows_of(self._featured, self._truth)

    def top(self, most: int) -> list[Row]:
        """Its leading rows. A histogram's keep the order of its buckets."""
        keep_order = self.kind == Histogram.kind
        return rows_of(leading(self._featured, most, keep_order=keep_order), self._truth)

    def trends(self, values: Sequence[str]) -> dict[str, dict[str, Row]]:
        """For each of these values, its row in each period that has one."""
        wanted = pc.is_in(self._estimates["value"], pa.array(values, pa.string()))
        chosen = self._estimates.filter(wanted)
        series: dict[str, dict[str, Row]] = {value: {} for value in values}
        days = chosen["period"].cast(pa.string()).to_pylist()
        for day, row in zip(days, rows_of(chosen), strict=True):
            series[row.value][day] = row
        return series

    def detections(self) -> dict[str, int]:
        """How many values were detected in each period."""
        days = self._estimates["period"].filter(self._estimates["detected"])
        found = pc.value_counts(days).to_pylist()
        return dict.fromkeys(self.periods, 0) | {str(it["values"]): it["counts"] for it in found}

    def quantiles(self) -> Cells:
        """A histogram's quantiles. Other kinds have no rows here."""
        cells = [
            [
                "Median" if it["quantile"] == 0.5 else f"{100 * it['quantile']:g}th percentile",
                f"in {it['bucket']}" if it["value"] is None else amount(it["value"], digits=4),
                _between(it["low"], it["high"]),
            ]
            for it in self.facts.get("quantiles", ())
            if it["bucket"] is not None
        ]
        return Cells(["Quantile", "Estimate", "95% interval"], cells)

    def marginals(self, joint: Joint) -> dict[str, list[Row]]:
        """Each field of a joint table by itself, largest share first."""
        truths: defaultdict[tuple[str, str], float] = defaultdict(float)
        if self._truth is not None:
            fields = ([(name, part) for part in parts] for name, parts in joint.fields)
            for cell, slot in zip(itertools.product(*fields), joint.slots[:-1], strict=True):
                for part in cell:
                    truths[part] += self._truth.get(slot, 0.0)

        def row(field: str, it: Manifest) -> Row:
            count, truth = it["share"] * self.facts["reports"], truths.get((field, it["value"]))
            return Row(it["value"], it["share"], it["low"], it["high"], count, None, truth)

        return {
            field: [row(field, it) for it in sorted(entries, key=lambda it: -it["share"])]
            for field, entries in self.facts["marginals"].items()
        }


def findings(estimates: pa.Table, manifest: Manifest, truth: Truth | None) -> list[Finding]:
    """A finding for each metric that was decoded, in the manifest's order."""
    # A metric's rows come in long runs, and slicing them copies nothing.
    names = estimates["metric"]
    pieces: defaultdict[str, list[pa.Table]] = defaultdict(list)
    starts = np.flatnonzero(pc.not_equal(names[1:], names[:-1])) + 1
    for start, end in itertools.pairwise([0, *starts, len(names)] if len(names) else []):
        pieces[names[start].as_py()].append(estimates[start:end])
    truth, nothing = truth or {}, [estimates[:0]]
    return [
        Finding(name, entry, pa.concat_tables(pieces.get(name, nothing)), truth.get(name))
        for name, entry in manifest["metrics"].items()
        if entry["periods"]
    ]


def left_out(manifest: Manifest) -> list[str]:
    """A phrase for each way in which input did not reach the estimates."""
    undecoded = sum(entry["reports"] for entry in manifest["not_decoded"])
    amounts = (
        (sum(manifest["rejected"].values()), "row", "rejected as malformed"),
        (len(manifest["skipped_files"]), "file", "skipped"),
        (undecoded, "report", "counted but not decoded"),
    )
    return [f"{counted(number, noun)} {fate}" for number, noun, fate in amounts if number]


def _between(low: float | None, high: float | None) -> str:
    if low is None:
        return "any" if high is None else f"below {amount(high)}"
    return f"{amount(low)} or more" if high is None else f"{amount(low)} to {amount(high)}"
