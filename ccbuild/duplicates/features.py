"""Local features: Hessian blobs on an image pyramid, each with a RootSIFT-like histogram of gradients.

OpenCV's SIFT takes three times as long and matches fewer of the photos that differ in light. It doubles the
picture first, and keeps the features of highest contrast, which are the ones that a change of light moves.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

LEVEL_RATIO = 2**0.5
LEVEL_QUOTAS = (220, 160, 120, 90, 64, 46)  # features kept on each level, finest first
SAMPLING_BLUR = 1.1
BLOB_BLUR = 1.5  # on top of the sampling blur
EDGE_PENALTY = 0.1  # as in Harris: a spot on a line would match anywhere along any line
BORDER = 5
FAINTEST_BLOB = 1e-3  # below this lies only rounding
CLEARANCE = 8  # level pixels between a feature and anything blanked

PATCH_SIDE = 12
PATCH_STEP = 2.4  # level pixels between a patch's samples
DIRECTION_SIDE, DIRECTION_STEP = 7, 2.1  # of the smaller patch that gives a feature its direction
CELLS = 4
DIRECTIONS = 6
DESCRIPTOR_LENGTH = CELLS * CELLS * DIRECTIONS
DESCRIPTOR_STEPS = 56  # few entries of a unit descriptor pass 15/56, so four bits hold each
ANGLE_BINS = 72


@dataclass(frozen=True, eq=False)
class Features:
    points: np.ndarray  # (n,) complex64 pixels as x + iy
    axes: np.ndarray  # (n,) complex64; the angle is the feature's direction and the length its scale
    descriptors: np.ndarray  # (n, DESCRIPTOR_LENGTH) uint8 on 0-15

    def __len__(self) -> int:
        return len(self.points)

    def mirrored(self, width: int) -> "Features":
        """Return the features that the picture would have if it were flipped left to right."""
        return Features(
            width - 1 - self.points.conj(), -self.axes.conj(), self.descriptors[:, MIRRORED_ORDER]
        )


def find_features(tones: np.ndarray, blanked: np.ndarray) -> Features:
    """Return the features of a float32 picture of logarithmic tones, clear of the boolean mask `blanked`."""
    clearance = cv2.distanceTransform((~blanked).astype(np.uint8), cv2.DIST_L1, 3) if blanked.any() else None
    points, axes = [np.empty(0, np.complex64)], [np.empty(0, np.complex64)]
    descriptors = [np.empty((0, DESCRIPTOR_LENGTH), np.uint8)]
    for level, quota in enumerate(LEVEL_QUOTAS):
        if min(tones.shape) <= PATCH_STEP * (PATCH_SIDE + 1.5):  # not even one patch fits
            break
        scale = LEVEL_RATIO**level
        sharp = cv2.GaussianBlur(tones, (7, 7), SAMPLING_BLUR)
        soft = cv2.GaussianBlur(sharp, (9, 9), BLOB_BLUR)
        allowed = np.zeros(tones.shape, bool)
        allowed[BORDER:-BORDER, BORDER:-BORDER] = True
        if clearance is not None:
            allowed &= (
                cv2.resize(clearance, tones.shape[::-1], interpolation=cv2.INTER_NEAREST) > CLEARANCE * scale
            )
        blobs = _strongest_blobs(soft, allowed, quota)
        if len(blobs):
            directions = _main_directions(soft, blobs)
            points.append((blobs + (0.5 + 0.5j)) * scale - (0.5 + 0.5j))
            axes.append(directions * scale)
            descriptors.append(_describe(sharp, blobs, directions))
        tones = cv2.resize(sharp, None, fx=1 / LEVEL_RATIO, fy=1 / LEVEL_RATIO)
    return Features(np.concatenate(points), np.concatenate(axes), np.concatenate(descriptors))


def as_xy(points: np.ndarray) -> np.ndarray:
    """Return complex64 points as float32 (..., 2) pairs."""
    return points.view(np.float32).reshape(*points.shape, 2)


def _strongest_blobs(soft: np.ndarray, allowed: np.ndarray, quota: int) -> np.ndarray:
    """Return the peaks of the Hessian's determinant that stand out most from their surroundings."""
    xx, yy, xy = cv2.Sobel(soft, -1, 2, 0), cv2.Sobel(soft, -1, 0, 2), cv2.Sobel(soft, -1, 1, 1)
    response = xx * yy
    response -= np.square(xy, out=xy)
    trace = cv2.add(xx, yy, xx)
    cv2.scaleAdd(np.square(trace, out=trace), -EDGE_PENALTY, response, response)
    peaks = response >= cv2.dilate(response, _PEAK_WINDOW, yy)
    peaks &= allowed & (response > FAINTEST_BLOB)
    found = np.flatnonzero(peaks)
    # Ranking against the neighbourhood spreads the features over shadows and highlights alike.
    y, x = np.divmod(found, peaks.shape[1])
    surroundings = cv2.blur(np.abs(response[::3, ::3]), (13, 13))[y // 3, x // 3]
    best = np.argsort(-response.take(found) / (surroundings + 0.3) ** 0.7, kind="stable")[:quota]
    found, steps = found[best], np.array([[1], [peaks.shape[1]]])
    across, down = _vertex(response.take(found - steps), response.take(found), response.take(found + steps))
    return (x[best] + across + 1j * (y[best] + down)).astype(np.complex64)


def _vertex(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the offset of the top of the parabola through three neighbouring values."""
    return (after - before) / (2 * ((peak - before) + (peak - after)) + 1e-9)


def _main_directions(soft: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the commonest direction of the gradient around each point, as a unit complex number."""
    steps = np.full_like(points, DIRECTION_STEP)
    lengths, angles = cv2.cartToPolar(*_patch_gradients(soft, points, steps, DIRECTION_SIDE))
    bins = (angles * np.float32(ANGLE_BINS / 2 / np.pi)).astype(np.intp)
    bins += (ANGLE_BINS + 1) * np.arange(len(points))  # one more, as an angle may be a whole turn
    votes = np.bincount(bins.ravel(), (lengths * _DIRECTION_WINDOW).ravel(), (ANGLE_BINS + 1) * len(points))
    return _COMPASS[(votes.reshape(len(points), -1).astype(np.float32) @ _COMPASS_SMOOTHING).argmax(axis=1)]


def _describe(sharp: np.ndarray, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    gradients = _patch_gradients(sharp, points, directions * PATCH_STEP, PATCH_SIDE)
    lengths = cv2.magnitude(*gradients)
    # Gradients count by their square root: light changes their strength more than their direction.
    damping = 1 / np.sqrt(lengths + 0.5)
    terms = np.stack([*gradients, lengths])
    terms *= damping
    shares = (_DIRECTION_SHARES @ terms.reshape(3, -1)).reshape(DIRECTIONS, *lengths.shape)
    cv2.threshold(shares.reshape(DIRECTIONS, -1), 0, 0, cv2.THRESH_TOZERO, shares.reshape(DIRECTIONS, -1))
    histogram = (_CELL_WEIGHTS @ shares).reshape(DESCRIPTOR_LENGTH, -1)
    unit = np.sqrt(histogram / (histogram.sum(axis=0) + 1e-9))
    return np.minimum(cv2.convertScaleAbs(unit, alpha=DESCRIPTOR_STEPS), 15).T


def _patch_gradients(
    tones: np.ndarray, points: np.ndarray, steps: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return two (side * side, n) gradients on square grids around `points`, turned and scaled by `steps`.

    They run along the grid's diagonals (Roberts' cross), which needs the fewest samples.
    """
    places = _grid_terms(side + 1) @ np.stack([points, steps, 1j * steps]).view(np.float32)
    places = places.reshape(len(places), -1, 2)
    patches = cv2.remap(tones, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    patches = patches.reshape(side + 1, side + 1, -1)
    falling, rising = patches[1:, 1:] - patches[:-1, :-1], patches[1:, :-1] - patches[:-1, 1:]
    return falling.reshape(side**2, -1), rising.reshape(side**2, -1)


@cache
def _grid_terms(side: int) -> np.ndarray:
    """Return 1, x and y for each sample of a centred grid, as (side * side, 3)."""
    y, x = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    return np.column_stack([np.ones_like(x), x, y]).astype(np.float32)


def _cell_weights() -> np.ndarray:
    """Return how much each sample of a patch counts in each cell: bilinear shares under a Gaussian window."""
    offsets = np.arange(PATCH_SIDE) - (PATCH_SIDE - 1) / 2
    width = 0.875 * PATCH_SIDE / CELLS
    centres = (np.arange(CELLS)[:, None] - (CELLS - 1) / 2) * width
    shares = np.maximum(1 - np.abs(offsets - centres) / width, 0) * np.exp(-2 * (offsets / PATCH_SIDE) ** 2)
    return np.kron(shares, shares).astype(np.float32)


def _direction_shares() -> np.ndarray:
    """Return the (DIRECTIONS, 3) map from a gradient and its length to its shares, where positive."""
    spacing = 2 * np.pi / DIRECTIONS
    angles = np.arange(DIRECTIONS) * spacing - _DIAGONAL
    return np.column_stack([np.cos(angles), np.sin(angles), [-np.cos(spacing)] * DIRECTIONS]).astype(
        np.float32
    )


_DIAGONAL = np.pi / 4
_PEAK_WINDOW = np.ones((5, 5), np.uint8)
_CELL_WEIGHTS, _DIRECTION_SHARES = _cell_weights(), _direction_shares()
_DIRECTION_WINDOW = np.exp(-((_grid_terms(DIRECTION_SIDE)[:, 1:] * DIRECTION_STEP) ** 2).sum(axis=1) / 27)[
    :, None
]
_COMPASS = np.exp(2j * np.pi * np.arange(ANGLE_BINS) / ANGLE_BINS).astype(np.complex64)
_BIN_ANGLES = 2 * np.pi * (np.arange(ANGLE_BINS + 1)[:, None] + 0.5) / ANGLE_BINS + _DIAGONAL
_COMPASS_SMOOTHING = np.exp(10 * (np.cos(_BIN_ANGLES - np.angle(_COMPASS)) - 1)).astype(np.float32)
# A mirror swaps the two sides of a feature's own axis: the rows of cells, and opposite angles.
MIRRORED_ORDER = (
    np.arange(DESCRIPTOR_LENGTH).reshape(DIRECTIONS, CELLS, CELLS)[-np.arange(DIRECTIONS), ::-1].ravel()
)
