"""Snap a loose mask to its object's edge.

Short lines, called normals here, are laid across the outline. Each place on a normal is scored as the edge
by its contrast and by the colours on either side of it. A hidden Markov model along the outline makes
neighbouring normals agree, and each point of the outline moves to the median of its posterior.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ccbuild.images.pixels import (
    Size,
    fit_within,
    linear_to_lab,
    resize,
    srgb_to_linear,
    to_float,
    to_mask,
)
from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.pictures import resize_mask

# There are two passes, each on the photo reduced to its side. Lengths below are pixels in a pass.
COARSE_SIDE, FINE_SIDE = 640, 2560
MIN_OBJECT_SIDE = 64  # a photo is not reduced so far that its object is smaller
REACH, SPACING = 12, 2  # of a normal to either side, and between two normals
SURE_DEPTH = 7  # a colour this far from the outline is trusted to belong to its side
COLOUR_RADIUS = 4.0  # ΔE within which two colours are alike
COLOUR_NEIGHBOURS = (-16, -8, -4, -2, 2, 4, 8, 16)  # the normals whose colours a normal is compared with
COLOUR_WEIGHT, CONTRAST_WEIGHT = 0.3, 1.2
# How far the edge may stray from the mask's overall offset, in each round of estimating that offset.
FIRST_SPREADS, SECOND_SPREADS = (7.0, 2.5, 2.5), (2.5,)
CONTEXT = 12  # normals on each side that have a say in a normal's edge
# An outline is loose if half of it would move this far, and its mean log contrast would gain this much.
LOOSE_MOVE, LOOSE_GAIN = 0.4, 0.25
SAME_OBJECT = 0.5  # IoU; below it the outline has slid on to something else

_SAMPLES = np.arange(-REACH, REACH, dtype=np.float32) + 0.5  # along a normal, outwards
_EDGES = _SAMPLES[1:] - 0.5  # the places between them
_TRANSITIONS = np.exp(-(np.abs(_EDGES - _EDGES[:, None]) ** 1.5)) + np.float32(1e-5)


def refine(real: np.ndarray, foreground: Foreground) -> Foreground:
    """Return the foreground with its outline on the object's edge in `real`, the whole sRGB real image.

    `foreground` itself comes back if its mask is exact already, or if no such edge is near.
    """
    side, object_side = max(foreground.size), max(foreground.box.size)
    coarse = min(max(COARSE_SIDE / side, MIN_OBJECT_SIDE / object_side), 1)
    fine = min(FINE_SIDE / COARSE_SIDE * coarse, 1)
    window = foreground.box.grown(2 * REACH / coarse / object_side, foreground.size)
    whole = foreground.whole_mask()
    given = whole[window.slices]
    small, large = (fit_within(window.size, round(scale * max(window.size))) for scale in (coarse, fine))
    picture = resize(real[window.slices], large)

    outline = _Outline.of_mask(resize_mask(given, small))
    moves, is_loose = _find_edge(resize(picture, small), outline, FIRST_SPREADS)
    outline = _Outline.of_mask(outline.moved(moves, large) if is_loose else resize_mask(given, large))
    moves, is_loose_in_detail = _find_edge(picture, outline, SECOND_SPREADS)
    if not len(moves) or not (is_loose or is_loose_in_detail):
        return foreground

    snapped = outline.moved(moves, window.size)
    if np.count_nonzero(snapped & given) < SAME_OBJECT * np.count_nonzero(snapped | given):
        return foreground
    whole[window.slices] = snapped
    found = Foreground.of_mask(foreground.name, whole)
    return replace(foreground, box=found.box, mask=found.mask, share=found.share)


@dataclass(frozen=True, eq=False)
class _Outline:
    """Points on each of a mask's contours in turn. Where the frame cuts the object there are none."""

    distance: np.ndarray  # of each pixel from the outline, negative inside
    points: np.ndarray  # (n, 2) pixels as (x, y)
    contour_lengths: np.ndarray  # in points

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "_Outline":
        inner, outer = (cv2.distanceTransform(each, cv2.DIST_L2, 5) for each in (mask, ~mask))
        distance = np.where(mask, 0.5 - inner, outer - 0.5)
        found, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        contours = [np.asarray(each[:, 0], int) for each in found]
        contours = [each[distance[each[:, 1], each[:, 0]] > -1][::SPACING] for each in contours]
        points = np.concatenate([np.empty((0, 2), int), *contours])
        return cls(distance, points, np.array([len(each) for each in contours], int))

    def neighbours(self, steps: int) -> np.ndarray:
        """Return the index of the point that is `steps` further round each point's contour."""
        lengths = self.contour_lengths
        starts = np.repeat(lengths.cumsum() - lengths, lengths)
        return starts + (np.arange(len(starts)) - starts + steps) % np.repeat(lengths, lengths)

    def normals(self) -> np.ndarray:
        """Return (n, samples, 2) places as (x, y), from inside the mask to outside."""
        x, y = self.points.T
        smooth = cv2.GaussianBlur(self.distance, (0, 0), 2)
        outwards = np.stack(
            [slope[y, x] for slope in (cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))], 1
        )
        outwards = outwards / (np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-6)
        along = _SAMPLES - cv2.GaussianBlur(self.distance, (0, 0), 1)[y, x, None]
        return (self.points[:, None] + outwards[:, None] * along[..., None]).astype(np.float32)

    def moved(self, moves: np.ndarray, size: Size) -> np.ndarray:
        """Return the mask, at `size`, after each point has moved outwards with its nearest pixels."""
        x, y = self.points.T
        elsewhere = np.ones(self.distance.shape, np.uint8)
        elsewhere[y, x] = 0
        _, labels = cv2.distanceTransformWithLabels(elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
        nearest = np.asarray(labels, np.int32)
        by_label = np.zeros(nearest.max() + 1, np.float32)
        by_label[nearest[y, x]] = moves
        distance = cv2.GaussianBlur(self.distance - by_label[nearest], (0, 0), 1)
        return to_mask(cv2.resize(distance, size, interpolation=cv2.INTER_LINEAR) < 0)


def _find_edge(picture: np.ndarray, outline: _Outline, spreads: tuple[float, ...]) -> tuple[np.ndarray, bool]:
    """Return how far outwards the object's edge lies from each point, and whether the outline is loose."""
    if not len(outline.points):
        return np.empty(0), False
    normals = outline.normals()
    colours = linear_to_lab(srgb_to_linear(to_float(_sample(picture, normals)))).astype(np.float32)
    depths = _sample(outline.distance, normals)

    # A normal ends where it nears another stretch of the outline, as it does in a leg or between two.
    clear = depths * np.sign(_SAMPLES) > 0.6 * np.abs(_SAMPLES) - 1
    for half in (clear[:, REACH:], clear[:, REACH - 1 :: -1]):
        half[:] = np.logical_and.accumulate(half, axis=1)

    similarity = _object_similarity(colours, depths, outline) * clear
    contrast = np.log1p(np.linalg.norm(np.diff(colours, axis=1), axis=2))
    scores = COLOUR_WEIGHT * similarity.cumsum(axis=1)[:, :-1] + CONTRAST_WEIGHT * contrast
    scores[~(clear[:, 1:] & clear[:, :-1])] = -1e3

    # Whoever draws loosely does so all round, so clear stretches of the edge tell where the faint ones are.
    edge_depths, offset = (depths[:, 1:] + depths[:, :-1]) / 2, 0.0
    for spread in spreads:
        posterior = _posterior(scores - ((edge_depths - offset) / spread) ** 2 / 2, outline)
        offset = float((posterior * edge_depths).sum(axis=1).mean())
    moves = _median(posterior)
    gain = contrast[np.arange(len(moves)), np.rint(moves).astype(int) + REACH - 1] - contrast[:, REACH - 1]
    return moves, bool(np.median(np.abs(moves)) > LOOSE_MOVE and gain.mean() > LOOSE_GAIN)


def _sample(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    parts = np.array_split(places, len(places) // 2**14 + 1)  # OpenCV takes fewer than 2**15 rows
    return np.concatenate(
        [
            cv2.remap(picture, part[..., 0], part[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for part in parts
        ]
    )


def _object_similarity(colours: np.ndarray, depths: np.ndarray, outline: _Outline) -> np.ndarray:
    """Return 1 for a colour that is found only inside the mask nearby, down to -1 for only outside."""
    scaled = colours / COLOUR_RADIUS
    squares = (scaled**2).sum(axis=2, keepdims=True)
    trust = np.clip(np.stack([-depths, depths], axis=2)[:, ::2] / SURE_DEPTH, 0, 1) ** 2
    density, total = np.zeros((*depths.shape, 2), np.float32), np.float32(1e-3)
    for others in map(outline.neighbours, COLOUR_NEIGHBOURS):
        apart = squares + squares[others, ::2].mT - 2 * scaled @ scaled[others, ::2].mT
        density += (1 / (1 + apart) ** 2) @ trust[others]
        total = total + trust[others].sum(axis=1, keepdims=True)
    inside, outside = np.moveaxis(density / total + 1e-5, 2, 0)
    return (inside - outside) / (inside + outside)


def _posterior(scores: np.ndarray, outline: _Outline) -> np.ndarray:
    """Return the probability of each edge on each normal, given (n, edges) log likelihoods.

    This is the forward-backward algorithm, with every normal passing its message at once.
    """
    likelihood = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -25))
    posterior = likelihood.copy()
    for previous in (outline.neighbours(-1), outline.neighbours(1)):
        message = np.ones_like(likelihood)
        for _ in range(CONTEXT):
            message = (message * likelihood)[previous] @ _TRANSITIONS
            message /= message.sum(axis=1, keepdims=True)
        posterior *= message
    return posterior / posterior.sum(axis=1, keepdims=True)


def _median(posterior: np.ndarray) -> np.ndarray:
    """The median leaves the fewest wrong pixels. It is interpolated, to a fraction of a pixel."""
    below = posterior.cumsum(axis=1)
    rows, edges = np.arange(len(posterior)), (below < 0.5).sum(axis=1)
    return _EDGES[edges] + 0.5 - (below[rows, edges] - 0.5) / posterior[rows, edges]
