from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options


@click.command("make-composites")
@click.argument("work", type=options.PATH)
@options.masks(required=True, help_text="A folder of masks, or a COCO, LabelMe or CVAT file.")
@options.output("DATASET", "Root of the dataset, in the iHarmony4 layout.")
@click.option("--references", default=defaults.REFERENCES, help="Composites for each foreground.")
@click.option(
    "--method",
    type=click.Choice(["default", "paper"], case_sensitive=False),
    default="default",
    help="How to fit a light; paper is the ccHarmony paper's fit exactly.",
)
@click.option(
    "--lights",
    metavar="WORK|DIR|spectral",
    help="Take references from another WORK, from ccHarmony CSV files, or from rendered charts.",
)
@options.name(defaults.COMPOSITES_NAME)
@options.test_fraction(defaults.TEST_FRACTION)
@click.option(
    "--split-lists",
    type=options.PATH,
    multiple=True,
    help="A published train or test list, or a folder of them. Can be repeated.",
)
@options.foreground_limits
@options.max_size
@options.quality
@options.seed
@click.option("--device", default="cpu", help="Where to relight: cpu, or a torch device such as cuda.")
@options.workers
@options.scheduler
def make_composites(**arguments: Any) -> None:
    """Relight each foreground under other lights."""
    console.show_summary(ccbuild.make_composites(**arguments))
