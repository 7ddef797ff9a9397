"""Make a click command from a record of options."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any

import click

from ccbuild.options import Options, flag_of, type_of


def command(record: type[Options]) -> Callable[[Callable[..., None]], click.Command]:
    """The function gets the record's fields as keywords, beside those of its own `click.option`s."""
    # A command's own options come first, and those that many share last.
    owners = [owner for owner in record.__mro__ if issubclass(owner, Options)]
    order = list(dict.fromkeys(name for owner in owners for name in owner.__annotations__))
    parameters = [
        _parameter(each) for each in sorted(fields(record), key=lambda each: order.index(each.name))
    ]
    return click.command(params=parameters)


def json_flag(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--json", "as_json", is_flag=True, help=help_text)


def _parameter(each: Field[Any]) -> click.Parameter:
    about, (kind, repeats) = each.metadata["option"], type_of(each)
    if about.choices:
        kind = click.Choice(list(about.choices), case_sensitive=False)
    elif kind is Path:
        kind = click.Path(path_type=Path)  # the library checks that it exists, so that both fail alike
    shared: dict[str, Any] = {"type": kind, "metavar": about.metavar, "required": each.default is MISSING}
    if about.help is None:
        return click.Argument([each.name], nargs=-1 if repeats else 1, **shared)
    if each.default not in (MISSING, None, ()):
        shared["default"] = each.default
    flag = f"{flag_of(each)}/--no-{flag_of(each)[2:]}" if each.default is True else flag_of(each)
    flags = ["-o"] * (each.name == "output") + [flag, each.name]
    if kind is bool:  # given a type, click 8.2.0 never sets a flag
        shared |= {"type": None, "is_flag": True}
    return click.Option(flags, help=about.help, multiple=repeats, **shared)
