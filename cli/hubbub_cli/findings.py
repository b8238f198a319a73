"""Picks, out of a job's results, the part that is worth a reader's time."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hubbub_cli.wording import amount, counted, percent
from hubbub_client.domains import Histogram, Joint

Manifest = Mapping[str, Any]
Truth = Mapping[str, Mapping[str, float]]

# A later period with less than this part of the largest's reports has only begun, or is a stray.
_FULL_PERIOD = 0.1


class Row(NamedTuple):
    value: str
    period: date
    share: float
    low: float
    high: float
    count: float
    detected: bool | None  # None for a marginal, which is not tested
    truth: float | None


class Finding:
    """One metric's estimates. `period` is the one to feature, and `facts` its manifest entry."""

    def __init__(
        self, name: str, entry: Manifest, estimates: pa.Table, truth: Mapping[str, float] | None
    ) -> None:
        self.name = name
        self.kind: str = entry["kind"]
        self.description: str = entry["description"]
        self.truth = truth
        self.periods: dict[str, Manifest] = dict(sorted(entry["periods"].items()))
        enough = _FULL_PERIOD * max(facts["reports"] for facts in self.periods.values())
        self.period = max(day for day, facts in self.periods.items() if facts["reports"] >= enough)
        self.facts = self.periods[self.period]
        self._estimates = estimates.select(Row._fields[:-1])
        in_period = pc.equal(estimates["period"], date.fromisoformat(self.period))
        self._featured = self._estimates.filter(in_period)
        self.size = len(self._featured)

    @cached_property
    def detections(self) -> dict[str, int]:
        """How many values were detected in each period."""
        days = self._estimates["period"].filter(self._estimates["detected"])
        found = pc.value_counts(days).to_pylist()
        return dict.fromkeys(self.periods, 0) | {str(it["values"]): it["counts"] for it in found}

    @property
    def detected(self) -> int:
        return self.detections[self.period]

    def rows(self) -> list[Row]:
        """All of the featured period, in the order of the results."""
        return self._rows(self._featured)

    def top(self, most: int) -> list[Row]:
        """Its detected values, largest first, and then the others. Buckets keep their order."""
        ranks = np.asarray(self._featured["share"]) + np.asarray(self._featured["detected"])
        chosen = np.argsort(-ranks, kind="stable")[:most]
        if self.kind == Histogram.kind:
            chosen.sort()
        return self._rows(self._featured.take(chosen))

    def leader(self) -> tuple[str, str]:
        """The most common value and its share, as text, if any was detected."""
        return next(((r.value, percent(r.share)) for r in self.top(1) if r.detected), ("", ""))

    def trends(self, values: Sequence[str]) -> dict[str, list[Row]]:
        """These values in every period that has them."""
        wanted = pc.is_in(self._estimates["value"], pa.array(values, pa.string()))
        series: dict[str, list[Row]] = {value: [] for value in values}
        for row in self._rows(self._estimates.filter(wanted).sort_by("period")):
            series[row.value].append(row)
        return series

    def table(self, rows: Iterable[Row]) -> tuple[list[str], list[list[str]]]:
        """A header and cells, for the terminal and the page alike."""
        truth = [] if self.truth is None else ["Truth"]
        cells = [
            [
                row.value,
                percent(row.share),
                *(percent(row.truth) for _ in truth),
                interval(row.low, row.high),
                f"{row.count:,.0f}",
                "yes" if row.detected else "no",
            ]
            for row in rows
        ]
        return ["Value", "Share", *truth, "95% interval", "Clients", "Detected"], cells

    def quantiles(self) -> tuple[list[str], list[list[str]]]:
        """A histogram's quantiles, as a header and cells."""
        cells = [
            [
                "Median" if it["quantile"] == 0.5 else f"{100 * it['quantile']:g}th percentile",
                f"in {it['bucket']}" if it["value"] is None else amount(it["value"], digits=4),
                _between(it["low"], it["high"]),
            ]
            for it in self.facts.get("quantiles", ())
            if it["bucket"] is not None
        ]
        return ["Quantile", "Estimate", "95% interval"], cells

    def marginals(self, joint: Joint) -> dict[str, list[Row]]:
        """Each field of a joint table by itself, largest share first."""
        truths: defaultdict[tuple[str, str], float] = defaultdict(float)
        if self.truth is not None:
            cells = itertools.product(*([(name, c) for c in cats] for name, cats in joint.fields))
            for cell, slot in zip(cells, joint.slots[:-1], strict=True):
                for part in cell:
                    truths[part] += self.truth.get(slot, 0.0)
        day, reports = date.fromisoformat(self.period), self.facts["reports"]
        return {
            field: [
                Row(
                    it["value"],
                    day,
                    it["share"],
                    it["low"],
                    it["high"],
                    it["share"] * reports,
                    None,
                    truths.get((field, it["value"])),
                )
                for it in sorted(entries, key=lambda it: -it["share"])
            ]
            for field, entries in self.facts["marginals"].items()
        }

    def _rows(self, table: pa.Table) -> list[Row]:
        columns = table.to_pydict()
        truths = [None if self.truth is None else self.truth.get(v, 0.0) for v in columns["value"]]
        return list(map(Row, *columns.values(), truths))


def findings(estimates: pa.Table, manifest: Manifest, truth: Truth | None) -> list[Finding]:
    """A finding for each metric that was decoded, in the manifest's order."""
    # A metric's rows come in long runs, so slicing copies nothing.
    names, pieces = estimates["metric"], defaultdict(list)
    starts = np.flatnonzero(pc.not_equal(names[1:], names[:-1])) + 1
    for start, end in zip([0, *starts], [*starts, len(names)], strict=True):
        if end > start:
            pieces[names[start].as_py()].append(estimates[start:end])
    return [
        Finding(
            name, entry, pa.concat_tables(pieces[name] or [estimates[:0]]), (truth or {}).get(name)
        )
        for name, entry in manifest["metrics"].items()
        if entry["periods"]
    ]


def interval(low: float, high: float) -> str:
    return f"{percent(low)} to {percent(high)}"


def left_out(manifest: Manifest) -> list[str]:
    """A phrase for each way in which input did not reach the estimates."""
    undecoded = sum(entry["reports"] for entry in manifest["not_decoded"])
    amounts = (
        (sum(manifest["rejected"].values()), "row", "rejected as malformed"),
        (len(manifest["skipped_files"]), "file", "skipped as unreadable"),
        (undecoded, "report", "counted but not decoded"),
    )
    return [f"{counted(number, noun)} {fate}" for number, noun, fate in amounts if number]


def _between(low: float | None, high: float | None) -> str:
    if low is None:
        return "any" if high is None else f"below {amount(high)}"
    return f"{amount(low)} or more" if high is None else f"{amount(low)} to {amount(high)}"
