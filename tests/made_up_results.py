"""Results of any size and shape for the pages to show, with no job behind them."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from hubbub_client.domains import Slots

FIRST_DAY = date(2026, 1, 1)


def made_up_results(registry, candidates=(), periods=1, reports=1_000_000):
    """Estimates, a manifest and the truth. Shares fall off as 1/rank², in a shuffled order."""
    rng, tables, metrics, truth = np.random.default_rng(0), [], {}, {}
    for name, metric in registry.items():
        domain = metric.scheme.domain
        values = list(domain.slots if isinstance(domain, Slots) else candidates)
        shares = rng.permutation(np.arange(1, len(values) + 1) ** -2.0)
        shares /= shares.sum()
        truth[name] = dict(zip(values, shares.tolist(), strict=True))
        days = [FIRST_DAY + timedelta(day) for day in range(periods)]
        column = pa.array(values, pa.string())
        for day in days:
            share = np.clip(shares + rng.normal(0, 0.001, len(values)), 0, 1)
            columns = {
                "metric": pa.repeat(name, len(values)),
                "period": pa.repeat(day, len(values)),
                "value": column,
                "share": share,
                "count": share * reports,
                "low": np.maximum(share - 0.002, 0),
                "high": np.minimum(share + 0.002, 1),
                "detected": share > 0.005,
            }
            tables.append(pa.table(columns))
        facts = {
            "reports": reports,
            "epsilon_report": metric.epsilon_report,
            "epsilon_permanent": metric.epsilon_permanent if metric.scheme.memoized else None,
            "smallest_detectable_share": 0.005,
            "share_not_on_list": 0.01,
        }
        metrics[name] = {
            "kind": domain.kind,
            "description": metric.description,
            "scheme": metric.scheme.fingerprint,
            "periods": {day.isoformat(): dict(facts) for day in days},
        }
    total = reports * periods * len(registry)
    manifest = {
        "reports_read": total,
        "reports_counted": total,
        "rejected": {},
        "inputs": [],
        "skipped_files": [],
        "files_without_checksums": 0,
        "not_decoded": [],
        "metrics": metrics,
    }
    return pa.concat_tables(tables), manifest, truth
