"""Each photo's licence and source: read them, choose photos by them, and list them for attribution."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath

from ccbuild.datasets.pairs import Pair
from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.masks.sources import MaskSource
from ccbuild.names import NameIndex
from ccbuild.tables import Row, format_table, read_table

UNKNOWN = "unknown"
PUBLIC_DOMAIN = "public domain"
CONDITIONS = {  # of Creative Commons, in the order of its short names
    "BY": r"attribution|\bby\b",
    "NC": r"non ?commercial|\bnc\b",
    "ND": r"no ?deriv|\bnd\b",
    "SA": r"share ?alike|\bsa\b",
}
CREATIVE_COMMONS = r"^(cc|by)\b|^attribution\b|creative ?commons"
FREE = r"\bcc ?0\b|public ?domain|no known copyright|government work"
COLUMNS: dict[str, tuple[str, ...]] = {  # with the other names that they go by
    "licence": ("licence", "license"),
    "licence_url": ("licence_url", "license_url"),
    "source": ("source", "url", "source_url", "flickr_url"),
    "author": ("author", "creator", "photographer"),
}


@dataclass(frozen=True, slots=True)
class Credit:
    licence: str | None = None
    licence_url: str | None = None
    source: str | None = None
    author: str | None = None

    @classmethod
    def of_masks(cls, masks: Sequence[MaskSource]) -> "Credit":
        """Return what a photo's annotations say of it."""
        found = (cls(mask.licence, mask.licence_url, mask.source) for mask in masks)
        return next((credit for credit in found if credit != NO_CREDIT), NO_CREDIT)

    def given_to(self, pair: Pair) -> Pair:
        return pair if self == NO_CREDIT else replace(pair, **{name: getattr(self, name) for name in COLUMNS})


NO_CREDIT = Credit()


def short_name(licence: str | None) -> str:
    """Return `CC BY-NC-ND` for any spelling of that licence, and any other licence's name as it is."""
    words = re.sub(r"[\W_]+", " ", licence or "").lower().strip()
    if re.search(FREE, words):
        return PUBLIC_DOMAIN
    conditions = [short for short, pattern in CONDITIONS.items() if re.search(pattern, words)]
    if conditions and re.search(CREATIVE_COMMONS, words):
        return f"CC {'-'.join(conditions)}"
    return " ".join((licence or UNKNOWN).lower().split()) or UNKNOWN


def forbids_derivatives(licence: str | None) -> bool:
    return "-ND" in (name := short_name(licence)) or "all rights reserved" in name


def allows_derivatives(licence: str | None) -> bool:
    """Whether it is known to. A licence that ccbuild does not know neither allows nor forbids."""
    return short_name(licence).startswith(("CC ", PUBLIC_DOMAIN)) and not forbids_derivatives(licence)


GROUPS = {
    "derivatives": allows_derivatives,
    "commercial": lambda licence: allows_derivatives(licence) and "-NC" not in short_name(licence),
}


def read_credits(path: Path | None, photos: Sequence[str], notes: list[str]) -> dict[str, Credit]:
    """Return what a CSV file says of each photo. A row may also name a folder, or `*` for all the others."""
    if path is None:
        return {}
    index, by_name, strangers = NameIndex(photos), dict[str, Credit](), []
    folders = {folder.as_posix() for photo in photos for folder in PurePosixPath(photo).parents}
    for row in read_table(path, ["photo"]):
        if row.cells.keys().isdisjoint(COLUMNS["licence"] + COLUMNS["source"]) and len(row.cells) > 1:
            raise InputError(f"{path}: needs a column named licence or source, beside photo.")
        typed = PurePosixPath(row.get("photo").replace("\\", "/").replace("*", "."))
        names = (
            [str(typed)] if str(typed) in folders and row.get("photo") else index.owners(typed, exact=True)
        )
        strangers += [] if names else [row]
        for name in names:
            if by_name.setdefault(name, credit := _credit(row)) != credit:
                raise InputError(f"{row.place}: contradicts an earlier row for {name}. Remove one.")
    if not by_name:
        raise InputError(f"{path}: names none of the photos, such as {photos[0]}.")
    if strangers:
        notes.append(
            f"{len(strangers)} rows of {path.name} name no photo, such as '{strangers[0].get('photo')}'."
        )
    found = {
        p: next((by_name[n] for n in (p, *map(str, PurePosixPath(p).parents)) if n in by_name), None)
        for p in photos
    }
    return {photo: credit for photo, credit in found.items() if credit}


def refused_licences(photos: Mapping[str, Credit], wanted: Collection[str]) -> dict[str, Drop]:
    """Return a drop for each photo whose licence is not among the `wanted` ones, if any are."""
    if not (typed := [name.strip() for names in wanted for name in names.split(",") if name.strip()]):
        return {}
    present = Counter(short_name(credit.licence) for credit in photos.values())
    names = {short_name(name) for name in typed}
    allowed = {
        each for each in present if each in names or any(GROUPS[g](each) for g in names & GROUPS.keys())
    }
    strange = [
        name
        for name in typed
        if short_name(name) not in (*present, *GROUPS, PUBLIC_DOMAIN, UNKNOWN)
        and not short_name(name).startswith("CC ")
    ]
    if strange or not allowed:
        found = ", ".join(f"{name} ({count})" for name, count in present.most_common())
        raise InputError(
            f"No photo's licence is {(strange or typed)[0]!r}. --licences can choose from: {found}."
        )
    return {
        photo: Drop(photo, Reason.LICENCE, f"Its licence, {name}, is not among --licences.")
        for photo, credit in photos.items()
        if (name := short_name(credit.licence)) not in allowed
    }


class Attribution:
    """The credits of a dataset's real images."""

    def __init__(self) -> None:
        self._by_real: dict[str, tuple[str, Credit]] = {}

    def add(self, pair: Pair, subset: str = "") -> None:
        if (real := f"{subset}/{pair.real}".lstrip("/")) not in self._by_real:
            self._by_real[real] = pair.photo, Credit(pair.licence, pair.licence_url, pair.source, pair.author)

    def __bool__(self) -> bool:
        return any(credit != NO_CREDIT for _, credit in self._by_real.values())

    @property
    def licences(self) -> list[tuple[str, int]]:
        return Counter(short_name(credit.licence) for _, credit in self._by_real.values()).most_common()

    @property
    def restricted(self) -> int:
        """How many real images may not be republished in altered form."""
        return sum(count for licence, count in self.licences if forbids_derivatives(licence))

    def table(self) -> str:
        rows = (
            [real, photo, *(str(cell or "") for cell in asdict(credit).values())]
            for real, (photo, credit) in self._by_real.items()
        )
        return format_table(["real", "photo", *COLUMNS], rows)


def _credit(row: Row) -> Credit:
    return Credit(
        **{field: next(filter(None, map(row.get, names)), None) for field, names in COLUMNS.items()}
    )
