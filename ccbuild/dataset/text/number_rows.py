"""Small text files of bare numbers, as datasets ship them and as spreadsheets save them again."""

import re
from pathlib import Path

from ccbuild.dataset.text.tables import parse_number, read_text

MAX_BYTES = 2**20
NUMBER = re.compile(r"[-+\u2212]?(\d|[.,]\d)")


def read_number_rows(path: Path) -> dict[int, list[float]]:
    """Return the rows of two or more numbers, by line. Titles, headers and empty rows are passed over."""
    rows = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        cells = _cells(line)
        if sum(bool(NUMBER.match(cell)) for cell in cells) > max(len(cells) / 2, 1):
            rows[number] = [parse_number(cell, f"{path}, line {number}") for cell in cells]
    return rows


def _cells(line: str) -> list[str]:
    """Split at the first separator that the line has; beside any other, commas are decimal commas."""
    spaced = re.search(r"\d +[-+]?\d", line)
    marks = (";", "\t", "|", '","', " " if spaced else ",")
    separator = next((mark for mark in marks if mark in line), None)
    return [cell for raw in line.split(separator) if (cell := raw.strip().strip('"').strip())]
