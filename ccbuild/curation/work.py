"""WORK: the record of each input photo, with what was measured in it and what was decided."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.curation.published import Sensor
from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.images.developing import Development
from ccbuild.images.pixels import Box, Size
from ccbuild.jobs.files import path_from
from ccbuild.jobs.output import Output
from ccbuild.jobs.records import format_lines, format_manifest, read_manifest, read_records
from ccbuild.lights.light import Light
from ccbuild.names import without_suffix
from ccbuild.options.photos import Criteria

FORMAT = 1
MANIFEST, PHOTOS, DECISIONS, REPORT = "work.json", "photos.jsonl", "decisions.csv", "report.html"
MATCHES, CROPS = "matches.json", "crops"


class Evidence(StrEnum):
    """How surely a photo is linear, judged on its own."""

    CERTAIN = "certain"
    LIKELY = "likely"  # by its chart, but developed only if another frame of its camera is certain
    POSSIBLE = "possible"  # the same, with no chart to show it


@dataclass(frozen=True, eq=False)
class LinearFrame:
    """Levels are shares of the file's range, with the black level still in."""

    camera: str
    evidence: Evidence
    bits: int  # of the file
    sensor: Sensor | None  # what is published about its camera
    floor: float  # the darkest part of the picture
    peak: float  # the brightest
    saturated: bool  # whether the scene stops dead at the peak
    tones: np.ndarray  # (QUANTILES, 3) of the scene without its charts
    charts: tuple[Chart, ...]  # as the sensor saw them

    def to_json(self) -> dict[str, Any]:
        arrays = {"tones": self.tones.round(6).tolist(), "charts": [chart.to_json() for chart in self.charts]}
        return vars(self) | arrays

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "LinearFrame":
        parsed: dict[str, Any] = {
            "evidence": Evidence(stored["evidence"]),
            "sensor": stored["sensor"] and Sensor(*stored["sensor"]),
            "tones": np.array(stored["tones"], np.float64),
            "charts": tuple(map(Chart.from_json, stored["charts"])),
        }
        return cls(**stored | parsed)


class ChartOrigin(StrEnum):
    """Where a photo's first chart, the one that gives its light, comes from."""

    DETECTED = "detected"
    ANNOTATED = "annotated"  # placed by a dataset's annotation files
    PLACED = "placed"  # placed in decisions.csv
    PUBLISHED = "published"  # colours from a ccHarmony CSV file; the chart may be out of view


@dataclass(frozen=True, eq=False, slots=True)
class Photo:
    name: str  # POSIX path from PHOTOS
    id: str

    # Measured. A photo that cannot be read has no size.
    size: Size | None = None
    checksum: str | None = None
    charts: tuple[Chart, ...] = ()  # as they appear in the real image
    chart_origin: ChartOrigin | None = None
    lighting: dict[str, float] = field(default_factory=dict)  # figures that tell a misleading chart
    frame: LinearFrame | None = None
    scene: str | None = None

    # Decided.
    development: Development | None = None  # how a linear frame becomes a real image
    crop: Box | None = None
    drop: Drop | None = None
    duplicate_of: str | None = None  # the photo that is kept in its place
    overruled: bool = False
    written_crops: tuple[Box, ...] = ()  # all that WORK/crops has held, since masks are drawn on them

    @property
    def kept(self) -> bool:
        return self.drop is None

    @property
    def light(self) -> Light:
        """The light that the chart measures; standard light if there is none."""
        return self.charts[0].light if self.charts else Light.standard()

    @property
    def crop_share(self) -> float:
        return self.crop.area / Box.whole(self.size).area if self.crop and self.size else 0.0

    def to_json(self) -> dict[str, Any]:
        drop = asdict(self.drop) if self.drop else {}
        return {
            "photo": self.name,
            "id": self.id,
            "status": "kept" if self.kept else "dropped",
            **{key: drop.get(key) for key in ("reason", "detail", "figure")},
            "overruled": self.overruled,
            "size": self.size,
            "crop": self.crop,
            "written_crops": self.written_crops,
            "scene": self.scene,
            "duplicate_of": self.duplicate_of,
            "lighting": self.lighting,
            "development": self.development and self.development._asdict(),
            "checksum": self.checksum,
            "chart_origin": self.chart_origin,
            "charts": [chart.to_json() for chart in self.charts],
            "frame": self.frame and self.frame.to_json(),
        }

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Photo":
        return cls(
            name=row["photo"],
            id=row["id"],
            size=row["size"] and tuple(row["size"]),
            checksum=row["checksum"],
            charts=tuple(map(Chart.from_json, row["charts"])),
            chart_origin=row["chart_origin"] and ChartOrigin(row["chart_origin"]),
            lighting={sys.intern(name): figure for name, figure in row["lighting"].items()},
            frame=LinearFrame.from_json(row["frame"]) if row.get("frame") else None,
            development=row["development"] and Development.from_json(row["development"]),
            scene=row["scene"],
            duplicate_of=row["duplicate_of"],
            crop=row["crop"] and Box(*row["crop"]),
            drop=row["reason"] and Drop(row["photo"], Reason(row["reason"]), row["detail"], row["figure"]),
            overruled=row["overruled"],
            written_crops=tuple(Box(*crop) for crop in row.get("written_crops", ())),
        )


