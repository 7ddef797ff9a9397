"""Add a part to a mask, or take one away, and leave every other pixel as it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.images.pixels import Box, shrink, size_of, to_mask, to_uint8
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.prompts import MAX_SHARE, Guess, Prompt, pixel_at

MAX_PART = 0.7  # of an object
SEAM = 2.0  # logits; a part is taken away a little wide, or a thread of its edge would stay
CRACK = 0.012  # of the longer side: three of SAM's cells, by which two outlines of one edge can differ

PATCH_SIDE = 640
PATCH_REACH, DAB = 0.06, 0.004  # of the longer side
PATCH_TOLERANCE = (18, 18, 18)  # levels of 255


@dataclass(frozen=True)
class Part:
    prompt: Prompt  # one click or one box
    adds: bool


def with_part(mask: np.ndarray, guess: Guess) -> np.ndarray:
    """Return a 0 and 255 mask joined to a part, with no crack between them."""
    size = size_of(mask)
    part = guess.mask(size)
    joined, reach = mask | part, max(round(CRACK * max(size) / 2), 1)
    if not (box := Box.around(part)).area:
        return joined
    window = box.grown(4 * reach / max(box.size), size).slices
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    gaps = cv2.morphologyEx(joined[window], cv2.MORPH_CLOSE, square) & ~joined[window]
    # A crack is the stretch of a narrow gap that has the mask on one side and the part on the other.
    sides = (mask[window], part[window] & ~mask[window])
    for side in sides:
        gaps &= cv2.dilate(side, square, iterations=2)
    count, pieces = cv2.connectedComponents(gaps, connectivity=4)
    is_crack = np.arange(count) > 0
    for side in sides:
        is_crack &= np.bincount(pieces[cv2.dilate(side, square[:3, :3]) > 0], minlength=count) > 0
    joined[window] |= to_mask(is_crack[np.asarray(pieces, int)])
    return joined


def without_part(mask: np.ndarray, guess: Guess) -> np.ndarray:
    return mask & ~Guess(guess.logits + SEAM, guess.confidence).mask(size_of(mask))


def without_box(mask: np.ndarray, box: tuple[float, float, float, float]) -> np.ndarray:
    (left, top), (right, bottom) = pixel_at(*box[:2], size_of(mask)), pixel_at(*box[2:], size_of(mask))
    return cv2.rectangle(mask.copy(), (left, top), (right, bottom), 0, cv2.FILLED)


def part_meant(readings: Sequence[Guess], mask: np.ndarray) -> Guess:
    """Return the surest reading of a click that is not simply the mask's object, or else the smallest."""
    own = resize_mask(mask, size_of(readings[0].logits)) > 0

    def rank(reading: Guess) -> tuple[bool, float]:
        part = reading.logits > 0
        swallowed = np.count_nonzero(own & part) / max(int(own.sum()), 1)
        is_part = bool(swallowed < MAX_PART and part.mean() < MAX_SHARE)
        return is_part, reading.confidence if is_part else -float(part.mean())

    return max(readings, key=rank)


def piece_at(guess: Guess, x: float, y: float) -> Guess:
    """Return only the piece of a guess that is nearest to a click. Nothing else comes near the threshold."""
    _, pieces = cv2.connectedComponents(to_mask(guess.logits > 0))
    rows, columns = pieces.nonzero()
    if not len(rows):
        return Guess(np.full_like(guess.logits, -2 * SEAM), guess.confidence)
    column, row = pixel_at(x, y, size_of(pieces))
    nearest = np.argmin((rows - row) ** 2 + (columns - column) ** 2)
    near = cv2.dilate(to_mask(pieces == pieces[rows[nearest], columns[nearest]]), np.ones((5, 5), np.uint8))
    return Guess(np.where(near > 0, guess.logits, np.minimum(guess.logits, -2 * SEAM)), guess.confidence)


def patch_at(picture: np.ndarray, x: float, y: float) -> Guess:
    """Return the patch of one colour round a click: the part that can be found without a model."""
    small = cv2.medianBlur(np.ascontiguousarray(shrink(to_uint8(picture), PATCH_SIDE)), 3)
    size = size_of(small)
    column, row = pixel_at(x, y, size)
    # OpenCV's mask has a rim of one pixel, and the fill stops where it is not zero.
    filled, centre = np.ones((size[1] + 2, size[0] + 2), np.uint8), (column + 1, row + 1)
    cv2.circle(filled, centre, round(PATCH_REACH * max(size)), 0, cv2.FILLED)
    flags = 4 | 255 << 8 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE
    cv2.floodFill(small, filled, (column, row), 0, PATCH_TOLERANCE, PATCH_TOLERANCE, flags)
    cv2.circle(filled, centre, round(DAB * max(size)), 255, cv2.FILLED)
    return Guess.of_mask(to_mask(filled[1:-1, 1:-1] == 255), size)
