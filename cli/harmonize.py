from typing import Any

import click

import ccbuild
from ccbuild_cli import console, options


@click.command("harmonize")
@click.argument("run", type=options.PATH)
@click.argument("image", type=options.PATH)
@click.argument("mask", type=options.PATH)
@options.output("OUT", "A .png or .jpg file, or a folder.")
@options.best_device
@options.workers
def harmonize(**arguments: Any) -> None:
    """Apply RUN's model to a picture and its mask, or to two folders."""
    console.show_summary(ccbuild.harmonize(**arguments))
