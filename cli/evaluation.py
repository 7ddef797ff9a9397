"""The commands that judge results."""

import json
from dataclasses import asdict
from typing import Any

import click

import ccbuild
from ccbuild.options.evaluation import RankOptions, ScoreOptions, StudyOptions
from ccbuild_cli import console, tables
from ccbuild_cli.commands import command, json_flag


@command(ScoreOptions)
@tables.format_option
@json_flag("Print JSON, with every metric's interval.")
def score(as_json: bool, table_format: str, **arguments: Any) -> None:
    """Score and compare folders of PREDICTIONS, or score DATASET's own composites."""
    scoring = ccbuild.score(**arguments)
    for note in scoring.notes:
        console.say(f"Note: {note}")
    if as_json:
        click.echo(json.dumps(scoring.scores, indent=1))
    else:
        tables.show_as(scoring.table, table_format)


@command(StudyOptions)
def study(**arguments: Any) -> None:
    """Write a page on which people compare the results of methods, blind.

    IMAGES is the folder of composites, and A, B and so on each hold one method's results under the same
    names. To have the composites rated too, give IMAGES again as a method.
    """
    console.show_summary(ccbuild.study(**arguments))


@command(RankOptions)
@tables.format_option
@json_flag("Print JSON.")
@click.option("--list-votes", is_flag=True, help="Print all votes as one CSV file, with the methods' names.")
def rank(as_json: bool, table_format: str, list_votes: bool, **arguments: Any) -> None:
    """Rank methods by the VOTES of a user study.

    Each is a file that the page of `study` saved, a CSV file of winner,loser and perhaps count, or a folder
    of such files.
    """
    from ccbuild.reports.tables import records_as_csv

    ranking = ccbuild.rank(**arguments)
    for note in ranking.notes:
        console.say(f"Note: {note}")
    if list_votes:
        tables.show_lines(records_as_csv(ranking.votes.records()))
    elif as_json:
        click.echo(json.dumps([asdict(rank) for rank in ranking.ranks], indent=1))
    else:
        tables.show_as(ranking.table, table_format)
