"""The commands that choose photos and make their masks."""

import json
from contextlib import suppress
from typing import Any

import click

import ccbuild
from ccbuild.options.labelling import ProposalOptions, ReviewOptions
from ccbuild.options.photos import DuplicateOptions, ExtractOptions
from ccbuild_cli import console
from ccbuild_cli.commands import command, json_flag


@command(ExtractOptions)
def extract_checkers(**arguments: Any) -> None:
    """Find and read the charts in PHOTOS, select photos and choose crops."""
    console.show_summary(ccbuild.extract_checkers(**arguments))


@command(ProposalOptions)
def propose_masks(**arguments: Any) -> None:
    """Pick one or two foregrounds in each photo or scene, with SAM 2."""
    console.show_summary(ccbuild.propose_masks(**arguments))


@command(ReviewOptions)
@click.option("--open", "open_page", is_flag=True, help="Open the page in the browser.")
def review(open_page: bool, **arguments: Any) -> None:
    """Check masks, charts and verdicts, or reject pairs, on a local page."""
    with ccbuild.review(**arguments) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        console.say("Open that address in a browser. Changes are saved as you make them; Ctrl-C stops.")
        if open_page:
            click.launch(server.url)
        server.wait()
    for note in server.notes:
        console.say(note)


@command(DuplicateOptions)
@json_flag("Print a list of lists of paths relative to PHOTOS.")
def find_duplicates(as_json: bool, **arguments: Any) -> None:
    """Group the photos in PHOTOS that show one scene."""
    found = ccbuild.find_duplicates(**arguments)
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
