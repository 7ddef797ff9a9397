"""The commands that train and apply a model."""

import os
from typing import Any

import click

import ccbuild
from ccbuild.options.training import HarmonizeOptions, ValidateOptions
from ccbuild_cli import console, tables
from ccbuild_cli.commands import command


@command(ValidateOptions)
def validate(**arguments: Any) -> None:
    """Train a harmonizer on DATASET, and score it on the test split."""
    validation = ccbuild.validate(**arguments)
    if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks for all
        return
    for evaluation in validation.evaluations:
        click.echo(f"Test split of {click.format_filename(evaluation.dataset)}")
        tables.show_scoreboard(evaluation.board)
        for finding in evaluation.findings:
            click.echo(console.printable(finding.text))
        click.echo()
    console.show_summary(validation.summary)


@command(HarmonizeOptions)
def harmonize(**arguments: Any) -> None:
    """Apply RUN's model to a picture and its mask, or to two folders."""
    console.show_summary(ccbuild.harmonize(**arguments))
