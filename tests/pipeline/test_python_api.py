"""The notebook functions and the Beam transforms, as a team's own code calls them."""

import apache_beam as beam
import duckdb
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from hubbub_client import HubbubError
from hubbub_pipelines.notebook import decode_tallies, tally_reports
from hubbub_pipelines.transforms import DecodeTallies, ReadReports, TallyFiles, TallyReports
from pipeline.samples import REGISTRY, as_others_write, cells_of, count_plainly, reports, write

CANDIDATES = {"site": ["a.org", "b.org"]}


def new_pipeline():
    return beam.Pipeline(FnApiRunner(), PipelineOptions([]))


def test_a_table_is_decoded_with_no_files():
    tallies = tally_reports(reports(rows=20_000), REGISTRY)
    first, second = decode_tallies(tallies, REGISTRY, CANDIDATES).estimates.to_pylist()
    assert (first["value"], first["reports"], first["epsilon_permanent"]) == ("a.org", 20_000, None)
    for row, truth in [(first, 0.75), (second, 0.25)]:  # a false alarm in 4e-9 of seeds
        assert abs(row["unbiased"] - truth) < 6 * row["std_error"] < 0.2


@pytest.mark.parametrize("convert", [lambda it: it.to_pandas(), duckdb.from_arrow, lambda it: [it]])
def test_frames_relations_and_streams_are_tallied_alike(convert):
    table = as_others_write(reports(), reports("flag"))
    assert cells_of(tally_reports(convert(table), REGISTRY)) == count_plainly(table)


@pytest.mark.parametrize(
    ("candidates", "cause"),
    [
        ({"sight": ["a.org"]}, "no such metric"),
        ({"site": "a.org"}, "a list of strings"),
        ({"site": [7]}, "a list of strings"),
        ({"site": []}, "at least one candidate"),
        (None, "sites.txt"),
    ],
)
def test_unusable_candidates_are_refused(candidates, cause):
    with pytest.raises(HubbubError, match=cause):
        decode_tallies(tally_reports(reports(), REGISTRY), REGISTRY, candidates)


@pytest.mark.parametrize("at_once", [False, True])
def test_the_transforms_give_what_the_notebook_gives(tmp_path, at_once):
    tables = {name: reports(name) for name in REGISTRY}
    expected = [("", [])]
    for name, table in tables.items():
        write(tmp_path / f"{name}.parquet", table)
        results = decode_tallies(tally_reports(table, REGISTRY), REGISTRY, CANDIDATES)
        expected.append((name, results.estimates["share"].to_pylist()))
    with new_pipeline() as pipeline:
        if at_once:
            tallies = pipeline | TallyFiles(tmp_path, REGISTRY)
        else:
            tallies = pipeline | ReadReports(tmp_path) | TallyReports(REGISTRY)
        decoded = tallies | DecodeTallies(REGISTRY, CANDIDATES)
        shares = decoded | beam.MapTuple(lambda name, it: (name, it.estimates["share"].to_pylist()))
        assert_that(shares, equal_to(expected))


def test_other_windows_are_refused():
    windowed = new_pipeline() | beam.Create([]) | beam.WindowInto(beam.window.FixedWindows(60))
    with pytest.raises(HubbubError, match="global window"):
        windowed | TallyReports(REGISTRY)
