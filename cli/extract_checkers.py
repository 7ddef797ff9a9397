from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options


@click.command("extract-checkers")
@click.argument("photos", type=options.PATH)
@options.output("WORK", "Folder for photos.jsonl, decisions.csv and report.html.")
@options.masks(
    required=False,
    help_text="Your masks: they are not read as photos, and of near-duplicates a masked one is kept.",
)
@click.option("--assume-neutral", is_flag=True, help="Keep photos with no chart, as if in standard light.")
@click.option("--write-crops", is_flag=True, help="Save each kept photo's crop in WORK/crops, for labelling.")
@click.option(
    "--min-crop", default=defaults.MIN_CROP, help="Drop a photo whose crop keeps less than this share."
)
@click.option(
    "--detector",
    type=click.Choice(["ccbuild", "colour"], case_sensitive=False),
    default="ccbuild",
    help="ccbuild's own chart finder, or colour-checker-detection.",
)
@click.option(
    "--annotations",
    type=options.PATH,
    metavar="DIR",
    help="Chart coordinates from NUS, Gehler or Rendered WB.",
)
@click.option(
    "--patch-colors",
    type=options.PATH,
    metavar="DIR",
    help="Take each photo's light from its ccHarmony CSV file.",
)
@options.workers
@options.scheduler
def extract_checkers(**arguments: Any) -> None:
    """Find and read the charts in PHOTOS, select photos and choose crops."""
    console.show_summary(ccbuild.extract_checkers(**arguments))
