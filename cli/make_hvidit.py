from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options

ROUTINE_DROPS = (*console.ROUTINE_REASONS, "photo-dropped")


@click.command("make-hvidit")
@click.argument("scenes", type=options.PATH)
@options.masks(required=True, help_text="Masks, each named after its scene or after one of its shots.")
@options.output("DATASET", "Root of the dataset, in the iHarmony4 layout.")
@click.option(
    "--pairs-per-mask",
    default=defaults.PAIRS_PER_MASK,
    help="Composites for each mask, spread over temperature, direction and strength of change.",
)
@options.name(defaults.HVIDIT_NAME)
@options.test_fraction(defaults.HVIDIT_TEST_FRACTION)
@options.foreground_limits
@options.max_size
@options.quality
@options.seed
@options.workers
@options.scheduler
def make_hvidit(**arguments: Any) -> None:
    """Swap foregrounds between shots of one scene under different lights.

    SCENES is VIDIT's folder of files such as Image000_2500_N.png, or holds one folder for each scene.
    """
    console.show_summary(ccbuild.make_hvidit(**arguments), unnamed=ROUTINE_DROPS)
