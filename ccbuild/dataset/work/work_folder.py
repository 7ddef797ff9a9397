"""WORK: what extract-checkers found, and where the photos lie."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ccbuild.dataset.names import without_suffix
from ccbuild.dataset.text.json_files import format_lines, format_manifest, read_manifest, read_records
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError
from ccbuild.jobs.output import Output

FORMAT = 1
MANIFEST, PHOTOS, DECISIONS, REPORT = "work.json", "photos.jsonl", "decisions.csv", "report.html"
MATCHES = "matches.json"


@dataclass(frozen=True)
class Criteria:
    """The options that decide which photos are kept."""

    detector: str
    min_crop: float
    assume_neutral: bool

    def __post_init__(self) -> None:
        if not 0 <= self.min_crop <= 1:
            raise InputError(f"--min-crop must lie between 0 and 1, not {self.min_crop}.")


@dataclass(frozen=True)
class Work:
    folder: Path
    photos_folder: Path
    criteria: Criteria
    decisions_digest: str  # of the decisions that `photos` obey
    photos: list[Photo]


def preview_name(photo_id: str) -> str:
    return f"previews/{photo_id}.jpg"


def fingerprint_name(photo_id: str) -> str:
    return f"fingerprints/{photo_id}.bin"


def write_work(output: Output, work: Work) -> list[str]:
    """Write the records and the manifest, and return their names."""
    photos = work.photos_folder.resolve()
    places = {"absolute": str(photos)}
    if photos.drive == work.folder.resolve().drive:
        places["relative"] = Path(os.path.relpath(photos, work.folder.resolve())).as_posix()
    output.write(PHOTOS, format_lines(photo.to_json() for photo in work.photos))
    manifest = {"photos": places, "criteria": asdict(work.criteria), "decisions": work.decisions_digest}
    output.write(MANIFEST, format_manifest(FORMAT, **manifest))
    return [PHOTOS, MANIFEST]


def read_work(folder: Path) -> Work:
    if not (folder / MANIFEST).is_file():
        cause = "is not a finished WORK folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {cause}. Make it with: ccbuild extract-checkers PHOTOS -o WORK")

    def parse(manifest: dict[str, Any]) -> tuple[list[Path], Criteria, str]:
        places = [folder.resolve() / place for place in reversed(manifest["photos"].values())]
        return places, Criteria(**manifest["criteria"]), manifest["decisions"]

    places, criteria, decisions = read_manifest(folder / MANIFEST, FORMAT, parse)
    photos = list(read_records(folder / PHOTOS, Photo.from_json))
    # WORK may have moved with the photos or without them.
    found = (place for place in places if any((place / photo.name).is_file() for photo in photos))
    photos_folder = next(found, places[-1]).resolve()
    return Work(folder, photos_folder, criteria, decisions, photos)


def read_work_with_photos(folder: Path) -> Work:
    work = read_work(folder)
    if not work.photos_folder.is_dir():
        raise InputError(
            f"{work.photos_folder}: the photos of {folder} are no longer here. "
            "Run extract-checkers on their new place, with the same output."
        )
    return work


def mask_owners(work: Work) -> dict[str, str]:
    """Return, for each photo, the one that gets the masks named after it.

    A RAW file and the JPEG saved with it are one photo, so their shared stem means the one that is kept.
    """
    kept = {(without_suffix(photo.name), photo.scene): photo.name for photo in work.photos if photo.kept}
    return {
        photo.name: photo.name
        if photo.kept
        else kept.get((without_suffix(photo.name), photo.scene), photo.name)
        for photo in work.photos
    }


def refuse_later_format(folder: Path) -> None:
    """Keep this ccbuild from writing over a WORK that it does not understand."""
    if (folder / MANIFEST).is_file():
        read_manifest(folder / MANIFEST, FORMAT, dict)
