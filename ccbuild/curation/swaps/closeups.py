"""Small pictures of one object and its surroundings, from which swaps between shots are judged."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.curation.swaps.edges import log_levels, orientations, slopes
from ccbuild.curation.swaps.registration import Offset, cut
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size, resize

OBJECT_SIDE = 52  # the root of the mask's area in a close-up, so that every length is relative to the object
MAX_PIXELS = 192**2  # long or scattered masks come out smaller
REACH = 0.6  # of the object's side: how far round it its shadow is looked for
RIM = 2.5  # pixels either side of the mask's border, where a loose mask mixes object and background
SAMPLES = 300  # pixels of the object whose colours are compared
SLOPE_UNIT = 1 / 4096  # OpenCV's edge tracer takes integers


@dataclass(frozen=True, eq=False)
class Framing:
    """Where a mask's close-ups are cut, and the parts of them."""

    box: Box  # in the mask's pixels
    size: Size  # of a close-up
    side: float  # the root of the object's area, in a close-up's pixels like the rest
    distance: np.ndarray  # float32 distance from the mask's border, negative inside
    searched: np.ndarray  # uint8: within reach of the object, and off its rim
    samples: np.ndarray  # flat indices of pixels spread over the object
    surroundings: np.ndarray  # and over the background

    @property
    def scale(self) -> float:
        """A shot's pixels to one of a close-up."""
        return self.box.width / self.size[0]


@dataclass(frozen=True, eq=False)
class Closeup:
    brightness: np.ndarray  # (height, width) float32 log grey
    typical: float  # its median
    brightness_slopes: np.ndarray  # (2, height, width) int16, in SLOPE_UNIT
    colour_slopes: np.ndarray  # (2, height * width, 3) float32, of each channel's log
    orientations: np.ndarray  # (height, width, 2) float32
    edge_energy: float  # the sum of their squares
    object_orientations: np.ndarray  # the same, zero beyond the object's rim
    levels: np.ndarray  # (samples, 3) uint8 sRGB of the object
    surroundings: np.ndarray  # (3,) float32, the background's mean levels


def frame(mask: np.ndarray) -> Framing:
    """Return the framing of a uint8 mask that is not empty."""
    left, top, width, height = cv2.boundingRect(mask)
    side = np.sqrt(cv2.countNonZero(mask))
    margin = int(REACH * side) + 4
    right, bottom = min(left + width + margin, mask.shape[1]), min(top + height + margin, mask.shape[0])
    left, top = max(left - margin, 0), max(top - margin, 0)
    scale = max(side / OBJECT_SIDE, np.sqrt((right - left) * (bottom - top) / MAX_PIXELS), 1)
    unit = 2 ** int(np.log2(scale))  # sides that halve exactly are reduced fastest
    width, height = max((right - left) // unit * unit, 1), max((bottom - top) // unit * unit, 1)
    size = max(round(width / scale), 1), max(round(height / scale), 1)

    box = Box(left, top, width, height)
    cover = resize(mask[box.slices], size)
    inside = (cover >= min(128, cover.max())).view(np.uint8)
    distance = np.subtract(*(cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (1 - inside, inside)))
    distance = distance.clip(-sum(size), sum(size))  # endless where the mask leaves no background
    return Framing(
        box=box,
        size=size,
        side=side / scale,
        distance=distance,
        searched=((np.abs(distance) > RIM) & (distance < REACH * side / scale)).view(np.uint8),
        samples=_spread(distance <= max(-RIM, distance.min() / 2)),
        surroundings=_spread(distance >= min(RIM, distance.max())),
    )


def close_up(shot: np.ndarray, framing: Framing, offset: Offset) -> Closeup:
    """Return the close-up of a uint8 RGB shot in which the mask's content lies `offset` further on."""
    rgb = resize(cut(shot, framing.box, offset), framing.size)
    smooth = cv2.GaussianBlur(rgb, (3, 3), 0)
    brightness = log_levels(cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY))
    along = slopes(brightness)
    field, pixels = orientations(*along), rgb.reshape(-1, 3)
    return Closeup(
        brightness=brightness,
        typical=float(np.median(brightness[::4, ::4])),
        brightness_slopes=(np.array(along) / SLOPE_UNIT).astype(np.int16),
        colour_slopes=np.reshape(slopes(log_levels(smooth)), (2, -1, 3)),
        orientations=field,
        edge_energy=cv2.norm(field, cv2.NORM_L2SQR),
        object_orientations=cv2.copyTo(field, (framing.distance < RIM).view(np.uint8)),
        levels=pixels[framing.samples],
        surroundings=pixels[framing.surroundings].mean(axis=0, dtype=np.float32),
    )


def _spread(selected: np.ndarray) -> np.ndarray:
    indices = np.flatnonzero(selected)
    return indices[:: len(indices) // SAMPLES + 1]
