"""One object to be relit or swapped."""

from dataclasses import dataclass

import numpy as np

from ccbuild.dataset.masks.labelling import Maker
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size


@dataclass(frozen=True, eq=False)
class Foreground:
    """Only the object's own box is held, so that a small object in a large photo costs little."""

    name: str  # of its mask in MASKS
    size: Size  # of the real image
    box: Box  # tight, in the real image
    mask: np.ndarray  # uint8 of the box's size, 0 and 255
    share: float  # of the real image's pixels
    maker: Maker | None = None  # if ccbuild made its mask

    def whole_mask(self) -> np.ndarray:
        mask = np.zeros(self.size[::-1], np.uint8)
        mask[self.box.slices] = self.mask
        return mask

    def sample(self, picture: np.ndarray, count: int = 2000) -> np.ndarray:
        """Return (1, n, 3): about `count` of the object's pixels in a picture of the real image's size."""
        stride = max(int((self.share * self.size[0] * self.size[1] / count) ** 0.5), 1)
        for step in (stride, 1):  # a thin object can fall between the strides
            pixels = picture[self.box.slices][::step, ::step][self.mask[::step, ::step] > 0]
            if len(pixels) * 4 > count:
                break
        return pixels[None]
