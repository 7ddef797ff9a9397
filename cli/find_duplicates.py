import json
from pathlib import Path

import click

import ccbuild
from ccbuild_cli import console, options


@click.command("find-duplicates")
@click.argument("photos", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print a list of lists of paths relative to PHOTOS.")
@options.workers
def find_duplicates(photos: Path, as_json: bool, workers: int | None) -> None:
    """Group the photos in PHOTOS that show one scene."""
    found = ccbuild.find_duplicates(photos, workers=workers)
    if as_json:
        click.echo(json.dumps(found.groups, indent=2))
    elif found.groups:
        click.echo("\n\n".join("\n".join(map(click.format_filename, group)) for group in found.groups))
    for drop in found.skipped:
        console.say(f"{drop.name}: {drop.reason}. {drop.detail}")
    console.say(
        f"photos: {found.compared} compared, {len(found.skipped)} skipped; "
        f"scenes with several photos: {len(found.groups)}, holding {sum(map(len, found.groups))}"
    )
