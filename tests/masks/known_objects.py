"""A segmenter that needs no model."""

import numpy as np

from ccbuild.images.pixels import Box
from ccbuild.masks.prompts import Guess, pixel_at

SIZE = (128, 128)
BOXES = {
    "wall": Box(0, 0, 128, 128),
    "floor": Box(0, 100, 128, 28),
    "jar": Box(20, 30, 40, 56),
    "label": Box(26, 42, 26, 26),  # on the jar
    "cup": Box(76, 40, 34, 44),
}


def mask_of(box):
    mask = np.zeros(SIZE, np.uint8)
    mask[box.slices] = 255
    return mask


MASKS = {name: mask_of(box) for name, box in BOXES.items()}


class KnownObjects:
    """Stands in for SAM: answers with the objects under a prompt, and loses them in a close-up."""

    def __init__(self, picture, side=None):
        pass

    def guesses(self, prompts):
        return [
            self._under(*(p.clicks[0][:2] if p.clicks else np.mean(np.reshape(p.box, (2, 2)), 0)))
            for p in prompts
        ]

    def _under(self, x, y):
        found = [mask for mask in MASKS.values() if mask[pixel_at(x, y, SIZE)[::-1]]]
        found = found[1:] or found
        return [Guess.of_mask(mask, SIZE) for mask in (found * 3)[:3]]

    def refine(self, prompt, earlier):
        return Guess.of_mask(np.zeros(SIZE, np.uint8), SIZE)

    def descriptors(self):
        return np.zeros((32, 32, 4), np.float32), np.zeros((16, 16, 4), np.float32)
