import csv
import gzip
import hashlib

import numpy as np
import pytest

BITS, HASHES, COHORTS, REPORTS = 16, 2, 4, 6000
# The two spellings of café are different strings to Google's clients.
SHARES = {"apple": 0.4, "caf\u00e9": 0.3, '=1+1, "b"': 0.3, "cafe\u0301": 0, "007": 0, " NA": 0}


def bloom_bits(value, cohort):
    digest = hashlib.md5(cohort.to_bytes(4, "big") + value.encode()).digest()
    return [byte % BITS for byte in digest[:HASHES]]


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


@pytest.fixture(scope="session")
def shares():
    return SHARES


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """One study in all of Google's formats, from a plain version of its client."""
    folder, rng = tmp_path_factory.mktemp("google"), np.random.default_rng(1)
    f, p, q = 0.2, 0.25, 0.75
    reports, counts = [], np.zeros((COHORTS, BITS + 1), int)
    for client, value in enumerate(rng.choice(list(SHARES), REPORTS, p=list(SHARES.values()))):
        cohort = client % COHORTS
        bloom = np.isin(range(BITS), bloom_bits(value, cohort))
        kept = np.where(rng.random(BITS) < f, rng.random(BITS) < 0.5, bloom)
        sent = (rng.random(BITS) < np.where(kept, q, p)).astype(int)
        counts[cohort] += [1, *sent]
        reports.append([f"c{client}", cohort, "", "not read", "".join(map(str, sent[::-1]))])

    def positions(value):
        return [c * BITS + bit + 1 for c in range(COHORTS) for bit in bloom_bits(value, c)]

    write_rows(folder / "params.csv", ["khmpqf", [BITS, HASHES, COHORTS, p, q, f]])
    write_rows(folder / "reports.csv", [["client", "cohort", "bloom", "prr", "irr"], *reports])
    write_rows(folder / "counts.csv", counts)
    write_rows(folder / "map.csv", ([value, *positions(value)] for value in SHARES))
    (folder / "candidates.txt").write_bytes("".join(f"{value}\n" for value in SHARES).encode())
    (folder / "reports.csv.gz").write_bytes(gzip.compress((folder / "reports.csv").read_bytes()))
    return {path.name.removesuffix(".csv").removesuffix(".txt"): path for path in folder.iterdir()}


@pytest.fixture
def decode(hubbub, files, tmp_path):
    """Runs the command on the study, with some files changed. Gives its CSV, or its complaint."""

    def run(*, fails=False, out=tmp_path / "estimates.csv", **changed):
        chosen = {
            "params": files["params"],
            **({} if "reports" in changed else {"counts": files["counts"]}),
            **({} if "map" in changed else {"candidates": files["candidates"]}),
        }
        for option, content in changed.items():
            chosen[option] = tmp_path / f"{option}.csv" if isinstance(content, bytes) else content
            if isinstance(content, bytes):
                chosen[option].write_bytes(content)
        options = [part for option, path in chosen.items() for part in (f"--{option}", path)]
        run.result = hubbub("rappor", "decode", *options, "--out", out, fails=fails)
        return run.result.stderr if fails else out.read_text(encoding="utf-8")

    return run
