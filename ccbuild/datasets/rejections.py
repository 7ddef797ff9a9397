"""rejected.csv: the pairs of a subset that a person does not want. Builds draw others in their place."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from ccbuild.datasets.layout import REJECTED
from ccbuild.datasets.pairs import SWAP, read_pair_records
from ccbuild.errors import InputError
from ccbuild.jobs.files import fold, write_atomically
from ccbuild.options.datasets import EDITS
from ccbuild.tables import Cells, edited_table, editing, read_table

IDENTITY = ("photo", "mask_source", "edit", "reference")  # the columns of `Pair.identity`
COLUMNS = ("composite", *IDENTITY, "note")

Rejected = dict[str, tuple[tuple[str, ...], ...]]  # identities, by photo


def read_rejections(subset: Path) -> Rejected:
    """A row may name just a `composite`. It is then completed, since its replacement takes over that name."""
    path = subset / REJECTED
    if not path.is_file() or not path.stat().st_size:
        return {}
    rows = read_table(path, ["composite"])
    if bare := [row for row in rows if not all(_identity(row.cells))]:
        pairs = {_stem(pair.file): pair.identity for pair in read_pair_records(subset)}
        for row in bare:
            name = row.get("composite")
            if name and _stem(name) not in pairs:
                raise InputError(f"{row.place}: this subset has no composite '{name}'.")
            if not name and any(_identity(row.cells)):
                raise InputError(f"{row.place}: give a composite's name, or all of {', '.join(IDENTITY)}.")

        def completed(cells: Cells) -> Cells:
            found = not all(_identity(cells)) and pairs.get(_stem(cells.get("composite", "")))
            return {**cells, **dict(zip(IDENTITY, found, strict=True))} if found else cells

        if any(completed(row.cells) != row.cells for row in bare):
            with editing(path, COLUMNS):
                write_atomically(path.resolve(), edited_table(path, "composite", completed))
            rows = read_table(path, ["composite"])
    by_photo = defaultdict(set)
    for row in rows:
        if row.get("photo"):
            by_photo[row.get("photo")].add(_identity(row.cells))
    return {photo: tuple(sorted(identities)) for photo, identities in by_photo.items()}


def reject(subset: Path, identity: tuple[str, ...], cells: Cells) -> bool:
    """Add a pair's row, with any other `cells`, and return whether it is new. The user's rows stay."""
    path = subset / REJECTED
    if identity in read_rejections(subset).get(identity[0], ()):
        return False
    with editing(path, COLUMNS):
        row = {**cells, **dict(zip(IDENTITY, identity, strict=True))}
        write_atomically(path.resolve(), edited_table(path, "composite", lambda cells: cells, [row]))
    return True


def take_back(subset: Path, identity: tuple[str, ...]) -> Cells | None:
    """Remove a pair's rows, and return the cells of the first, or None if the pair was not rejected."""
    path, removed = subset / REJECTED, []
    if identity not in read_rejections(subset).get(identity[0], ()):
        return None

    def edit(cells: Cells) -> Cells | None:
        if _identity(cells) != identity:
            return cells
        removed.append(cells)
        return None

    with editing(path, COLUMNS):
        write_atomically(path.resolve(), edited_table(path, "composite", edit))
    return next(iter(removed), None)


def _identity(cells: Cells) -> tuple[str, ...]:
    photo, mask, edit, reference = (cells.get(column, "") for column in IDENTITY)
    return photo, mask, edit.lower() if edit.lower() in (*EDITS, SWAP) else edit, reference


def _stem(composite: str) -> str:
    return PurePosixPath(fold(composite)).stem
