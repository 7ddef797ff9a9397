"""The rendered photos that the review tests share, and how their masks are judged."""

import numpy as np

MARKUP = "d<img src=x onerror=alert(1)>.jpg"
ROOMS = {  # the seed, and where the chart lies
    "a.jpg": (5, "corner"),
    "b.jpg": (2, "corner"),
    "bare.jpg": (3, None),
    "central.jpg": (4, "central"),
    MARKUP: (6, "corner"),
    "sub/twin.jpg": (5, "corner"),
}


def iou(one, other):
    one, other = one > 0, other > 0
    return (one & other).sum() / (one | other).sum()


def largest_object(room):
    return max(room.masks, key=np.count_nonzero)


def square(x, y, side):
    """Return a mask of a room's size."""
    mask = np.zeros((480, 640), np.uint8)
    mask[y : y + side, x : x + side] = 255
    return mask
