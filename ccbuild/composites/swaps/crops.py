"""Small crops round one object, and whether two of them show the same object in the same place."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.composites.swaps.registration import Offset, cut, log_levels, orientations, slopes
from ccbuild.images.pixels import Box, Size, resize

OBJECT_SIDE = 52  # the root of the mask's area in a crop, so that every length is relative to the object
MAX_PIXELS = 192**2  # long or scattered masks come out smaller
REACH = 0.6  # of the object's side: how far round it its shadow is looked for
RIM = 2.5  # pixels either side of the mask's border, where a loose mask mixes object and background
SAMPLES = 300  # pixels of the object whose colours are compared
SLOPE_UNIT = 1 / 4096  # OpenCV's edge tracer takes integers

STEPS = [(x * r, y * r) for r in (2, 3, 4) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
BLANK = 0.004  # edge energy for each pixel that both shots are granted, so that two blank areas agree
IN_PLACE = 0.6  # edges that agree this well need no search for a better fit
COLOUR_FLOOR = 30  # 8-bit levels added before comparing colours; dark channels clip unpredictably
CAST_SHARES = np.array([0, 0.5, 1, 1.5, 2], np.float32)[:, None, None]  # of the surroundings' change


@dataclass(frozen=True, eq=False)
class Framing:
    """Where a mask's crops are cut, and the parts of them."""

    box: Box  # in the mask's pixels
    size: Size  # of a crop
    side: float  # the root of the object's area, in a crop's pixels like the rest
    distance: np.ndarray  # float32 distance from the mask's border, negative inside
    searched: np.ndarray  # uint8: within reach of the object, and off its rim
    samples: np.ndarray  # flat indices of pixels spread over the object
    surroundings: np.ndarray  # and over the background

    @property
    def scale(self) -> float:
        """A shot's pixels to one of a crop."""
        return self.box.width / self.size[0]


@dataclass(frozen=True, eq=False)
class ObjectCrop:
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


def crop_object(shot: np.ndarray, framing: Framing, offset: Offset) -> ObjectCrop:
    """Return the crop of a uint8 RGB shot in which the mask's content lies `offset` further on."""
    rgb = resize(cut(shot, framing.box, offset), framing.size)
    smooth = cv2.GaussianBlur(rgb, (3, 3), 0)
    brightness = log_levels(cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY))
    along = slopes(brightness)
    field, pixels = orientations(*along), rgb.reshape(-1, 3)
    return ObjectCrop(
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


@dataclass(frozen=True)
class Resemblance:
    """Correlations of edges: 1 for equal pictures, and about 0 for unrelated ones."""

    in_place: float  # on the object
    displaced: float  # the same, at the best of a few small steps away
    step: float  # the length of that step, in a shot's pixels
    surroundings: float


def resemblance(first: ObjectCrop, second: ObjectCrop, framing: Framing) -> Resemblance:
    a, b = first.object_orientations.ravel(), second.object_orientations.ravel()
    whole_a, whole_b = first.orientations.ravel(), second.orientations.ravel()
    on_object = np.array([a @ b, a @ a, b @ b])
    around = np.array([whole_a @ whole_b, first.edge_energy, second.edge_energy]) - on_object
    area = framing.side**2
    in_place, surroundings = _correlation(on_object, area), _correlation(around, framing.distance.size - area)
    if in_place > IN_PLACE:
        return Resemblance(in_place, 0.0, 0.0, surroundings)

    def product(step: tuple[int, int]) -> float:
        lag = 2 * (step[1] * framing.size[0] + step[0])
        early, late = (a, whole_b) if lag > 0 else (whole_b, a)
        return float(early[: -abs(lag)] @ late[abs(lag) :])

    best, step = max((product(step), step) for step in STEPS)
    displaced = _correlation(np.array([best, *on_object[1:]]), area)
    return Resemblance(in_place, displaced, float(np.hypot(*step) * framing.scale), surroundings)


def agreement(first: ObjectCrop, second: ObjectCrop) -> float:
    """Return the correlation of edges over the whole of two crops, which is quick to find."""
    product = float(first.orientations.ravel() @ second.orientations.ravel())
    return _correlation(np.array([product, first.edge_energy, second.edge_energy]), first.brightness.size)


def recolouring(first: ObjectCrop, second: ObjectCrop) -> float:
    """Return how much of the object's change of colour its surroundings do not share, as a log ratio.

    The object may get more or less of a coloured lamp than they do, so the kindest share is taken.
    """
    half_cast = ((second.surroundings + 1) / (first.surroundings + 1))[:, None] ** (CAST_SHARES / 2)
    old, new = (np.ascontiguousarray(shot.levels.T, np.float32) for shot in (first, second))
    a, b = old * half_cast + 1, new / half_cast + 1
    peak_a, peak_b = a.max(axis=1, keepdims=True), b.max(axis=1, keepdims=True)
    level = np.minimum(old.max(axis=0), new.max(axis=0))
    ratios = np.log((a / peak_a * level + COLOUR_FLOOR) / (b / peak_b * level + COLOUR_FLOOR))
    return float(np.median(np.ptp(ratios, axis=1), axis=1).min())


def _correlation(products: np.ndarray, area: float) -> float:
    both, first, second = np.maximum(products, (-np.inf, 0, 0)) + BLANK * max(area, 1)
    return float(both / np.sqrt(first * second))
