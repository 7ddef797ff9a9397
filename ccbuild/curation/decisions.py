"""decisions.csv: a person's overrulings. The review page writes them too; a rerun never touches them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ccbuild.charts.reading import centres_from_corners
from ccbuild.errors import InputError
from ccbuild.images.pixels import Box
from ccbuild.jobs.files import digest, fold, write_atomically
from ccbuild.names import without_suffix
from ccbuild.tables import Cells, Row, edited_table, editing, format_table, parse_number, read_table

COLUMNS = ("photo", "decision", "corners", "crop", "note")
KEEP = {"keep": True, "kept": True, "drop": False, "dropped": False, "": None}


@dataclass(frozen=True)
class Decision:
    keep: bool | None = None
    corners: tuple[float, ...] | None = None  # x and y of the centres of patches 1, 6, 24 and 19
    crop: Box | None = None

    def centres(self) -> np.ndarray | None:
        return centres_from_corners(np.reshape(self.corners, (4, 2))) if self.corners else None


@dataclass(frozen=True)
class Decisions:
    by_photo: dict[str, Decision]
    notes: list[str]  # on rows that name no photo
    remarks: dict[str, str] = field(default_factory=dict)  # the user's note, by photo

    def get(self, photo: str) -> Decision:
        return self.by_photo.get(photo, Decision())

    @property
    def digest(self) -> str:
        decided = {photo: astuple(decision) for photo, decision in self.by_photo.items()}
        return digest(decided, *self.remarks.items())


def empty_decisions() -> str:
    return format_table(COLUMNS, [])


def read_decisions(path: Path, ids: Mapping[str, str]) -> Decisions:
    """Read the overrulings for the photos whose names are the keys of `ids`."""
    decisions = Decisions({}, [])
    if not path.is_file() or path.stat().st_size == 0:
        return decisions
    meant = _finder(ids)
    for row in read_table(path, ["photo"]):
        decision, typed = _parse(row), row.get("photo")
        if decision == Decision():
            continue
        photos = meant(typed)
        if len(photos) > 1:
            raise InputError(f"{row.place}: '{typed}' fits {photos[0]} and {photos[1]}. Give the whole path.")
        if photos:
            decisions.by_photo[photos[0]] = _merge(decisions.get(photos[0]), decision, row)
            decisions.remarks.update({photos[0]: row.get("note")} if row.get("note") else {})
        else:
            decisions.notes.append(f"{row.place}: there is no photo '{typed}', so the row has no effect.")
    return decisions


def write_decision(path: Path, ids: Mapping[str, str], photo: str, changes: Mapping[str, Any]) -> None:
    """Set some fields of one photo's Decision in the file as it is now; None takes a field back.

    Notes, other columns and other rows stay. A file that cannot be read is left alone.
    """
    values = {"decision" if name == "keep" else name: _format(value) for name, value in changes.items()}
    meant = _finder(ids)

    def edit(cells: Cells) -> Cells | None:
        """The photo's first row takes the values, and the others lose theirs. A row left bare goes."""
        if meant(cells.get("photo", "")) != [photo]:
            return cells
        edited = {**cells, **values}
        values.update(dict.fromkeys(values, ""))
        return edited if any(value for column, value in edited.items() if column != "photo") else None

    with editing(path, COLUMNS):
        has_row = any(meant(row.get("photo")) == [photo] for row in read_table(path, ["photo"]))
        name = photo if photo == photo.strip() and photo.isprintable() else ids[photo]
        added = [] if has_row or not any(values.values()) else [{"photo": name, **values}]
        write_atomically(path.resolve(), edited_table(path, "photo", edit, added))


def _format(value: bool | Sequence[float] | None) -> str:
    if isinstance(value, bool):
        return "keep" if value else "drop"
    return " ".join(f"{number:.10g}" for number in value or ())


def _finder(ids: Mapping[str, str]) -> Callable[[str], list[str]]:
    """Return a function that gives the photos which a typed name can mean."""
    aliases = cache(lambda: _aliases(ids))  # slow, and not needed for whole names
    return lambda typed: (
        [typed] if typed in ids else sorted(aliases().get(fold(typed).removeprefix("./"), []))
    )


def _aliases(ids: Mapping[str, str]) -> dict[str, set[str]]:
    aliases = defaultdict(set)
    for name, photo_id in ids.items():
        file = PurePosixPath(name)
        # A spreadsheet turns a stem such as 0012 into a number.
        number = file.stem.lstrip("0") if file.stem.isdigit() else file.stem
        for alias in (name, photo_id, without_suffix(name), file.name, file.stem, number):
            aliases[fold(alias)].add(name)
    return aliases


def _parse(row: Row) -> Decision:
    if "decision" not in row.cells and any(KEEP.get(cell.lower()) is not None for cell in row.cells.values()):
        raise InputError(f"{row.place}: keep and drop belong in a column named 'decision'.")
    word = row.get("decision").lower()
    if word not in KEEP:
        raise InputError(f"{row.place}: the decision '{row.get('decision')}' is neither keep nor drop.")
    corners, crop = _numbers(row, "corners", 8), _numbers(row, "crop", 4)
    decision = Decision(KEEP[word], corners, Box(*map(round, crop)) if crop else None)
    if decision.crop and (min(decision.crop) < 0 or not decision.crop.area):
        raise InputError(f"{row.place}: a crop is x, y, width and height, inside the photo.")
    try:
        decision.centres()
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from error
    return decision


def _numbers(row: Row, column: str, count: int) -> tuple[float, ...] | None:
    """Spaces or semicolons part the numbers; so do commas, unless they are decimal commas."""
    for separators in (r"[\s;()\[\]]+", r"[\s;,()\[\]]+"):
        words = [word.strip(",") for word in re.split(separators, row.get(column)) if word.strip(",")]
        if len(words) in (0, count):
            return tuple(parse_number(word, row.place) for word in words) or None
    raise InputError(
        f"{row.place}: '{column}' needs {count} numbers with spaces between, not '{row.get(column)}'."
    )


def _merge(earlier: Decision, later: Decision, row: Row) -> Decision:
    given = {f.name: value for f in fields(later) if (value := getattr(later, f.name)) is not None}
    if any(getattr(earlier, name) not in (None, value) for name, value in given.items()):
        raise InputError(f"{row.place}: contradicts an earlier row for {row.get('photo')}. Remove one.")
    return replace(earlier, **given)
