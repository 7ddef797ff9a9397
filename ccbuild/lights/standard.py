"""The ColorChecker's 24 colours under standard light, and the two orders in which files list them."""

import numpy as np

# "ColorChecker 2005" in 8-bit sRGB, as the ccHarmony paper uses it: one line for each row of the chart.
_LEVELS = [
    [(116, 81, 67), (199, 147, 129), (91, 122, 156), (90, 108, 64), (130, 128, 176), (92, 190, 172)],
    [(224, 124, 47), (68, 91, 170), (198, 82, 97), (94, 58, 106), (159, 189, 63), (230, 162, 39)],
    [(35, 63, 147), (67, 149, 74), (180, 49, 57), (238, 198, 20), (193, 84, 151), (0, 136, 170)],
    [(245, 245, 243), (200, 202, 202), (161, 163, 163), (121, 121, 122), (82, 84, 86), (49, 49, 51)],
]

# (24, 3) sRGB on 0-1 in reading order: dark skin first, black last.
STANDARD_PATCHES = np.reshape(_LEVELS, (24, 3)) / 255
STANDARD_PATCHES.setflags(write=False)

GREYS = slice(18, 24)  # white to black


def swap_row_order(patches: np.ndarray) -> np.ndarray:
    """Turn (24, ...) values from grey-first order into reading order, or back.

    The ccHarmony, Gehler and Rendered WB files list the chart's rows from the bottom, each left to right.
    """
    return patches.reshape(4, 6, *patches.shape[1:])[::-1].reshape(patches.shape)
