"""MASKS/labelling.jsonl: which masks ccbuild made, and which a person accepted. Lines are only appended."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

from ccbuild.jobs.files import checksum, stamp
from ccbuild.jobs.records import append_line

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


class Record:
    """What the lines of one folder's file add up to. Masks go by their paths from that folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._stamp: object = None
        self._read = b""  # the file's text, as far as it has been taken in
        self._clear()

    def catch_up(self) -> "Record":
        """Take in the new lines only, since a review adds one with every key."""
        with self._lock:
            if (changed := stamp(self.folder / RECORD)) != self._stamp:
                text = (self.folder / RECORD).read_bytes() if changed else b""
                if not text.startswith(self._read):
                    self._clear()
                for line in text[len(self._read) :].split(b"\n"):
                    with suppress(KeyError, TypeError, ValueError, AttributeError):  # a torn or foreign line
                        self._take(json.loads(line))
                # The last line may be half written, so it is read again next time.
                self._read, self._stamp = text[: text.rfind(b"\n") + 1], changed
        return self

    def accepts(self, file: str, content: str | None) -> bool:
        """Two photos can have the same mask, so the name counts too, unless the mask has been renamed."""
        verdicts = self._accepted.get(content or "", {})
        if file in verdicts:
            return verdicts[file]
        return any(accepted and not (self.folder / name).is_file() for name, accepted in verdicts.items())

    def _clear(self) -> None:
        self.makers: dict[str, Maker] = {}  # by checksum
        self.photos: dict[str, str] = {}  # by mask
        self.proposals: dict[str, dict[str, str | None]] = defaultdict(dict)  # thumbnails by photo, checksum
        self._accepted: dict[str, dict[str, bool]] = defaultdict(dict)  # by checksum, then mask
        self._read = b""

    def _take(self, row: dict[str, Any]) -> None:
        if row.get("format", FORMAT) > FORMAT:
            return
        if "accepted" in row:
            self._accepted[row["checksum"]][row.get("mask", "")] = bool(row["accepted"])
        if "proposed" in row:
            self.proposals[row["photo"]][row["checksum"]] = row["proposed"]
        if "labelling" in row:
            self.makers[row["checksum"]] = Maker(Labelling(row["labelling"]), str(row["tool"]))
            self.photos[row["mask"]] = str(row["photo"])


_record = lru_cache(maxsize=8)(Record)


def read_record(folder: Path) -> Record:
    return _record(folder.absolute()).catch_up()


def add_to_record(folder: Path, mask: str, photo: str, content: str, **facts: Any) -> None:
    """The facts are a Maker's fields, `accepted`, or `proposed`: a thumbnail, or None if it is withdrawn."""
    row = {"format": FORMAT, "mask": mask, "photo": photo, "checksum": content}
    append_line(folder / RECORD, json.dumps(row | facts))


def tool_name(model: str) -> str:
    """A model's name on the hub, or its folder's name: the card must hold no path of this machine."""
    return Path(model).resolve().name if Path(model).is_dir() else model


def maker_of(mask: Path) -> Maker | None:
    """Return how ccbuild made a mask. It goes by content: a renamed mask is known, an edited one is not."""
    with suppress(OSError):
        if records := _records_above(mask):
            content = checksum(mask)
            return next((record.makers[content] for record, _ in records if content in record.makers), None)
    return None


def photo_of(mask: Path) -> str | None:
    """Return the photo that ccbuild gave a mask its name for."""
    return next(filter(None, (record.photos.get(name) for record, name in _records_above(mask))), None)


def is_accepted(mask: Path, content: str | None) -> bool:
    """Whether a person has accepted the mask that has this checksum, in the file `mask`."""
    return any(record.accepts(name, content) for record, name in _records_above(mask))


def _records_above(mask: Path) -> list[tuple[Record, str]]:
    """Return each record that may speak of a mask, with the mask's name in it."""
    return [
        (read_record(folder), "/".join(mask.parts[len(folder.parts) :]))
        for folder, record in _places(mask.parent)
        if stamp(record)
    ]


@lru_cache(maxsize=1024)  # making paths takes longer than looking at the disk
def _places(folder: Path) -> list[tuple[Path, Path]]:
    return [(each, each / RECORD) for each in (folder, *folder.parents)]
