"""Read and write CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ccbuild.errors import InputError

MAX_TEXT_BYTES = 64 * 2**20
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, to begin an error with
    cells: dict[str, str]  # by lower-case column name, stripped

    def get(self, column: str) -> str:
        return self.cells.get(column, "")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is larger than the limit of {max_bytes // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """Return the rows under the header, which is the first line that names every `required` column.

    That line also tells the separator. Titles above it, repeats of it and empty rows are passed over.
    """
    lines = read_text(path).split("\n")
    try:
        start, separator, header = find_header(path, lines, required)
        reader = csv.reader(
            (f"{line}\n" for line in lines[start + 1 :]),
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
        )
        rows = []
        for cells in reader:
            place = f"{path}, line {start + 1 + reader.line_num}"
            if not "".join(cells).strip() or column_names(cells) == header:
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{place}: has more cells than the header. Quote cells that hold '{separator}'."
                )
            rows.append(Row(place, dict(zip(header, map(unescape_cell, cells), strict=False))))
    except csv.Error as error:
        raise InputError(f"{path}: is not valid CSV ({error}). Check its quotation marks.") from error
    return rows


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return CSV in which no cell can run as a formula, marked as UTF-8 for spreadsheets."""
    text = io.StringIO()
    escaped = (map(escape_cell, row) for row in rows)
    csv.writer(text).writerows([header, *escaped])
    return f"\ufeff{text.getvalue()}"


def parse_number(text: str, place: str) -> float:
    """Return a finite number, written with a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{place}: '{text}' is not a number.")
    return number


def find_header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:LINES_ABOVE_HEADER]):
        splits = {
            s: column_names(next(csv.reader([line], delimiter=s, skipinitialspace=True))) for s in SEPARATORS
        }
        for separator, header in splits.items():
            if set(required) <= set(header):
                if repeated := [name for name in header if name and header.count(name) > 1]:
                    raise InputError(f"{path}: has two columns named '{repeated[0]}'. Remove one.")
                return number, separator, header
    raise InputError(f"{path}: has no header line with the columns {', '.join(required)}.")


def column_names(cells: list[str]) -> list[str]:
    return list(map(_column_name, cells))


@lru_cache(maxsize=1024)  # every row is asked whether it repeats the header
def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def escape_cell(cell: str) -> str:
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def unescape_cell(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
