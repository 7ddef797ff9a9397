"""The lines of a subset's pairs.jsonl, read one at a time, since a large subset's would fill the memory."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccbuild.dataset.layout import PAIRS
from ccbuild.errors import InputError


def pair_records(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each composite's file name and its record; nothing if the subset has no pairs.jsonl."""
    path = folder / PAIRS
    if not path.is_file():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    record = json.loads(line)
                    yield record["composite"].rpartition("/")[2], record
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{path}: line {number} is damaged. Build the dataset again, or remove this file."
                ) from error
