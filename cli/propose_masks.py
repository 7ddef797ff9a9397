from typing import Any

import click

import ccbuild
from ccbuild_cli import console, options


@click.command("propose-masks")
@click.argument("work", type=options.PATH, metavar="WORK|SCENES")
@options.output("MASKS", "Folder for the masks. Whatever has a mask there already is left alone.")
@options.segmenter
@options.workers
def propose_masks(**arguments: Any) -> None:
    """Pick one or two foregrounds in each photo or scene, with SAM 2."""
    console.show_summary(ccbuild.propose_masks(**arguments))
