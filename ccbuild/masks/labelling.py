"""MASKS/labelling.jsonl: which masks ccbuild made, and how. Lines are only ever appended."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from ccbuild.jobs.files import checksum, stamp
from ccbuild.jobs.records import append_line, read_lines

FORMAT = 1
RECORD = "labelling.jsonl"


class Labelling(StrEnum):
    PROPOSED = "model-labelled"  # a model chose the object and outlined it
    CLICKED = "model-assisted"  # a model outlined it from clicks or a box
    BOXED = "grabcut-assisted"  # GrabCut outlined it from a box


@dataclass(frozen=True)
class Maker:
    labelling: Labelling
    tool: str


@dataclass(frozen=True)
class Entry:
    mask: str  # from the record's folder
    photo: str
    checksum: str
    maker: Maker


def tool_name(model: str) -> str:
    """A model's name on the hub, or its folder's name: the card must hold no path of this machine."""
    return Path(model).resolve().name if Path(model).is_dir() else model


def record_mask(folder: Path, entry: Entry) -> None:
    row = {"format": FORMAT, "mask": entry.mask, "photo": entry.photo, "checksum": entry.checksum}
    append_line(folder / RECORD, json.dumps(row | asdict(entry.maker)))


def maker_of(mask: Path) -> Maker | None:
    """Return how ccbuild made a mask. It goes by content: a renamed mask is known, an edited one is not."""
    with suppress(OSError):
        if records := _records_above(mask):
            content = checksum(mask)
            return next((found[content] for _, found, _ in records if content in found), None)
    return None


def photo_of(mask: Path) -> str | None:
    """Return the photo that ccbuild gave a mask its name for."""
    named = (photos.get(mask.relative_to(folder).as_posix()) for folder, _, photos in _records_above(mask))
    return next(filter(None, named), None)


def _records_above(mask: Path) -> list[tuple[Path, dict[str, Maker], dict[str, str]]]:
    stamps = ((folder, stamp(folder / RECORD)) for folder in mask.parents)
    return [(folder, *_read(folder.absolute(), changed)) for folder, changed in stamps if changed]


@lru_cache(maxsize=8)
def _read(folder: Path, _stamp: object) -> tuple[dict[str, Maker], dict[str, str]]:
    """Return the makers by checksum, and the photos by mask."""
    makers, photos = {}, {}
    for row in read_lines(folder / RECORD):
        with suppress(KeyError, TypeError, ValueError):
            if isinstance(row, dict) and row["format"] <= FORMAT:
                makers[row["checksum"]] = Maker(Labelling(row["labelling"]), str(row["tool"]))
                photos[row["mask"]] = str(row["photo"])
    return makers, photos


def is_accepted(mask: Path, content: str | None) -> bool:
    """Whether a person has accepted the mask that has this checksum, in the file `mask`."""
    records = (folder / RECORD for folder in mask.parents)
    return any(
        content in _accepted(record.absolute(), changed) for record in records if (changed := stamp(record))
    )


@lru_cache(maxsize=8)
def _accepted(record: Path, _stamp: object) -> set[str]:
    return {row["checksum"] for row in read_lines(record) if isinstance(row, dict) and row.get("accepted")}
