"""`hubbub rappor decode` by each route, beside a plain Python loop that sums the same reports."""

import csv
import gzip
import hashlib
import itertools
import tempfile
from pathlib import Path

import numpy as np
from measure import best_seconds, run_hubbub, show

BITS, HASHES, COHORTS = 128, 2, 16
BLOCK = 20_000


def write_study(folder):
    """Counts of pure noise, and a block of such reports as text."""
    rng = np.random.default_rng(0)
    (folder / "params.csv").write_text(f"k,h,m,p,q,f\n{BITS},{HASHES},{COHORTS},0.5,0.75,0.5\n")
    counts = np.c_[np.full(COHORTS, 10**5), rng.binomial(10**5, 0.5625, (COHORTS, BITS))]
    np.savetxt(folder / "counts.csv", counts, "%d", ",")
    rows = (rng.random((BLOCK, BITS)) < 0.5625).astype(np.uint8) + ord("0")
    return b"".join(
        b"c%d,%d,,,%b\n" % (n, n % COHORTS, row.tobytes()) for n, row in enumerate(rows)
    )


def write_candidates(folder, count):
    with (folder / "candidates.txt").open("w") as names, (folder / "map.csv").open("w") as rows:
        for name in (f"site-{number}.example.org" for number in range(count)):
            positions = (
                cohort * BITS + byte % BITS + 1
                for cohort in range(COHORTS)
                for byte in hashlib.md5(cohort.to_bytes(4) + name.encode()).digest()[:HASHES]
            )
            print(name, file=names)
            print(name, *positions, sep=",", file=rows)


def decode(folder, **files):
    options = itertools.chain(*((f"--{option}", folder / name) for option, name in files.items()))
    fixed = ("--params", folder / "params.csv", "--out", folder / "estimates.csv")
    return run_hubbub("rappor", "decode", *fixed, *options)


def sum_plainly(block):
    ones = [[0] * BITS for _ in range(COHORTS)]
    for _, cohort, _, _, irr in csv.reader(block.decode().splitlines()):
        row = ones[int(cohort)]
        for bit, digit in enumerate(reversed(irr)):
            if digit == "1":
                row[bit] += 1


def reports(folder, block):
    plain = best_seconds(lambda: sum_plainly(block)) / BLOCK
    header = b"client,cohort,bloom,prr,irr\n"
    for name, pack in (("reports.csv", bytes), ("reports.csv.gz", gzip.compress)):
        runs, packed = {}, pack(block)
        for count in (500_000, 5_000_000):
            with (folder / name).open("wb") as file:
                file.writelines([pack(header), *[packed] * (count // BLOCK)])
            runs[count] = decode(folder, reports=name, candidates="candidates.txt")
        each = (runs[5_000_000].seconds - runs[500_000].seconds) / 4_500_000
        show(f"--reports {name} ({1 / each:,.0f} reports a second)", plain / each, "× a loop")
        for count, run in runs.items():
            show(f"  peak memory at {count:,} reports", run.peak_megabytes, "MB")


def candidates(folder):
    for count in (1000, 100_000):
        write_candidates(folder, count)
        for option, name in (("candidates", "candidates.txt"), ("map", "map.csv")):
            run = decode(folder, counts="counts.csv", **{option: name})
            show(f"--counts --{option}, {count:,} ({run.peak_megabytes:.0f} MB)", run.seconds, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        block = write_study(Path(name))
        write_candidates(Path(name), 100)
        reports(Path(name), block)
        candidates(Path(name))
