"""What a segmenter is asked and what it answers; and GrabCut, the segmenter that needs no model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.pixels import Box, Size, resize, shrink, size_of, to_mask, to_uint8

# Of the object's largest piece. Smaller islands and holes are the model's noise.
SPECK_SHARE = 0.02
PINHOLE_SHARE = 0.005
MAX_SHARE = 0.6  # of the picture; anything larger is its background
LEAN_TO_WHOLE = 0.3
SURE = 10.0  # a logit

WINDOW_SIDE = 320  # GrabCut's time grows faster than its pixels
SURROUNDINGS = 0.25  # of the box's side: where the background's colours are learnt
CLICK_RADIUS = 4
ROUNDS = 3
OBJECT = (cv2.GC_FGD, cv2.GC_PR_FGD)


@dataclass(frozen=True)
class Prompt:
    """Points to one object. Positions are shares of the picture's width and height, 0-1."""

    clicks: tuple[tuple[float, float, bool], ...] = ()  # x, y, and whether the object is there
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Guess:
    logits: np.ndarray  # 2-D float32, stretched over the whole picture, positive on the object
    confidence: float  # the IoU that the model expects, 0-1

    @classmethod
    def of_mask(cls, mask: np.ndarray, size: Size) -> "Guess":
        """Return a guess, with logits of `size`, that is sure of a 0 and 255 mask."""
        return cls((resize(mask, size) / np.float32(127.5) - 1) * SURE, 1.0)

    def mask(self, size: Size) -> np.ndarray:
        """Return (height, width) uint8 of 0 and 255. Enlarging the logits keeps the outline smooth."""
        return to_mask(cv2.resize(self.logits, size, interpolation=cv2.INTER_LINEAR) > 0)

    def placed(self, window: Box, size: Size) -> "Guess":
        """Return a guess about a `window` of a picture as one about the whole picture, of `size`."""
        logits = np.full(size[::-1], -SURE, np.float32)
        logits[window.slices] = cv2.resize(self.logits, window.size, interpolation=cv2.INTER_LINEAR)
        return Guess(logits, self.confidence)

    def tidied(self, clicks: Sequence[tuple[float, float, bool]] = ()) -> "Guess":
        """Return the guess without specks and pinholes, but for those that were clicked on."""
        logits = self.logits.copy()
        clicked = [pixel_at(x, y, size_of(logits))[::-1] for x, y, _ in clicks]
        largest = 0
        for sign, share in ((1, SPECK_SHARE), (-1, PINHOLE_SHARE)):
            _, pieces, figures, _ = cv2.connectedComponentsWithStats(to_mask(sign * logits > 0))
            areas = figures[:, cv2.CC_STAT_AREA]
            largest = largest or areas[1:].max(initial=0)
            small = areas < share * largest
            small[[0, *(pieces[place] for place in clicked)]] = False
            logits[small[np.asarray(pieces, int)]] *= -1
        return Guess(logits, self.confidence)


def best_first(readings: Sequence[Guess]) -> list[Guess]:
    """Order the readings of one click. A foreground is a whole object, so size counts beside confidence."""

    def merit(guess: Guess) -> float:
        share = float(np.mean(guess.logits > 0))
        return guess.confidence + LEAN_TO_WHOLE * math.log(share + 1e-4) - (share > MAX_SHARE)

    return sorted(readings, key=merit, reverse=True)


def pixel_at(x: float, y: float, size: Size) -> tuple[int, int]:
    """Return the column and row at a position on 0-1."""
    return min(int(x * size[0]), size[0] - 1), min(int(y * size[1]), size[1] - 1)


def prompt_for(mask: np.ndarray) -> Prompt:
    """Return the box round a uint8 mask that marks something, and a click where it is thickest."""
    (x, y, width, height), (columns, rows) = Box.around(mask), size_of(mask)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    column, row = cv2.minMaxLoc(depth)[3]
    box = x / columns, y / rows, (x + width) / columns, (y + height) / rows
    return Prompt((((column + 0.5) / columns, (row + 0.5) / rows, True),), box)


class Encoded(Protocol):
    """A picture that a segmenter has looked at, so that prompts are quick."""

    def guesses(self, prompts: Sequence[Prompt]) -> list[list[Guess]]:
        """Return three readings of each prompt, such as a button, a shirt and a person."""

    def refine(self, prompt: Prompt, earlier: Guess | None) -> Guess:
        """Return the one object that a prompt means, starting from an `earlier` guess at it."""

    def descriptors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a finer and a deeper (cells, cells, channels) float32 description of the picture."""


def grab_cut(picture: np.ndarray, prompt: Prompt) -> Guess:
    """Return the object in the prompt's box. Its clicks fix small discs as object or background."""
    if prompt.box is None:
        raise InputError("Drag a box round the object first. Without SAM, clicks only correct a box.")
    size = size_of(picture)
    (left, top), (right, bottom) = pixel_at(*prompt.box[:2], size), pixel_at(*prompt.box[2:], size)
    labels: np.ndarray = np.full(picture.shape[:2], cv2.GC_BGD, np.uint8)
    labels[top : bottom + 1, left : right + 1] = cv2.GC_PR_FGD
    radius = max(round(CLICK_RADIUS * max(right - left, bottom - top) / WINDOW_SIDE), 2)
    for x, y, inside in prompt.clicks:
        cv2.circle(labels, pixel_at(x, y, size), radius, cv2.GC_FGD if inside else cv2.GC_BGD, cv2.FILLED)

    window = Box.around(labels).grown(SURROUNDINGS, size)
    pixels = np.ascontiguousarray(shrink(to_uint8(picture[window.slices]), WINDOW_SIDE))
    labels = cv2.resize(labels[window.slices], size_of(pixels), interpolation=cv2.INTER_NEAREST)
    if labels.all():  # a box round the whole picture leaves only its rim as background
        labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_PR_BGD
    if np.count_nonzero(np.isin(labels, OBJECT)) < 10:
        raise InputError("The box is too small. Drag it round the whole object.")
    cv2.setRNGSeed(0)
    cv2.grabCut(
        pixels, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), ROUNDS, cv2.GC_INIT_WITH_MASK
    )
    found = Guess.of_mask(to_mask(np.isin(labels, OBJECT)), size_of(labels))
    return found.placed(window, size)
