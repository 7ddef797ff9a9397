"""Read, write and edit CSV files and lists of numbers, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ccbuild.errors import InputError
from ccbuild.jobs.files import read_text

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

MAX_BYTES = 2**20
NUMBER = re.compile(r"[-+\u2212]?(\d|[.,]\d)")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, to begin an error with
    cells: dict[str, str]  # by lower-case column name, stripped

    def get(self, column: str) -> str:
        return self.cells.get(column, "")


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


def edited_table(
    path: Path, key: str, name: str, means_it: Callable[[str], bool], cells: Mapping[str, str]
) -> str:
    """Return the file's text with `cells`, by column, set for the rows whose `key` column `means_it`.

    The first such row takes the values and the others lose theirs; with none, a row `name` is added.
    A row that is left with nothing but its key goes. Missing columns are added.
    """
    lines = read_text(path).removesuffix("\n").split("\n")
    start, separator, header = find_header(path, lines, [key])
    missing = [column for column, value in cells.items() if value and column not in header]
    columns = header + missing
    written = [*lines[:start], separator.join([lines[start], *missing])]
    values = {
        columns.index(column): escape_cell(value) for column, value in cells.items() if column in columns
    }
    key_at = columns.index(key)

    def rewrite(row: list[str]) -> None:
        row = row + [""] * (len(columns) - len(row))
        row = [values.get(index, cell) for index, cell in enumerate(row)]
        if any(cell.strip() for index, cell in enumerate(row) if index != key_at):
            written.append(_line(row, separator))
        values.update(dict.fromkeys(values, ""))

    below = lines[start + 1 :]
    reader = csv.reader((f"{line}\n" for line in below), delimiter=separator, skipinitialspace=True)
    done = 0
    for row in reader:
        source, done = below[done : reader.line_num], reader.line_num
        if column_names(row) == header:
            written.append(separator.join(["\n".join(source), *missing]))
        elif len(row) > key_at and means_it(unescape_cell(row[key_at])):
            rewrite(row)
        else:
            written += source
    rewrite([""] * key_at + [escape_cell(name)])
    return "\ufeff" + "".join(f"{line}\n" for line in written).replace("\n", "\r\n")


def _line(cells: Sequence[str], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerow(cells)
    return text.getvalue().removesuffix("\n")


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
