"""`hubbub benchmark` as clients and candidates grow, and `hubbub audit` with default settings."""

import tempfile
from pathlib import Path

from measure import run_hubbub, show

PRIVACY = "epsilon = 1\nepsilon_permanent = 2\nmax_values = 1"
KINDS = {
    "string": 'kind = "string"',
    "category of 3": 'kind = "category"\ncategories = ["light", "dark", "system"]',
    "category of 500": f'kind = "category"\ncategories = {list(map(str, range(500)))}',
}


def benchmark(folder):
    quick = ("benchmark", "--quick", "--seed", 1, "--out", folder / "out")
    show("hubbub benchmark --quick", run_hubbub(*quick).seconds, "s", at_most=60)
    few, many = (run_hubbub(*quick, "--clients", clients).seconds for clients in (10**3, 10**8))
    show("  100 million clients against a thousand", many / few, "× the time")
    histogram = folder / "histogram.csv"
    rows = (f"site-{rank}.example.org,{10**8 // rank}\n" for rank in range(1, 100_001))
    histogram.write_text("value,count\n" + "".join(rows))
    run = run_hubbub(*quick, histogram)
    show("  with 100,000 values", run.seconds, "s", at_most=60)
    show("  peak memory", run.peak_megabytes, "MB")


def audit(folder):
    registry = folder / "metrics.toml"
    for name, keys in KINDS.items():
        registry.write_text(f"[metrics.m]\n{keys}\n{PRIVACY}\n")
        run = run_hubbub("audit", "--registry", registry)
        show(f"hubbub audit, {name}", run.seconds, "s", at_most=60)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        benchmark(Path(name))
        audit(Path(name))
