import json
from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import options, tables


@click.command("score")
@click.argument("dataset", type=options.PATH)
@click.argument("predictions", type=options.PATH, required=False)
@click.option(
    "--preset",
    type=click.Choice(defaults.PRESETS, case_sensitive=False),
    default=defaults.PRESET,
    help="Follow the conventions of this scoring script.",
)
@click.option("--size", default=str(defaults.SIDE), metavar="PIXELS|full", help="Side to score at.")
@click.option("--split", type=click.Choice(["test", "train"]), default="test", help="The pairs to score.")
@options.subsets
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every metric's interval.")
@options.workers
def score(as_json: bool, **arguments: Any) -> None:
    """Score a model's PREDICTIONS, or DATASET's own composites."""
    scoring = ccbuild.score(**arguments)
    if as_json:
        click.echo(json.dumps(scoring.scores, indent=1))
    else:
        tables.show_scoreboard(scoring.board)
