"""The record of one chart in one photo."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from ccbuild.charts.grid import PATCHES
from ccbuild.lights.light import Light


class Fault(StrEnum):
    """Why a patch is unusable."""

    OUTSIDE = "outside"  # beyond the photo's edge
    CLIPPED = "clipped"  # at the top of the range in some channel, or at zero in all
    HIDDEN = "hidden"  # something covers it, or part of it
    GLARE = "glare"  # brighter in every channel than the other patches predict
    OUT_OF_LINE = "out-of-line"  # some other colour than they predict


NO_FAULTS = (None,) * PATCHES


@dataclass(frozen=True, eq=False, slots=True)
class Chart:
    """A 24-patch chart. Patches are in reading order, dark skin first; points are (x, y) in pixels."""

    centres: np.ndarray  # (24, 2)
    colours: np.ndarray  # (24, 3) on 0-1 as they appear in the photo; numeric even where unusable
    usable: np.ndarray  # (24,) bool
    outline: np.ndarray  # (N, 2) convex polygon round the whole board; it may leave the photo
    quality: float  # 0-1: 1 when every patch is usable and one light explains them all
    fit_error: float = 0.0  # RMS misfit of the visible patches, as a share of the chart's contrast
    faults: tuple[Fault | None, ...] = NO_FAULTS

    @property
    def light(self) -> Light:
        """The light that the usable patches measure."""
        return Light.from_patches(np.where(self.usable[:, None], self.colours, np.nan))

    def to_json(self) -> dict[str, Any]:
        """Return plain lists and numbers. Colours keep the precision of 16 bits."""
        return {
            "centres": _rounded(self.centres, 2),
            "colours": _rounded(self.colours, 6),
            "usable": self.usable.tolist(),
            "outline": _rounded(self.outline, 1),
            "quality": round(float(self.quality), 3),
            "fit_error": round(float(self.fit_error), 4),
            "faults": [fault and fault.value for fault in self.faults],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Chart":
        """Return the chart that `to_json` wrote."""
        faults = stored.get("faults", NO_FAULTS)
        return cls(
            centres=np.array(stored["centres"], np.float64),
            colours=np.array(stored["colours"], np.float64),
            usable=np.array(stored["usable"], bool),
            outline=np.array(stored["outline"], np.float64),
            quality=float(stored["quality"]),
            fit_error=float(stored.get("fit_error", 0)),
            faults=tuple(fault and Fault(fault) for fault in faults) if any(faults) else NO_FAULTS,
        )


def _rounded(array: np.ndarray, digits: int) -> list:
    return array.astype(np.float64).round(digits).tolist()
