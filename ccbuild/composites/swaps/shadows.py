"""Find the shadow edges that one shot has and the other lacks, on an object and round it.

A pixel is its surface's colour times the light on it, so the ratio of two shots is a ratio of lights. It
has an edge where a shadow moved, and where surfaces that face different ways meet. The second kind is an
edge in both shots, as is every pattern; a stray shadow's edge is in one alone.

Brightness is the log of sRGB levels, in which 0.3 is about half the light. Lengths are crop pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.composites.swaps.crops import SLOPE_UNIT, Framing, ObjectCrop
from ccbuild.composites.swaps.registration import NOISE_FLOOR

WEAK_SLOPE, STRONG_SLOPE = 0.014, 0.022  # half the light, over a penumbra a quarter of the object wide
STRETCH = 7  # pixels of an edge that are judged together, so that the texture under it cancels
TRACE, TEXTURE = 0.12, 0.016  # a shot lacks an edge if it shows under this share of its slope, plus this
NEAR, FAR = 2, 5  # pixels either side of an edge, between which its step is measured
MIN_DEPTH, PLAIN_DEPTH = 0.15, 0.35  # the faintest step that counts, and the one that counts in full
MAX_WEIGHT = 3
BUSY = 0.22  # where other edges cover this share of the pixels, as in a street, a step of 1 can be chance
RUNS = 3  # only the longest edges count: a shadow has two sides and an end, and clutter has many
LASTING = 0.8  # share of the near step left further out on the lit side, where a highlight is gone
HARD = 0.65  # share of the far step that a hard edge makes within the near one; a ramp makes 0.4
LIT_OUTSIDE, LIT_INSIDE = 1.5, 0.35  # how far the shots may differ on a shadow's lit side, in its steps
DARKEST, BRIGHTEST = np.log(np.array([12, 215]) + NOISE_FLOOR)  # a camera flattens contrast beyond these
MID_GREY = np.log(100 + NOISE_FLOOR)  # no shadow is lighter than this and than most of its picture
WHITE = np.log(250 + NOISE_FLOOR)
GAMMA = 2.2
ATTACHED = 0.3  # of the object's side: its own shadow comes at least this close
GAP = np.ones((9, 9), np.uint8)  # edges this close together are one


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of the ratio of two shots, as n points that are grouped in m short stretches."""

    points: np.ndarray  # (n,) flat indices, stretch after stretch
    counts: np.ndarray  # (m,)
    slopes: np.ndarray  # (2, n) float32, along x and y

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the (..., m) means of (..., n) values."""
        return np.add.reduceat(values, self.counts.cumsum() - self.counts, axis=-1) / self.counts


def stray_shadow(first: ObjectCrop, second: ObjectCrop, framing: Framing) -> float:
    """Return the length of the shadow edges that only one shot has, in sides of the object.

    A faint edge counts for less than its length, and a deep one for more.
    """
    edges = _trace(first, second, framing)
    if edges is None:
        return 0.0
    depths = np.repeat(_shadow_depths(edges, first, second, framing), edges.counts)
    points, depths = edges.points[depths > 0], depths[depths > 0]
    if not len(points):
        return 0.0
    clutter = (len(edges.points) - len(points)) / cv2.countNonZero(framing.searched)
    weights = np.clip((depths - (clutter / BUSY) ** 2) / PLAIN_DEPTH, 0, MAX_WEIGHT)
    drawn = np.zeros_like(framing.searched)
    drawn.put(points, 1)
    runs = cv2.connectedComponents(cv2.dilate(drawn, GAP))[1].take(points)
    attached = np.bincount(runs, framing.distance.take(points) < ATTACHED * framing.side) > 0
    return float(np.sort(np.bincount(runs, weights) * attached)[-RUNS:].sum() / framing.side)


def _trace(first: ObjectCrop, second: ObjectCrop, framing: Framing) -> Edges | None:
    slopes = first.brightness_slopes - second.brightness_slopes
    found = cv2.Canny(
        slopes[0], slopes[1], WEAK_SLOPE / SLOPE_UNIT, STRONG_SLOPE / SLOPE_UNIT, L2gradient=True
    )
    found = found & framing.searched
    points = np.flatnonzero(found.view(bool))
    curves = cv2.connectedComponents(found)[1].take(points).astype(np.int64)
    long = np.bincount(curves)[curves] >= STRETCH
    if not long.any():
        return None
    points, width = points[long], found.shape[1]
    stretches = curves[long] * found.size + points // width // STRETCH * width + points % width // STRETCH
    points = points[np.argsort(stretches, kind="stable")]
    counts = np.unique(stretches, return_counts=True)[1]
    return Edges(points, counts, slopes.reshape(2, -1).take(points, axis=1) * np.float32(SLOPE_UNIT))


def _shadow_depths(edges: Edges, first: ObjectCrop, second: ObjectCrop, framing: Framing) -> np.ndarray:
    """Return the step across each stretch that is a stray shadow's edge, and 0 for the others."""
    steepness = np.hypot(*edges.slopes)
    normals = edges.slopes / steepness
    in_first, in_second = (_slope_shown(edges, normals, shot) for shot in (first, second))
    one_sided = np.minimum(in_first, in_second) < TRACE * edges.mean(steepness) + TEXTURE

    # Profiles across each stretch from dark to lit, in the shot that has the edge and the one that lacks it.
    a, b = (_profile(edges, normals, shot) for shot in (first, second))
    first_has_it = in_first > in_second
    having, lacking = np.where(first_has_it, a, b[::-1]), np.where(first_has_it, b, a[::-1])
    ratio = having - lacking
    near, far = ratio[2] - ratio[1], ratio[3] - ratio[:2].min(axis=0)
    is_step = (far > MIN_DEPTH) & (far > LASTING * near)
    would_show = having[1:3] + np.where(first_has_it, second.typical, first.typical)
    not_clipped_away = (would_show[1] > DARKEST) & (would_show[0] < BRIGHTEST)
    if (first.typical > WHITE) != (second.typical > WHITE):  # no telling how much brighter one of them is
        not_clipped_away &= first_has_it == (first.typical > WHITE)

    # A shadow only takes light away, so the shots agree on its lit side; a face that turns to the lamp
    # gains light. On the object a soft edge is shading, and beside it a soft edge is still a cast shadow.
    linear = np.exp(GAMMA * ratio)
    hard = linear[2] - linear[1] > HARD * (linear[3] - linear[0])
    distance, lit = edges.mean(framing.distance.take(edges.points)), np.abs(ratio[3])
    on_object = (distance < 1 - FAR) & hard & (lit < LIT_INSIDE * far)
    level = having[0] + np.where(first_has_it, first.typical, second.typical)
    is_cloud = (having[0] > 0) & (level > MID_GREY)
    beside_object = (distance > 0) & (lit < LIT_OUTSIDE * far) & ~is_cloud
    return far * (one_sided & is_step & not_clipped_away & (on_object | beside_object))


def _slope_shown(edges: Edges, normals: np.ndarray, shot: ObjectCrop) -> np.ndarray:
    """Return the slope across each stretch in the channel that shows it best."""
    across = np.einsum("dnc,dn->cn", shot.colour_slopes.take(edges.points, axis=1), normals)
    return np.abs(edges.mean(across)).max(axis=0)


def _profile(edges: Edges, normals: np.ndarray, shot: ObjectCrop) -> np.ndarray:
    """Return the (4, m) brightness far and near on either side, relative to the shot's typical one."""
    rows, columns = np.array(np.divmod(edges.points, shot.brightness.shape[1]), np.float32)
    steps = np.array([[-FAR], [-NEAR], [NEAR], [FAR]], np.float32)
    x, y = columns + steps * normals[0], rows + steps * normals[1]
    samples = cv2.remap(shot.brightness, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return edges.mean(samples) - shot.typical
