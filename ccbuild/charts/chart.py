"""One chart in one photo, and its own coordinates: patch centres on whole numbers, dark skin at (0, 0)."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cv2
import numpy as np

from ccbuild.images.arrays import as_picture
from ccbuild.images.pixels import size_of
from ccbuild.lights.light import Light

COLUMNS, ROWS = 6, 4
PATCHES = COLUMNS * ROWS
CORNER_PATCHES = [0, 5, 23, 18]  # dark skin, bluish green, black, white
_PRIOR = np.diag([1e-9] * 6 + [0.05] * 2)


def cells_between(first: np.ndarray | tuple, last: np.ndarray | tuple) -> np.ndarray:
    """Return the (N, 2) whole (x, y) from `first` to `last` inclusive, in reading order."""
    y, x = np.mgrid[first[1] : last[1] + 1, first[0] : last[0] + 1]
    return np.stack([x.ravel(), y.ravel()], axis=1)


GRID = cells_between((0, 0), (COLUMNS - 1, ROWS - 1))


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., 2) points mapped through a 3 x 3 homography."""
    flat = np.asarray(points, np.float64).reshape(1, -1, 2)
    return cv2.perspectiveTransform(flat, homography).reshape(np.shape(points))


def homography_terms(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the (N, 2, 8) factors of a homography's free entries in the equations for (N, 2) `target`."""
    terms = np.zeros((len(source), 2, 8))
    terms[:, 0, 0:2] = terms[:, 1, 3:5] = source
    terms[:, 0, 2] = terms[:, 1, 5] = 1
    terms[:, :, 6:] = -target[:, :, None] * source[:, None]
    return terms


def fit_homography(cells: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the least-squares map from (N, 2) cells to pixels.

    A faint pull towards no perspective keeps it defined when the cells are few or lie in an L.
    """
    centre = pixels.mean(axis=0)
    scale = np.abs(pixels - centre).max() / max(np.ptp(cells), 1) + 1e-9
    target = (pixels - centre) / scale
    design = homography_terms(cells, target).reshape(-1, 8)
    terms = np.linalg.solve(design.T @ design + _PRIOR, design.T @ target.ravel())
    to_pixels = np.array([[scale, 0, centre[0]], [0, scale, centre[1]], [0, 0, 1]])
    return to_pixels @ np.append(terms, 1).reshape(3, 3)


def pitches(centres: np.ndarray) -> np.ndarray:
    """Return the mean step in pixels between (24, 2) centres, along the rows and down the columns."""
    grid = centres.reshape(ROWS, COLUMNS, 2)
    return np.array([np.linalg.norm(np.diff(grid, axis=axis), axis=-1).mean() for axis in (1, 0)])


def unproject(homography: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the (..., 2) cells that a homography maps to these pixels; zeros if it is singular."""
    return project(cv2.invert(homography)[1], pixels)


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


def native(photo: np.ndarray) -> np.ndarray:
    """Return an RGB photo laid out as OpenCV reads it, which would otherwise copy it at every call."""
    photo = as_picture(photo)
    return np.ascontiguousarray(photo, photo.dtype if photo.dtype in ("u1", "u2", "f8") else np.float32)


def in_picture(points: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Return which of (..., 2) points lie on the picture."""
    width, height = size_of(picture)
    x, y = points[..., 0], points[..., 1]
    return (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)


def sample(picture: np.ndarray, points: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Return (..., 3) float32 levels at (..., 2) points. Beyond the picture its edge repeats."""
    flat = points.reshape(-1, points.shape[-2], 2).astype(np.float32)
    if max(picture.shape) >= np.iinfo(np.int16).max:  # more than OpenCV can address
        x, y = flat.round().clip(0, np.subtract(size_of(picture), 1)).astype(int).transpose(2, 0, 1)
        values = picture[y, x]
    else:
        values = cv2.remap(picture, flat, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    levels = values.astype(np.float32).reshape(*points.shape[:-1], 3)
    return np.nan_to_num(levels, posinf=1, neginf=0) if picture.dtype.kind == "f" else levels


def brightness(colours: np.ndarray) -> np.ndarray:
    """Return the mean of the three channels; several times faster than `mean` on so short an axis."""
    return (colours[..., 0] + colours[..., 1] + colours[..., 2]) / 3
