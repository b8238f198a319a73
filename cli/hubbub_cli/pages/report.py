"""The results page, `report.html`."""

from typing import Any

import pyarrow as pa

from hubbub_aggregator.linking import linking_rate
from hubbub_cli import promises
from hubbub_cli.findings import Finding, Manifest, Truth, findings, left_out
from hubbub_cli.pages import render, report_charts
from hubbub_cli.rows import tabulate
from hubbub_cli.wording import percent
from hubbub_client import Metric, Registry
from hubbub_client.domains import Histogram, Joint, Slots

_BARS = 15
_LINES = 5
_TABLE_ROWS = 200


def render_report(
    estimates: pa.Table, manifest: Manifest, registry: Registry, truth: Truth | None = None
) -> str:
    """The page for a job's results. A simulation gives `truth`: metric → value → share."""
    found = findings(estimates, manifest, truth)
    return render(
        "report.html",
        sections=[_section(finding, registry[finding.name]) for finding in found],
        periods=sorted({period for finding in found for period in finding.periods}),
        silent=[name for name in registry if name not in {finding.name for finding in found}],
        left_out=left_out(manifest),
        rejected=[[reason, f"{rows:,}"] for reason, rows in manifest["rejected"].items()],
        skipped=[[file["path"], file["reason"]] for file in manifest["skipped_files"]],
        undecoded=[
            [
                *(entry[key] for key in ("metric", "scheme", "period", "reason")),
                f"{entry['reports']:,}",
            ]
            for entry in sorted(manifest["not_decoded"], key=lambda entry: -entry["reports"])
        ],
        manifest=manifest,
        registry=registry,
        promises=promises,
        simulated=truth is not None,
    )


def _section(finding: Finding, metric: Metric) -> dict[str, Any]:
    scheme, domain = metric.scheme, metric.scheme.domain
    listed = _TABLE_ROWS if isinstance(domain, Slots) else max(_BARS, finding.detected)
    rows = finding.top(min(listed, _TABLE_ROWS))
    if isinstance(domain, Histogram):
        chart = report_charts.buckets(finding.rows(), domain)
    else:
        chart = report_charts.bars(rows[:_BARS]) if rows else None
    leaders = [row.value for row in finding.top(_LINES) if row.detected]
    has_trend = leaders and len(finding.periods) > 1
    detections = finding.detections()
    permanents = [facts["epsilon_permanent"] for facts in finding.periods.values()]
    return {
        "finding": finding,
        "metric": metric,
        "chart": chart,
        "charted": min(_BARS, len(rows)),
        "table": tabulate(rows),
        "heat_map": report_charts.heat_map(finding.rows(), domain)
        if isinstance(domain, Joint)
        else None,
        "marginals": {
            field: (report_charts.bars(rows[:_BARS]), len(rows) > _BARS)
            for field, rows in (
                finding.marginals(domain) if isinstance(domain, Joint) else {}
            ).items()
        },
        "trend": report_charts.trend(finding.trends(leaders)) if has_trend else None,
        "period_rows": [
            [
                day,
                f"{facts['reports']:,}",
                f"{detections[day]:,}",
                percent(facts["smallest_detectable_share"]),
            ]
            for day, facts in reversed(finding.periods.items())
        ],
        "capped": not scheme.memoized or None not in permanents,
        "linking": promises.linking_percent(linking_rate(scheme)) if scheme.memoized else None,
    }
