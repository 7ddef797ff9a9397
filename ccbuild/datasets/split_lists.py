"""Published lists that say which photos are for training and which for testing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from ccbuild.datasets.layout import Split
from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES
from ccbuild.jobs.files import read_text
from ccbuild.names import NameIndex, assign_ids


def read_split_lists(paths: Iterable[Path], photos: Sequence[str]) -> tuple[dict[str, Split], list[str]]:
    """Return the split of each listed photo, and notes. A path is a list, or a folder of lists.

    A list's name holds `train` or `test`. Its lines name photos, their masks or their composites, by stem
    or by the ID that a dataset built by ccbuild has for them.
    """
    if not (lists := [found for path in paths for found in _lists(path)]):
        return {}, []
    index = NameIndex(photos)
    by_id = {photo_id: [photo] for photo, photo_id in zip(photos, assign_ids(photos), strict=True)}
    splits: dict[str, Split] = {}
    notes = []
    for path, split in lists:
        entries = [entry for line in read_text(path).split("\n") if (entry := line.strip(' \t",;'))]
        owners = [
            index.owners(file) or by_id.get(file.stem.partition("_")[0], [])
            for file in map(_as_file, entries)
        ]
        if not any(owners):
            raise InputError(f"{path}: names none of the photos. Each line must start with a photo's stem.")
        if unknown := [entry for entry, found in zip(entries, owners, strict=True) if not found]:
            notes.append(f"{path}: {len(unknown)} lines name no photo, such as '{unknown[0]}'.")
        for photo in (photo for found in owners for photo in found):
            if splits.setdefault(photo, split) != split:
                raise InputError(f"{path}: lists {photo}, and so does the other split's list. Remove one.")
    return splits, notes


def _lists(path: Path) -> list[tuple[Path, Split]]:
    files = sorted(path.glob("[!.]*.[tT][xX][tT]")) if path.is_dir() else [path]
    found = [(file, split) for file in files if (split := _split_of(file))]
    if not found:
        cause = (
            "is no list, and holds none, with train or test in its name" if path.exists() else "no such file"
        )
        raise InputError(f"{path}: {cause}.")
    return found


def _split_of(path: Path) -> Split | None:
    words = set(re.findall("train|(?<!la)test", path.stem.lower()))
    return Split(words.pop()) if len(words) == 1 else None


def _as_file(entry: str) -> PurePosixPath:
    file = PurePosixPath(entry.replace("\\", "/"))
    return file if file.suffix.lower() in PICTURE_SUFFIXES else PurePosixPath(f"{file}.png")
