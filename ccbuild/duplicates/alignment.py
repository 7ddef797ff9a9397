"""Lay one photo over another by their features, and measure how well the two then agree."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ccbuild.duplicates.features import Features, as_xy
from ccbuild.duplicates.fingerprints import SKETCH_REDUCTION, Fingerprint
from ccbuild.images.pixels import Size

MOST_PAIRINGS = 150
AMBIGUITY = 0.95  # Lowe's ratio, left loose because geometry does the sorting out
TOLERANCE = 6  # pixels of the reduced picture; leaves room for parallax
SMALLEST_FIT = 5  # places; any three fit an affine map
TILES = 8
SOME_EDGES = 0.03  # mean square of a tile's edges; about 0.3 for foliage
BEYOND_A_MOUNT = 0.6  # edges agree this well only if the background matches too


@dataclass(frozen=True, slots=True)
class Alignment:
    """Only `consensus` is above 0 for photos that no map fits."""

    consensus: int = 0  # places that roughly agree before any map is fitted; 2 or 3 by chance
    inliers: int = 0  # places where both photos have the same feature
    spread: float = 0  # share of the frame that those places span, in the photo where it is larger
    overlap: float = 0  # share of the frame that the other photo shows too, in the photo where it is smaller
    agreement: float = 0  # correlation of the photos' edges where they overlap: 0 by chance, 1 for copies
    mirrored: bool = False  # the second photo was flipped first


def align(first: Fingerprint, second: Fingerprint) -> Alignment:
    """Return the figures of the best affine map between two photos."""
    if min(len(first.features), len(second.features)) < SMALLEST_FIT:
        return Alignment()
    ours, theirs = _pair_features(first.features, second.features)
    here, there = first.features.points[ours], second.features.points[theirs]
    turns = second.features.axes[theirs] / first.features.axes[ours]
    consensus = _consensus(here, there, turns)
    fit = _fit(here, there, turns, consensus)
    if fit and _may_follow_mount(fit.affine, first.sketch, second.sketch):
        away = ~_beside_chart(here, first.sketch) & ~_beside_chart(there, second.sketch)
        here, there, turns = here[away], there[away], turns[away]
        consensus = _consensus(here, there, turns)
        fit = _fit(here, there, turns, consensus)
    places = _count_places(here[consensus])
    if fit is None:
        return Alignment(places)
    return Alignment(
        consensus=places,
        inliers=min(_count_places(fit.here), _count_places(fit.there)),
        spread=max(_spread(fit.here, first.size), _spread(fit.there, second.size)),
        overlap=_overlap(fit.affine, first.size, second.size),
        agreement=_edge_agreement(fit.affine, first.sketch, second.sketch),
    )


class _Fit(NamedTuple):
    affine: np.ndarray  # (2, 3), from the first photo to the second
    here: np.ndarray  # complex inliers in the first photo
    there: np.ndarray


def _fit(here: np.ndarray, there: np.ndarray, turns: np.ndarray, consensus: np.ndarray) -> _Fit | None:
    """Fit a map to pairings, given best first as complex points and the turn and zoom between their axes."""
    if len(consensus) < SMALLEST_FIT:
        return None
    affine, fits = cv2.estimateAffine2D(
        as_xy(here[consensus]), as_xy(there[consensus]), ransacReprojThreshold=TOLERANCE, maxIters=100
    )
    if affine is None or not np.linalg.det(affine[:, :2]) > 0:
        return None
    core = consensus[fits.ravel() > 0]
    if _count_places(here[core]) < SMALLEST_FIT:
        return None
    kept = _with_parallax(core, here, there, turns, affine)
    return _Fit(affine, here[kept], there[kept])


def _pair_features(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of features that are each other's nearest, the least ambiguous first."""
    ours, theirs = first.descriptors.astype(np.float32), second.descriptors.astype(np.float32)
    # Two more columns make one product give the squared distances: whole numbers, so exact on any machine.
    ours = np.column_stack([-2 * ours, np.einsum("ij,ij->i", ours, ours), np.ones(len(ours), np.float32)])
    theirs = np.column_stack(
        [theirs, np.ones(len(theirs), np.float32), np.einsum("ij,ij->i", theirs, theirs)]
    )
    distances = ours @ theirs.T
    rows, columns = np.arange(len(ours)), distances.argmin(axis=1)
    nearest = distances[rows, columns]
    mutual = nearest <= distances.min(axis=0)[columns]
    distances[rows, columns] = np.inf
    ratios = np.sqrt((nearest + 1) / (distances.min(axis=1) + 1))
    kept = np.flatnonzero(mutual & (ratios < AMBIGUITY))
    kept = kept[np.argsort(ratios[kept], kind="stable")]
    return kept, columns[kept]


