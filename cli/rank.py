import json
from dataclasses import asdict
from pathlib import Path

import click

import ccbuild
from ccbuild_cli import console, options, tables


@click.command("rank")
@click.argument("votes", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def rank(votes: Path, as_json: bool) -> None:
    """Rank methods by VOTES, a CSV file of winner,loser and perhaps count."""
    ranking = ccbuild.rank(votes)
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
