"""Names: the IDs that trainers can parse, and which photo a file is named after."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from ccbuild.jobs.files import digest, fold

MAX_ID_BYTES = 120
ROBOFLOW = re.compile(r"_(jpe?g|png|tiff?|webp|bmp|hei[cf]|avif)\.rf\.\w+?(?=[._]|$)", re.IGNORECASE)
LABEL_STUDIO = re.compile(r"^[0-9a-f]{8}(-|__)")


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
        return next((photos for _, photos in self.fits(file, exact=exact, other_than=other_than)), [])

    def fits(
        self, file: PurePosixPath, *, exact: bool = False, other_than: str | None = None
    ) -> list[tuple[int, list[str]]]:
        """Return the closest photos for each stem that has any, with the number of endings cut off."""
        if exact:
            return self._fits(self._by_stem, file, [(0, file.name), (0, file.stem)], other_than)[:1]
        return self._fits(self._by_stem, file, enumerate(stems_of(file.stem)), other_than)

    def fits_before_export(self, file: PurePosixPath, *, exact: bool) -> list[tuple[int, list[str]]]:
        """The same for a name that Roboflow or Label Studio has changed; both also replace punctuation."""
        path = PurePosixPath(unquote(str(file)).replace("\\", "/").rpartition("?d=")[2])
        stem = LABEL_STUDIO.sub("", ROBOFLOW.sub("", path.stem))
        if stem == file.stem and path == file:
            return []
        stems = [stem] if exact else stems_of(stem)
        return self._fits(self._by_letters, path, enumerate(map(_letters, stems)), None)

    @cached_property
    def _by_letters(self) -> dict[str, list[PurePosixPath]]:
        found = defaultdict(list)
        for photo in sorted({photo for photos in self._by_stem.values() for photo in photos}):
            found[_letters(photo.stem)].append(photo)
        return found

    def _fits(
        self,
        table: dict[str, list[PurePosixPath]],
        file: PurePosixPath,
        stems: Iterable[tuple[int, str]],
        other_than: str | None,
    ) -> list[tuple[int, list[str]]]:
        fits = []
        for endings, stem in stems:
            found = [
                photo
                for photo in table.get(fold(stem), [])
                if str(photo) != other_than and self._may_hold(file.parent, photo.parent)
            ]
            if len(found) > 1:
                ranks = [(*_closeness(file.parent, p.parent), stem in (p.stem, p.name)) for p in found]
                best = max(ranks)
                found = [photo for photo, rank in zip(found, ranks, strict=True) if rank == best]
            if found:
                fits.append((endings, list(map(str, found))))
        return fits

    def _may_hold(self, folder: PurePosixPath, photo_folder: PurePosixPath) -> bool:
        """A file in the mirror of one photo folder belongs to no photo outside it."""
        return not folder.parts or folder not in self._folders or photo_folder.is_relative_to(folder)


def stems_of(name: str) -> Iterator[str]:
    """Yield `a_b_c`, `a_b` and `a`."""
    while name:
        yield name
        name = name.rpartition("_")[0]


def _letters(stem: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", fold(stem)))


def _closeness(first: PurePosixPath, second: PurePosixPath) -> tuple[bool, int]:
    """Whether two subfolders mirror each other, and how many folder names they share."""
    shared = {fold(part) for part in first.parts} & {fold(part) for part in second.parts}
    return bool(first.parts) and first == second, len(shared)
