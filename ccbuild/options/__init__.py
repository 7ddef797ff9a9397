"""Each command's arguments as one record: the source of its defaults, command line and Python signature.

Nothing here imports a library, so that `--help` is instant.
"""

import inspect
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import wraps
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from ccbuild.errors import InputError

SEED = 0
QUALITY = 95
SIDE = 256  # pictures are trained on and scored as squares of this side, as in the field's papers
MIN_SIDE = 16
WANTED: dict[type, tuple[type, str]] = {
    bool: (Integral, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}

Record = TypeVar("Record", bound="Options")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """What a field's type and default leave unsaid."""

    help: str | None  # None for an argument
    metavar: str | None = None
    flag: str | None = None  # where it is not the field's name
    choices: Collection[str] = ()
    within: tuple[float, float] = (-math.inf, math.inf)
    shapes_result: bool = True  # False where it only says how the work is done, or where it goes


def option(help: str, default: Any = MISSING, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, **more)})


def argument(metavar: str | None = None, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"option": Option(None, metavar, shapes_result=False)})


def output_option(metavar: str, help: str, default: Any = MISSING) -> Any:
    return option(help, default, metavar=metavar, shapes_result=False)


def flag_of(each: Field[Any]) -> str:
    return each.metadata["option"].flag or f"--{each.name.replace('_', '-')}"


def type_of(each: Field[Any]) -> tuple[Any, bool]:
    """Return the type that the command line gives a field, which a union names first, and if it repeats."""
    repeats = get_origin(each.type) is tuple
    kind = get_args(each.type)[0] if repeats else each.type
    return (get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind), repeats


@dataclass(frozen=True)
class Options:
    """Converts and checks its fields: text becomes a path, and a lone value a tuple."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if (value := getattr(self, each.name)) is None:
                continue
            if not type_of(each)[1]:
                object.__setattr__(self, each.name, _checked(each, value))
                continue
            several = isinstance(value, Iterable) and not isinstance(value, str)
            object.__setattr__(
                self, each.name, tuple(_checked(each, v) for v in (value if several else [value]))
            )

    def part(self, record: type[Record]) -> Record:
        """Return the options that another record shares with this one."""
        return record(
            **{each.name: getattr(self, each.name) for each in fields(record) if hasattr(self, each.name)}
        )

    def settings(self) -> dict[str, Any]:
        """Return the options that shape the result, as JSON for others to see: a path goes by its name."""
        shaping = (each.name for each in fields(self) if each.metadata["option"].shapes_result)
        return {name: _shareable(getattr(self, name)) for name in shaping}


def _checked(each: Field[Any], value: Any) -> Any:
    about, kind = each.metadata["option"], type_of(each)[0]
    if kind is Path and isinstance(value, str | PathLike):
        return Path(value)
    if about.choices and str(value).lower() not in about.choices:
        raise InputError(f"There is no {each.name} {value!r}. Choose from: {', '.join(about.choices)}.")
    if kind in WANTED and (not isinstance(value, WANTED[kind][0]) or value != value):
        raise InputError(f"{flag_of(each)} must be {WANTED[kind][1]}, not {value!r}.")
    low, high = about.within
    if kind in WANTED and not low <= value <= high:
        bounds = f"lie between {low:g} and {high:g}" if high < math.inf else f"be {low:g} or more"
        raise InputError(f"{flag_of(each)} must {bounds}, not {value!r}.")
    return kind(value) if kind in WANTED else str(value).lower() if about.choices else value


def _shareable(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_shareable(member) for member in value]
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return Path(value).resolve().name if isinstance(value, PathLike) else value


def takes(record: type[Record]) -> Callable[[Callable[[Record], Result]], Callable[..., Result]]:
    """Turn a function of one record into the public one, whose parameters are that record's fields."""

    def decorate(function: Callable[[Record], Result]) -> Callable[..., Result]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            return function(record(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        call.__signature__ = inspect.signature(record).replace(return_annotation=returned)  # type: ignore[attr-defined]
        return call

    return decorate


@dataclass(frozen=True, kw_only=True)
class Parallel(Options):
    workers: int | None = option(
        "Tasks to run at once.  [default: the cores, if memory allows]",
        None,
        within=(1, math.inf),
        shapes_result=False,
    )


@dataclass(frozen=True, kw_only=True)
class Clustered(Parallel):
    scheduler: str | None = option(
        "Run the tasks on this Dask scheduler's workers.", None, metavar="ADDRESS", shapes_result=False
    )


@dataclass(frozen=True, kw_only=True)
class Writing(Options):
    overwrite: bool = option(
        "Replace another job's result, or files that you have changed.", False, shapes_result=False
    )


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option("Seed of every random choice.", SEED)


@dataclass(frozen=True, kw_only=True)
class OfSubsets(Options):
    subsets: tuple[str, ...] = option(
        "Use only this subset; repeatable.", (), flag="--subset", metavar="NAME"
    )
