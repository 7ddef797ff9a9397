from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options


@click.command("export")
@click.argument("dataset", type=options.PATH)
@click.option(
    "--format",
    type=click.Choice(defaults.EXPORT_FORMATS, case_sensitive=False),
    required=True,
    help="The layout to write.",
)
@options.output("DIR", "Folder for the export, outside DATASET.")
@options.max_size
@click.option("--size", type=int, metavar="PIXELS", help="Resize pictures to squares of this side.")
@click.option("--quality", default=defaults.QUALITY, help="JPEG quality of resized pictures, 1 to 100.")
@click.option("--shard-size", default=defaults.SHARD_SIZE, metavar="PAIRS", help="Most pairs in one shard.")
@options.subsets
@options.workers
def export(**arguments: Any) -> None:
    """Write DATASET in the layout that another trainer wants."""
    console.show_summary(ccbuild.export(**arguments), unnamed=())
