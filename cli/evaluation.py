"""The commands that judge results."""

import json
from dataclasses import asdict
from typing import Any

import click

import ccbuild
from ccbuild.options.evaluation import RankOptions, ScoreOptions
from ccbuild_cli import console, tables
from ccbuild_cli.commands import command, json_flag


@command(ScoreOptions)
@json_flag("Print JSON, with every metric's interval.")
def score(as_json: bool, **arguments: Any) -> None:
    """Score a model's PREDICTIONS, or DATASET's own composites."""
    scoring = ccbuild.score(**arguments)
    if as_json:
        click.echo(json.dumps(scoring.scores, indent=1))
    else:
        tables.show_scoreboard(scoring.board)


@command(RankOptions)
@json_flag("Print JSON.")
def rank(as_json: bool, **arguments: Any) -> None:
    """Rank methods by VOTES, a CSV file of winner,loser and perhaps count."""
    ranking = ccbuild.rank(**arguments)
    for note in ranking.notes:
        console.say(f"Note: {note}")
    if as_json:
        click.echo(json.dumps([asdict(rank) for rank in ranking.ranks], indent=1))
        return
    rows = [
        [
            r.method,
            f"{r.score:.3f}",
            "{:.3f} to {:.3f}".format(*r.interval),
            f"{r.wins:.12g}",
            f"{r.losses:.12g}",
        ]
        for r in ranking.ranks
    ]
    tables.show_table([["method", "B-T score", "95% interval", "wins", "losses"], *rows], labels=1)