def _consensus(here: np.ndarray, there: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return the indices of the largest set of pairings that roughly share one turn, zoom and shift.

    A single pairing predicts where all the others lie, so this finds 8 true ones among 150, which RANSAC's
    random triples would take thousands of draws to do.
    """
    if len(here) == 0:
        return np.empty(0, np.intp)
    here, there, turns = here[:MOST_PAIRINGS], there[:MOST_PAIRINGS], turns[:MOST_PAIRINGS]
    offsets = there - there[:, None]
    agree = np.abs(offsets - turns[:, None] * (here - here[:, None])) < 0.3 * np.abs(offsets) + TOLERANCE / 2
    agree &= _alike(turns, turns[:, None])
    agree &= agree.T
    return np.flatnonzero(agree[agree.sum(axis=1).argmax()])


def _alike(turns: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Tell which turns and zooms, as complex ratios, lie within about 30 degrees and one pyramid level."""
    return np.abs(turns - expected) < 0.5 * np.abs(expected)


def _with_parallax(
    core: np.ndarray, here: np.ndarray, there: np.ndarray, turns: np.ndarray, affine: np.ndarray
) -> np.ndarray:
    """Return `core` and the pairings that stray from `affine` only a little more than their neighbours in it.

    Scenes are not flat, so what is nearer or further than the fitted plane drifts away from the map.
    """
    predicted = (as_xy(here) @ affine[:, :2].T + affine[:, 2]) @ np.array([1, 1j])
    drift = there - predicted
    kept = np.isin(np.arange(len(here)), core)
    plausible = _alike(turns, turns[core].mean())
    for _ in range(3):
        waiting = np.flatnonzero(plausible & ~kept)
        gaps = np.abs(there[waiting, None] - there[kept])
        neighbours = np.flatnonzero(kept)[gaps.argmin(axis=1)]
        allowed = np.minimum(TOLERANCE / 2 + 0.2 * gaps.min(axis=1), 3 * TOLERANCE)
        kept[waiting] = np.abs(drift[waiting] - drift[neighbours]) < allowed
    return np.flatnonzero(kept)


def _may_follow_mount(affine: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether the map lays one sketch's chart on the other's, without plainly matching the rest.

    A chart's case, board or tripod travels with it from scene to scene.
    """
    ours = cv2.warpAffine((first == 0).astype(np.uint8), _for_sketches(affine), second.shape[::-1]) > 0
    theirs = second == 0
    on_chart = (ours & theirs).sum() > 0.5 * (ours | theirs).sum()
    return bool(on_chart) and _edge_agreement(affine, first, second) < BEYOND_A_MOUNT


def _beside_chart(points: np.ndarray, sketch: np.ndarray) -> np.ndarray:
    """Tell which points lie within about a chart's height of a chart."""
    distances = cv2.distanceTransform(sketch, cv2.DIST_L2, 3)
    x, y = np.minimum(as_xy(points) / SKETCH_REDUCTION, np.subtract(sketch.shape[::-1], 1)).astype(int).T
    return distances[y, x] < 0.8 * np.sqrt((sketch == 0).sum())


def _for_sketches(affine: np.ndarray) -> np.ndarray:
    linear, middle = affine[:, :2], np.full(2, (SKETCH_REDUCTION - 1) / 2)
    return np.column_stack([linear, (linear @ middle + affine[:, 2] - middle) / SKETCH_REDUCTION])


def _count_places(points: np.ndarray) -> int:
    """Count the points, taking as one those that mark the same spot on several levels of the pyramid."""
    return len(points) - int(np.triu(np.abs(points - points[:, None]) < TOLERANCE, 1).any(axis=0).sum())


def _spread(points: np.ndarray, size: Size) -> float:
    """Return the share of the frame that points scattered evenly would need to vary as much as these."""
    points = points[np.argsort(np.abs(points - points.mean()))[:-1]]  # the furthest may be there by chance
    return float(12 * np.sqrt(max(np.linalg.det(np.cov(as_xy(points).T)), 0)) / (size[0] * size[1]))


def _overlap(affine: np.ndarray, first: Size, second: Size) -> float:
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    moved = ((corners * first) @ affine[:, :2].T + affine[:, 2]).astype(np.float32)
    shared, _ = cv2.intersectConvexConvex(moved, (corners * second).astype(np.float32))
    return min(shared / max(cv2.contourArea(moved), second[0] * second[1]), 1.0)


def _edge_agreement(affine: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation of two sketches' edges, once `affine` lays the first over the second."""
    reduced = _for_sketches(affine)
    if np.linalg.det(affine[:, :2]) > 1:  # compare at the coarser of the two scales
        first, second, reduced = second, first, cv2.invertAffineTransform(reduced)
    size = second.shape[::-1]
    shown = cv2.warpAffine(first, reduced, size, flags=cv2.INTER_NEAREST) > 0
    shared = cv2.erode((shown & (second > 0)).astype(np.uint8), np.ones((5, 5))) > 0
    ours, theirs = edges(cv2.warpAffine(first, reduced, size)) * shared, edges(second) * shared
    both, one, other = (
        cv2.resize((a * b).sum(axis=0), (TILES, TILES), interpolation=cv2.INTER_AREA).ravel()
        for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    # The median over the tiles that show anything is not swayed by a caption or a border.
    energy = np.sqrt(one * other) + 1e-6
    weights = np.minimum(energy, SOME_EDGES)
    return float(np.quantile(both / energy, 0.5, weights=weights, method="inverted_cdf"))


def edges(sketch: np.ndarray) -> np.ndarray:
    """Return (2, h, w) gradients, faint and strong alike of about unit length, less their local trend."""
    across, down = cv2.Sobel(sketch, cv2.CV_32F, 1, 0), cv2.Sobel(sketch, cv2.CV_32F, 0, 1)
    lengths = cv2.magnitude(across, down) + 8
    return np.stack(
        [unit - cv2.blur(unit, (7, 7)) for unit in (cv2.divide(across, lengths), cv2.divide(down, lengths))]
    )
