"""The arguments and options that several commands share, so that they are named alike everywhere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ccbuild import defaults

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The library checks that paths exist, so that the command and the Python call fail alike.
PATH = click.Path(path_type=Path)


def output(metavar: str, help_text: str) -> Decorator:
    return click.option("-o", "--output", type=PATH, required=True, metavar=metavar, help=help_text)


def masks(*, required: bool, help_text: str) -> Decorator:
    return click.option("--masks", type=PATH, required=required, metavar="MASKS", help=help_text)


def name(default: str) -> Decorator:
    return click.option("--name", default=default, help="Name of the subset; several can share one DATASET.")


def test_fraction(default: float) -> Decorator:
    return click.option(
        "--test-fraction", default=default, help="Share of the scenes to hold out for testing."
    )


seed = click.option("--seed", default=defaults.SEED, help="Seed of every random choice.")
workers = click.option(
    "--workers", type=int, help="Tasks to run at once.  [default: the cores, if memory allows]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask scheduler's workers."
)
subsets = click.option(
    "--subset", "subsets", multiple=True, metavar="NAME", help="Use only this subset; repeatable."
)
best_device = click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best there is]")
quality = click.option("--quality", default=defaults.QUALITY, help="JPEG quality, 1 to 100.")
max_size = click.option("--max-size", type=int, metavar="PIXELS", help="Reduce pictures to this longer side.")


def foreground_limits(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, default, help_text in (
        (
            "--foregrounds-per-photo",
            defaults.FOREGROUNDS_PER_PHOTO,
            "Foregrounds for each picture; the largest are kept.",
        ),
        (
            "--max-foreground",
            defaults.MAX_FOREGROUND,
            "Largest share of the picture that a foreground may cover.",
        ),
        (
            "--min-foreground",
            defaults.MIN_FOREGROUND,
            "Smallest share of the picture that a foreground may cover.",
        ),
    ):
        command = click.option(flag, default=default, help=help_text)(command)
    return command


def segmenter(command: Callable[..., Any]) -> Callable[..., Any]:
    model = click.option("--model", default=defaults.SEGMENTER, help="A SAM 2 model: hub name or folder.")
    device = click.option("--device", default="cpu", help="Where to run it: cpu, or a device such as cuda.")
    return model(device(command))
