import os
from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options, tables


@click.command("validate")
@click.argument("dataset", type=options.PATH)
@options.output("RUN", "Folder for the weights, scores.json and report.html. Repeat the command to resume.")
@click.option(
    "--model",
    type=click.Choice(defaults.MODELS, case_sensitive=False),
    help=f"The small bundled model, or the paper's and its ablations.  [default: {defaults.MODEL}]",
)
@click.option("--minutes", type=float, help="Train for this long; reading and scoring come on top.")
@click.option(
    "--steps", type=int, help="Train for this many steps, which repeats exactly.  [default: by model]"
)
@options.subsets
@click.option("--init", type=options.PATH, metavar="RUN", help="Fine-tune this run's model.")
@click.option(
    "--test-on",
    type=options.PATH,
    multiple=True,
    metavar="OTHER",
    help="Score on this dataset too; repeatable.",
)
@click.option(
    "--shortcut-check",
    is_flag=True,
    help="Train again with the background hidden, to see whether it matters.",
)
@click.option(
    "--size",
    type=int,
    metavar="PIXELS",
    help=f"Side of the pictures that the model sees.  [default: {defaults.SIDE}]",
)
@click.option("--width", type=int, help=f"IIH's base channels.  [default: {defaults.IIH_WIDTH}]")
@click.option(
    "--loss-weights",
    type=click.Choice(["code", "paper"], case_sensitive=False),
    help="IIH's loss weights, as in its authors' code or paper.  [default: code]",
)
@click.option("--batch-size", type=int, help="Pairs in a step, for each process.  [default: by model]")
@click.option("--learning-rate", type=float, help="The highest learning rate.  [default: by model]")
@click.option(
    "--hold-out", default=defaults.HOLD_OUT, help="Share of the training scenes that chooses the checkpoint."
)
@click.option("--compile", is_flag=True, help="Train through torch.compile: slow to start, then quicker.")
@options.best_device
@options.seed
@options.workers
def validate(**arguments: Any) -> None:
    """Train a harmonizer on DATASET, and score it on the test split."""
    validation = ccbuild.validate(**arguments)
    if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks for all
        return
    for examination in validation.examinations:
        click.echo(f"Test split of {click.format_filename(examination.dataset)}")
        tables.show_scoreboard(examination.board)
        for finding in examination.findings:
            click.echo(console.printable(finding.text))
        click.echo()
    console.show_summary(validation.summary)
