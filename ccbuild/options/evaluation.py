"""The options of the commands that judge results."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from ccbuild.errors import InputError
from ccbuild.options import (
    MIN_SIDE,
    SIDE,
    OfSubsets,
    Options,
    Parallel,
    Seeded,
    Writing,
    argument,
    option,
    output_option,
)

PRESETS = ("standard", "dovenet", "issam", "pctnet", "iih")
SIDES = range(MIN_SIDE, 8193)

Function = Callable[[Any, Any], Any]  # from a composite and its mask to the result, as arrays


def side_of(size: int | str | None) -> int | None:
    """Return the side of the square that a `size` asks for, or None for the pictures' own size."""
    if size is None or str(size).lower() == "full":
        return None
    if not str(size).isdecimal() or int(size) not in SIDES:
        raise InputError(f"--size must be 'full' or a number from {SIDES[0]} to {SIDES[-1]}, not {size!r}.")
    return int(size)


@dataclass(frozen=True, kw_only=True)
class OfMethods(Options):
    """A record with `predictions`, which in Python may be a dictionary whose keys are the `names`."""

    names: tuple[str, ...] = option(
        "A method's name; give one for each folder, in order.  [default: the folder's]",
        (),
        flag="--name",
        metavar="NAME",
    )

    def __post_init__(self) -> None:
        if isinstance(named := vars(self)["predictions"], Mapping):
            vars(self).update(names=tuple(named), predictions=tuple(named.values()))
        super().__post_init__()


@dataclass(frozen=True)
class ScoreOptions(OfMethods, Parallel, OfSubsets):
    dataset: Path = argument()
    predictions: tuple[Path | Function, ...] = argument(default=())
    _: KW_ONLY
    preset: str = option("Follow the conventions of this scoring script.", PRESETS[0], choices=PRESETS)
    size: str | int = option("Side to score at.", SIDE, metavar="PIXELS|full")
    split: str = option("The pairs to score.", "test", choices=("test", "train"))
    baseline: str | None = option(
        "Take differences from this method, or from 'composite'.  [default: the first of several]",
        None,
        metavar="NAME",
    )


@dataclass(frozen=True)
class StudyOptions(OfMethods, Seeded, Parallel, Writing):
    images: Path = argument()
    predictions: tuple[Path, ...] = argument("A B ...")
    output: Path = output_option("DIR", "Folder for the page and its pictures.")
    _: KW_ONLY
    question: str = option("What raters are asked.", "Which picture looks more realistic?")
    trials: int | None = option(
        "Comparisons for each rater.  [default: every two methods on every picture]",
        None,
        within=(1, math.inf),
    )
    max_size: int = option(
        "Reduce pictures to this longer side.", 1280, metavar="PIXELS", within=(MIN_SIDE, math.inf)
    )


@dataclass(frozen=True)
class RankOptions(Options):
    votes: tuple[Path, ...] = argument()
    _: KW_ONLY
    count: str | None = option(
        "The column of tallies, or 'none' if each row is one vote.  [default: found by its name]",
        None,
        metavar="COLUMN",
    )
