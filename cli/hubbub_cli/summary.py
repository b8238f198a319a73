"""A job's results in the terminal."""

import pyarrow as pa

from hubbub_cli.console import print_table, say
from hubbub_cli.findings import Finding, Manifest, Truth, findings, left_out
from hubbub_cli.wording import counted, percent, shortened
from hubbub_client.domains import Histogram
from hubbub_client.epsilon import rounded_up

_MOST_METRICS = 12  # beyond which each gets one line
_MOST_ROWS = 10
_MOST_BUCKETS = 30
_VALUE_WIDTH = 48


def print_results(estimates: pa.Table, manifest: Manifest, truth: Truth | None = None) -> None:
    """Print each metric's leading values in its latest full period."""
    found = findings(estimates, manifest, truth)
    if len(found) > _MOST_METRICS:
        _print_overview(found)
    else:
        for finding in found:
            _print_finding(finding)
    fates = [f"{counted(manifest['reports_counted'], 'report')} counted", *left_out(manifest)]
    say(f"{'; '.join(fates)}.")


def _print_finding(finding: Finding) -> None:
    facts, periods = finding.facts, len(finding.periods)
    among = f" (one of {periods} periods)" if periods > 1 else ""
    say(
        f"{finding.name}, {finding.period}{among}: {counted(facts['reports'], 'report')} "
        f"at epsilon {rounded_up(facts['epsilon_report'])}"
    )
    header, rows = finding.table(
        finding.top(_MOST_BUCKETS if finding.kind == Histogram.kind else _MOST_ROWS)
    )
    if rows:
        print_table(header, [[shortened(value, _VALUE_WIDTH), *rest] for value, *rest in rows])
    header, quantiles = finding.quantiles()
    if quantiles:
        say()
        print_table(header, quantiles)
    shown = f"; {len(rows)} shown" if len(rows) < finding.size else ""
    say(
        f"{finding.detected:,} of {counted(finding.size, 'value')} detected{shown}. "
        f"Smallest detectable share: {percent(facts['smallest_detectable_share'])}."
    )
    say()


def _print_overview(found: list[Finding]) -> None:
    rows = []
    for finding in found:
        value, share = finding.leader()
        rows.append(
            [
                finding.name,
                finding.period,
                shortened(value, _VALUE_WIDTH),
                share,
                f"{finding.detected:,}",
                f"{finding.facts['reports']:,}",
                rounded_up(finding.facts["epsilon_report"]),
            ]
        )
    header = ["Metric", "Period", "Top value", "Share", "Detected", "Reports", "Epsilon"]
    print_table(header, rows, text_columns=3)
    say()
