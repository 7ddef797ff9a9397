"""Names: the IDs that trainers can parse, and which photo a file is named after."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from ccbuild.jobs.files import digest, fold

MAX_ID_BYTES = 120


def without_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def assign_ids(names: Sequence[str]) -> list[str]:
    """Return a distinct ID of letters, digits and hyphens for each relative path."""
    plain = [plain_id(name) for name in names]
    taken = Counter(map(fold, plain))
    return [
        slug if slug and taken[fold(slug)] == 1 else f"{slug}-{digest(name)[:8]}".lstrip("-")
        for slug, name in zip(plain, names, strict=True)
    ]


def plain_id(name: str) -> str:
    """Return a path's ID as it is while no other has the same. It may be empty."""
    text = unicodedata.normalize("NFC", without_suffix(name))
    kept = (c if unicodedata.category(c)[0] in "LMN" else "-" for c in text)
    slug = re.sub("-+", "-", "".join(kept)).strip("-")
    # DiffHarmony takes any path that holds "masks" for a mask.
    return slug.replace("masks", "Masks").encode()[-MAX_ID_BYTES:].decode(errors="ignore").lstrip("-")


class NameIndex:
    """Photos by stem, to find the one that a mask or another file is named after."""

    def __init__(self, photos: Iterable[str]) -> None:
        self._by_stem: dict[str, list[PurePosixPath]] = defaultdict(list)
        self._folders = set()
        for photo in map(PurePosixPath, photos):
            for stem in {fold(photo.stem), fold(photo.name)}:
                self._by_stem[stem].append(photo)
            self._folders.add(photo.parent)

    def owners(self, file: PurePosixPath, *, exact: bool = False, other_than: str | None = None) -> list[str]:
        """Return the photos that `<stem>.ext` or `<stem>_<anything>.ext` can belong to; several are a tie.

        The longest stem wins, then the closest folder, then the same letter case. With `exact`, `file`
        names the photo itself, so that no ending is cut off and its extension counts.
        """
        for stem in [file.name, file.stem] if exact else stems_of(file.stem):
            found = [
                photo
                for photo in self._by_stem.get(fold(stem), [])
                if str(photo) != other_than and self._may_hold(file.parent, photo.parent)
            ]
            if found:
                ranks = [(*_closeness(file.parent, p.parent), stem in (p.stem, p.name)) for p in found]
                best = max(ranks)
                return [str(photo) for photo, rank in zip(found, ranks, strict=True) if rank == best]
        return []

    def _may_hold(self, folder: PurePosixPath, photo_folder: PurePosixPath) -> bool:
        """A file in the mirror of one photo folder belongs to no photo outside it."""
        return not folder.parts or folder not in self._folders or photo_folder.is_relative_to(folder)


def stems_of(name: str) -> Iterator[str]:
    """Yield `a_b_c`, `a_b` and `a`."""
    while name:
        yield name
        name = name.rpartition("_")[0]


def _closeness(first: PurePosixPath, second: PurePosixPath) -> tuple[bool, int]:
    """Whether two subfolders mirror each other, and how many folder names they share."""
    shared = {fold(part) for part in first.parts} & {fold(part) for part in second.parts}
    return bool(first.parts) and first == second, len(shared)
