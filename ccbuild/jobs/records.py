"""The JSON and JSON Lines files that ccbuild writes and reads back."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ccbuild import __version__
from ccbuild.errors import InputError
from ccbuild.jobs.files import cannot_write, read_text

Record = TypeVar("Record")


def format_manifest(format_version: int, **content: Any) -> str:
    return (
        json.dumps(
            {"format": format_version, "ccbuild": __version__, **content}, indent=2, ensure_ascii=False
        )
        + "\n"
    )


def read_manifest(path: Path, format_version: int, parse: Callable[[dict[str, Any]], Record]) -> Record:
    """Return a manifest's content, unless a later ccbuild wrote it."""
    try:
        manifest = json.loads(read_text(path))
        if manifest["format"] <= format_version:
            return parse(manifest)
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: is damaged. Remove it, and run the command that wrote it again."
        ) from error
    raise InputError(f"{path}: has format {manifest['format']}, from a later ccbuild. Upgrade ccbuild.")


def format_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


def read_records(path: Path, parse: Callable[[dict[str, Any]], Record]) -> Iterator[Record]:
    """Yield each line's record, one at a time, since a large subset's would fill the memory."""
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield parse(json.loads(line))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{path}: line {number} is damaged. Remove the file, and build it again."
                ) from error


def append_line(path: Path, line: str) -> None:
    try:
        with path.open("ab") as file:
            file.write(f"\n{line}".encode())  # the break comes first, in case a kill tore the line before
    except OSError as error:
        raise cannot_write(path, error) from error


def read_lines(path: Path) -> Iterator[Any]:
    """Yield the JSON value on each line of a log, but for lines that a kill has torn."""
    if path.is_file():
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    yield json.loads(line)
