from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options


@click.command("demo")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default=defaults.DEMO_FOLDER,
    metavar="DIR",
    help="Folder for it all.",
)
@options.seed
@options.workers
def demo(**arguments: Any) -> None:
    """Run the whole flow on rendered sample photos."""
    result = ccbuild.demo(**arguments)
    for command, summary in result.steps.items():
        click.echo(f"\n$ ccbuild {command}")
        console.show_summary(summary)
    before, after = (result.validation.scores[method]["fmse"] for method in ("composite", "model"))
    click.echo(f"\nOn unseen scenes the model brings fMSE from {before:.0f} to {after:.0f}.")
    click.echo(f"Open {click.format_filename(result.report)}")
