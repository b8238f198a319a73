"""`hubbub survey`: one module for each subcommand."""

import click

from hubbub_cli.commands.survey import estimate, explore, instructions, plan, regress


@click.group(
    commands=[module.command for module in (plan, instructions, estimate, regress, explore)]
)
def command() -> None:
    """Plan and analyze a randomized-response survey.

    Each respondent flips a private coin, and the coin sometimes answers for them. No answer proves
    anything, and the rate in the crowd can still be estimated.
    """
