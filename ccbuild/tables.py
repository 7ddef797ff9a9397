"""Read, write and edit CSV files and lists of numbers, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from ccbuild.errors import InputError
from ccbuild.jobs.files import STATE_FOLDER, read_text, write_atomically

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'", " ")  # a space would be lost on reading

MAX_BYTES = 2**20
NUMBER = re.compile(r"[-+\u2212]?(\d|[.,]\d)")

Cells = Mapping[str, str]  # by column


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
    path: Path, key: str, edit: Callable[[Cells], Cells | None], added: Sequence[Cells] = ()
) -> str:
    """Return the text of a file that has a column `key`, with its rows edited and others `added`.

    `edit` gets each row, and returns it with any new values, or None to remove it. All else stays as typed.
    """
    lines = read_text(path).removesuffix("\n").split("\n")
    start, separator, header = find_header(path, lines, [key])
    columns = [name or f"#{index}" for index, name in enumerate(header)]
    below, done = lines[start + 1 :], 0
    reader = csv.reader((f"{line}\n" for line in below), delimiter=separator, skipinitialspace=True)
    headers, written = [start], lines[: start + 1]

    def write(typed: Cells, changes: Cells) -> None:
        columns.extend(column for column, value in changes.items() if value and column not in columns)
        row = [escape_cell(changes[name]) if name in changes else typed.get(name, "") for name in columns]
        written.append(_line(row, separator))

    for row in reader:
        source, done = "\n".join(below[done : reader.line_num]), reader.line_num
        typed = dict(zip(columns[: len(header)], row, strict=False))
        cells = {column: unescape_cell(cell) for column, cell in typed.items()}
        if repeats_header := column_names(row) == header:
            headers.append(len(written))
        if repeats_header or not any(cells.values()) or (edited := edit(cells)) == cells:
            written.append(source)
        elif edited is not None:
            write(typed, {column: value for column, value in edited.items() if value != cells.get(column)})
    for new in added:
        write({}, new)
    for index in headers:
        written[index] = separator.join([written[index], *columns[len(header) :]])
    return "\ufeff" + "".join(f"{line}\n" for line in written).replace("\n", "\r\n")


@contextmanager
def editing(path: Path, columns: Sequence[str]) -> Iterator[None]:
    """Keep ccbuild's other writers away from a table, which is begun with `columns` if need be."""
    with FileLock(path.parent / STATE_FOLDER / f"{path.name}.lock"):
        if not path.is_file() or not path.stat().st_size:
            write_atomically(path, format_table(columns, []))
        yield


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