@dataclass(frozen=True)
class Work:
    folder: Path
    photos_folder: Path
    criteria: Criteria
    decisions_digest: str  # of the decisions that `photos` obey
    photos: list[Photo]
    chart_files: dict[str, Path] = field(default_factory=dict)  # --annotations and --patch-colors


def preview_name(photo_id: str) -> str:
    return f"previews/{photo_id}.jpg"


def fingerprint_name(photo_id: str) -> str:
    return f"fingerprints/{photo_id}.bin"


def write_work(output: Output, work: Work) -> list[str]:
    """Write the records and the manifest, and return their names."""
    places = {
        "absolute": str(work.photos_folder.resolve()),
        "relative": path_from(work.folder, work.photos_folder),
    }
    output.write(PHOTOS, format_lines(photo.to_json() for photo in work.photos))
    manifest = {"photos": places, "criteria": asdict(work.criteria), "decisions": work.decisions_digest}
    chart_files = {option: path_from(work.folder, path) for option, path in work.chart_files.items()}
    output.write(MANIFEST, format_manifest(FORMAT, **manifest, chart_files=chart_files))
    return [PHOTOS, MANIFEST]


def read_work(folder: Path) -> Work:
    if not (folder / MANIFEST).is_file():
        cause = "is not a finished WORK folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {cause}. Make it with: ccbuild extract-checkers PHOTOS -o WORK")

    def parse(manifest: dict[str, Any]) -> tuple[list[Path], Criteria, str, dict[str, Path]]:
        places = [folder.resolve() / place for place in reversed(manifest["photos"].values())]
        files = {option: folder.resolve() / path for option, path in manifest.get("chart_files", {}).items()}
        return places, Criteria(**manifest["criteria"]), manifest["decisions"], files

    places, criteria, decisions, chart_files = read_manifest(folder / MANIFEST, FORMAT, parse)
    photos = list(read_photos(folder))
    # WORK may have moved with the photos or without them.
    found = (place for place in places if any((place / photo.name).is_file() for photo in photos))
    photos_folder = next(found, places[-1]).resolve()
    return Work(folder, photos_folder, criteria, decisions, photos, chart_files)


def read_photos(folder: Path) -> Iterator[Photo]:
    has_crops = (folder / CROPS).is_dir()

    def parse(row: dict[str, Any]) -> Photo:
        # Earlier releases wrote each kept photo's crop, and did not record it.
        written = [row["crop"]] if has_crops and row["status"] == "kept" else []
        return Photo.from_json({"written_crops": written} | row)

    return read_records(folder / PHOTOS, parse)


def read_work_with_photos(folder: Path) -> Work:
    work = read_work(folder)
    if not work.photos_folder.is_dir():
        raise InputError(
            f"{work.photos_folder}: the photos of {folder} are no longer here. "
            "Run extract-checkers on their new place, with the same output."
        )
    return work


class MaskOwners(dict[str, str]):
    """For each photo, the one that gets the masks named after it; and the `photos` themselves."""

    photos: Mapping[str, Photo]


def mask_owners(work: Work) -> MaskOwners:
    """A RAW file and the JPEG saved with it are one shot, so their shared stem means the one that is kept."""
    kept = {without_suffix(photo.name): photo for photo in work.photos if photo.kept}
    owners = MaskOwners()
    for photo in work.photos:
        twin = kept.get(without_suffix(photo.name), photo)
        is_one_shot = not photo.kept and (twin.scene == photo.scene or twin.name == photo.duplicate_of)
        owners[photo.name] = twin.name if is_one_shot else photo.name
    owners.photos = {photo.name: photo for photo in work.photos}
    return owners


def refuse_later_format(folder: Path) -> None:
    """Keep this ccbuild from writing over a WORK that it does not understand."""
    if (folder / MANIFEST).is_file():
        read_manifest(folder / MANIFEST, FORMAT, dict)
