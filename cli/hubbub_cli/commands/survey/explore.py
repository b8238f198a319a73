"""`hubbub survey explore`."""

from pathlib import Path

import click


@click.command("explore")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="explore.html",
    help="The HTML file to write.",
)
def command(out: Path) -> None:
    """Write a page that teaches the idea, with sliders to play with."""
    from hubbub_cli.pages.explorer import render_explorer
    from hubbub_pipelines.outputs import replacing

    with replacing(out.parent, [out.name]) as draft:
        (draft / out.name).write_text(render_explorer(), encoding="utf-8")
    click.echo(out.resolve().as_uri())
