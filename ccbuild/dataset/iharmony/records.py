"""The lines of a subset's pairs.jsonl."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccbuild.dataset.iharmony.layout import PAIRS
from ccbuild.dataset.text.json_files import read_records


def pair_records(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each composite's file name and its record; nothing if the subset has no pairs.jsonl."""
    if (folder / PAIRS).is_file():
        yield from read_records(
            folder / PAIRS, lambda record: (record["composite"].rpartition("/")[2], record)
        )
