import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

import ccbuild
from ccbuild_cli import console, options


@click.command("check")
@click.argument("dataset", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the faults, notes and counts as JSON.")
@options.workers
def check(dataset: Path, as_json: bool, workers: int | None) -> None:
    """Verify any DATASET in the iHarmony4 layout.

    Prints a line for each fault, and exits with 1 if there is any.
    """
    audit = ccbuild.check(dataset, workers=workers)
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
