"""Rectangles of pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from ccbuild.images.pixels import Size


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def whole(cls, size: Size) -> "Box":
        return cls(0, 0, *size)

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        """Return the smallest box that holds every non-zero pixel of a uint8 mask."""
        return cls(*cv2.boundingRect(mask))

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index a picture with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, share: float, limit: Size) -> "Box":
        """Return the box with `share` of its longer side added all round, within the size `limit`."""
        margin = round(share * max(self.size))
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        right, bottom = (
            min(self.x + self.width + margin, limit[0]),
            min(self.y + self.height + margin, limit[1]),
        )
        return Box(x, y, right - x, bottom - y)

    def within(self, outer: "Box") -> "Box":
        """Return the same pixels, counted from the corner of `outer`."""
        return self._replace(x=self.x - outer.x, y=self.y - outer.y)
