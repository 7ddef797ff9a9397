"""The commands that build, check and export a DATASET."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

import click

import ccbuild
from ccbuild.options.datasets import (
    BuildOptions,
    CheckOptions,
    CompositeOptions,
    DemoOptions,
    ExportOptions,
    HviditOptions,
)
from ccbuild_cli import console
from ccbuild_cli.commands import command, json_flag


@command(DemoOptions)
def demo(**arguments: Any) -> None:
    """Run the whole flow on rendered sample photos."""
    result = ccbuild.demo(**arguments)
    for typed, summary in result.steps.items():
        click.echo(f"\n$ ccbuild {typed}")
        console.show_summary(summary)
    before, after = (result.validation.scores[method]["fmse"] for method in ("composite", "model"))
    click.echo(f"\nOn unseen scenes the model brings fMSE from {before:.0f} to {after:.0f}.")
    click.echo(f"Open {click.format_filename(result.report)}")


@command(CompositeOptions)
def make_composites(**arguments: Any) -> None:
    """Change each foreground's light, and paste it back."""
    console.show_summary(ccbuild.make_composites(**arguments))


@command(HviditOptions)
def make_hvidit(**arguments: Any) -> None:
    """Swap foregrounds between shots of one scene under different lights.

    SCENES is VIDIT's folder of files such as Image000_2500_N.png, or holds one folder for each scene.
    """
    console.show_summary(
        ccbuild.make_hvidit(**arguments), unnamed=(*console.ROUTINE_REASONS, "photo-dropped")
    )


@command(CheckOptions)
@json_flag("Print the faults, notes and counts as JSON.")
def check(as_json: bool, **arguments: Any) -> None:
    """Verify any DATASET in the iHarmony4 layout.

    Prints a line for each fault, and exits with 1 if there is any.
    """
    audit = ccbuild.check(**arguments)
    if as_json:
        click.echo(json.dumps({"passed": audit.passed, **asdict(audit)}, indent=1))
    else:
        for fault in audit.faults:
            click.echo(console.printable(f"{fault.file}: {fault.rule}. {fault.detail}"))
        for note in audit.notes:
            console.say(f"Note: {note}")
        rules = ", ".join(f"{n} {rule}" for rule, n in Counter(f.rule for f in audit.faults).items())
        click.echo(
            "checked: " + ", ".join(console.counted(count, noun) for noun, count in audit.checked.items())
        )
        click.echo(f"faults: {len(audit.faults)} ({rules})" if rules else "faults: none")
    click.get_current_context().exit(0 if audit.passed else 1)


@command(ExportOptions)
def export(**arguments: Any) -> None:
    """Write DATASET in the layout that another trainer wants."""
    console.show_summary(ccbuild.export(**arguments), unnamed=())


@command(BuildOptions)
def build(**arguments: Any) -> None:
    """Run the whole flow that the file RECIPE describes."""
    for step, summary in ccbuild.build(**arguments).items():
        click.echo(f"\n{console.printable(step)}")
        console.show_summary(summary)
