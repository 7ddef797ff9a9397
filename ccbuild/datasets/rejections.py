"""rejected.csv: the pairs of a subset that a person does not want. Builds draw others in their place."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from ccbuild.datasets.layout import REJECTED
from ccbuild.datasets.pairs import read_pair_records
from ccbuild.errors import InputError
from ccbuild.jobs.files import fold, write_atomically
from ccbuild.tables import format_table, read_table

IDENTITY = ("photo", "mask_source", "edit", "reference")  # the columns of `Pair.identity`

Rejected = dict[str, tuple[tuple[str, ...], ...]]  # identities, by photo


def read_rejections(subset: Path) -> Rejected:
    """A row may name just a `composite`. It is then completed, since its replacement takes over that name."""
    path = subset / REJECTED
    if not path.is_file() or not path.stat().st_size:
        return {}
    rows = read_table(path, ["composite"])
    if bare := [row for row in rows if row.get("composite") and not all(map(row.get, IDENTITY))]:
        pairs = {_stem(pair.file): pair.identity for pair in read_pair_records(subset)}
        for row in bare:
            if not (identity := pairs.get(_stem(row.get("composite")))):
                raise InputError(f"{row.place}: this subset has no composite '{row.get('composite')}'.")
            row.cells.update(zip(IDENTITY, identity, strict=True))
        columns = list(dict.fromkeys(column for row in rows for column in row.cells))
        write_atomically(
            path, format_table(columns, ([row.get(column) for column in columns] for row in rows))
        )
    by_photo = defaultdict(set)
    for row in rows:
        by_photo[row.get("photo")].add(tuple(map(row.get, IDENTITY)))
    return {photo: tuple(sorted(identities)) for photo, identities in by_photo.items()}


def _stem(composite: str) -> str:
    return PurePosixPath(fold(composite)).stem
