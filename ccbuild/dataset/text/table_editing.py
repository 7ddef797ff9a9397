"""Change a few cells of a CSV file that a person also edits, and leave every other line as it is."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ccbuild.dataset.text.tables import column_names, escape_cell, find_header, read_text, unescape_cell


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
