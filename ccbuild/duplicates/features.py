"""Local features: Hessian blobs on an image pyramid, each with a RootSIFT-like histogram of gradients.

OpenCV's SIFT takes three times as long and matches fewer of the photos that differ in light. It doubles the
picture first, and keeps the features of highest contrast, which are the ones that a change of light moves.
"""

from dataclasses import dataclass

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

PATCH_SIDE = 16
PATCH_STEP = 1.8  # level pixels between a patch's samples
CELLS = 4
DIRECTIONS = 6
DESCRIPTOR_LENGTH = CELLS * CELLS * DIRECTIONS
DESCRIPTOR_STEPS = 56  # few entries of a unit descriptor pass 15/56, so four bits hold each
TURNS = 72


@dataclass(frozen=True, eq=False)
class Features:
    points: np.ndarray  # (n,) complex64 pixels as x + iy
    axes: np.ndarray  # (n,) complex64; the angle is the feature's direction and the length its scale
    descriptors: np.ndarray  # (n, DESCRIPTOR_LENGTH) uint8 on 0-15

    def __len__(self) -> int:
        return len(self.points)


def find_features(tones: np.ndarray, blanked: np.ndarray) -> Features:
    """Return the features of a float32 picture of logarithmic tones, clear of the boolean mask `blanked`."""
    clearance = cv2.distanceTransform((~blanked).astype(np.uint8), cv2.DIST_L1, 3)
    points, axes = [np.empty(0, np.complex64)], [np.empty(0, np.complex64)]
    descriptors = [np.empty((0, DESCRIPTOR_LENGTH), np.uint8)]
    for level, quota in enumerate(LEVEL_QUOTAS):
        if min(tones.shape) <= PATCH_STEP * (PATCH_SIDE + 2):  # not even one patch fits
            break
        scale = LEVEL_RATIO**level
        sharp = cv2.GaussianBlur(tones, (0, 0), SAMPLING_BLUR)
        soft = cv2.GaussianBlur(sharp, (0, 0), BLOB_BLUR)
        allowed = (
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
    response = xx * yy - xy**2 - EDGE_PENALTY * (xx + yy) ** 2
    peaks = allowed & (response >= cv2.dilate(response, np.ones((5, 5)))) & (response > FAINTEST_BLOB)
    peaks[:BORDER] = peaks[-BORDER:] = peaks[:, :BORDER] = peaks[:, -BORDER:] = False
    y, x = np.divmod(np.flatnonzero(peaks), peaks.shape[1])
    # Ranking against the neighbourhood spreads the features over shadows and highlights alike.
    surroundings = cv2.blur(np.abs(response), (41, 41))
    best = np.argsort(-response[y, x] / (surroundings[y, x] + 0.3) ** 0.7, kind="stable")[:quota]
    y, x = y[best], x[best]
    across = _vertex(response[y, x - 1], response[y, x], response[y, x + 1])
    down = _vertex(response[y - 1, x], response[y, x], response[y + 1, x])
    return (x + across + 1j * (y + down)).astype(np.complex64)


def _vertex(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the offset of the top of the parabola through three neighbouring values."""
    return (after - before) / (2 * ((peak - before) + (peak - after)) + 1e-9)


def _main_directions(soft: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the commonest direction of the gradient around each point, as a unit complex number."""
    lengths, angles = cv2.cartToPolar(*_patch_gradients(soft, points, np.full_like(points, 1.3), 11))
    bins = (angles * (TURNS / 2 / np.pi) + 0.5).astype(np.intp) % TURNS + TURNS * np.arange(len(points))[
        :, None
    ]
    votes = np.bincount(bins.ravel(), (lengths * _DIRECTION_WINDOW).ravel(), TURNS * len(points))
    return _COMPASS[(votes.reshape(-1, TURNS) @ _COMPASS_SMOOTHING).argmax(axis=1)]


def _describe(sharp: np.ndarray, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    across, down = _patch_gradients(sharp, points, directions * PATCH_STEP, PATCH_SIDE)
    lengths = cv2.magnitude(across, down)
    # Gradients count by their square root: light changes their strength more than their direction.
    damping = 1 / np.sqrt(lengths + 0.5)
    spacing = 2 * np.pi / DIRECTIONS
    across, down, floor = across * damping, down * damping, lengths * damping * float(np.cos(spacing))
    histogram = np.hstack(
        [
            np.maximum(cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0) - floor, 0)
            @ _CELL_WEIGHTS
            for angle in np.arange(DIRECTIONS) * spacing
        ]
    )
    unit = np.sqrt(histogram / (histogram.sum(axis=1, keepdims=True) + 1e-9))
    return np.minimum(unit * DESCRIPTOR_STEPS + 0.5, 15).astype(np.uint8)


def _patch_gradients(
    tones: np.ndarray, points: np.ndarray, steps: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return two (n, side * side) gradients on square grids around `points`, turned and scaled by `steps`."""
    places = as_xy(points[:, None] + steps[:, None] * _grid(side + 2))
    patches = cv2.remap(tones, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    patches = patches.reshape(-1, side + 2, side + 2)
    across = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]
    down = patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    return across.reshape(len(points), -1), down.reshape(len(points), -1)


def _grid(side: int) -> np.ndarray:
    offsets = np.arange(side) - (side - 1) / 2
    return (offsets + 1j * offsets[:, None]).ravel().astype(np.complex64)


def _cell_weights() -> np.ndarray:
    """Return how much each sample of a patch counts in each cell: bilinear shares under a Gaussian window."""
    offsets = (np.arange(PATCH_SIDE) - (PATCH_SIDE - 1) / 2)[:, None]
    width = (PATCH_SIDE - 2) / CELLS
    centres = (np.arange(CELLS) - (CELLS - 1) / 2) * width
    shares = np.maximum(1 - np.abs(offsets - centres) / width, 0) * np.exp(-2 * (offsets / PATCH_SIDE) ** 2)
    return np.kron(shares, shares).astype(np.float32)


_CELL_WEIGHTS = _cell_weights()
_DIRECTION_WINDOW = np.exp(-(np.abs(_grid(11)) ** 2) / 16)
_COMPASS = np.exp(2j * np.pi * np.arange(TURNS) / TURNS).astype(np.complex64)
_COMPASS_SMOOTHING = np.exp(10 * (np.outer(_COMPASS, _COMPASS.conj()).real.astype(float) - 1))
