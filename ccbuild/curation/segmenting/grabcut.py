"""Outline the object in a box by its colours (Rother et al., 2004). Needs no model."""

import cv2
import numpy as np

from ccbuild.curation.segmenting.prompts import Guess, Prompt, pixel_at
from ccbuild.errors import InputError
from ccbuild.images.boxes import Box
from ccbuild.images.labels import to_mask
from ccbuild.images.pixels import shrink, size_of, to_uint8

WINDOW_SIDE = 320  # GrabCut's time grows faster than its pixels
SURROUNDINGS = 0.25  # of the box's side: where the background's colours are learnt
CLICK_RADIUS = 4
ROUNDS = 3
OBJECT = (cv2.GC_FGD, cv2.GC_PR_FGD)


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
