from collections.abc import Sequence
from pathlib import Path

import click

from hubbub_cli import console, options
from hubbub_client import Registry


@click.command("decode")
@click.argument(
    "paths", nargs=-1, required=True, type=options.INPUT_FILE, metavar="COUNTS.parquet..."
)
@options.registry
@options.out_folder
def command(paths: Sequence[Path], registry: Registry, out: Path) -> None:
    """Estimate again from the counts of earlier runs.

    Use it to try other candidates, or to merge late reports with those already counted. Counts
    that share an input file are refused.
    """
    from hubbub_cli.publishing import check_out, publish
    from hubbub_pipelines.counts import merge_counts
    from hubbub_pipelines.results import decode_counts

    check_out(out)
    with console.progress("Reading the counts"):
        counts = merge_counts(paths)
    with console.progress("Decoding", counts.tallies.counted) as advance:
        results = decode_counts(
            counts, registry, one_secret=counts.one_secret, processes=True, advance=advance
        )
    publish(results, registry, out)
