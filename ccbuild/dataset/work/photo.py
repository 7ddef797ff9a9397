"""The record of one input photo: what was measured in it, and what was decided."""

import sys
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from ccbuild.charts.chart import Chart
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.work.linear_frame import LinearFrame
from ccbuild.images.boxes import Box
from ccbuild.images.developing import Development
from ccbuild.images.pixels import Size
from ccbuild.lights.light import Light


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
        )
