"""Keep blown highlights neutral.

Under a green light, a pixel that clipped to white reads as magenta, and relighting would show that. So the
top few levels of a channel unfold to where a grey surface would have taken it. Folding undoes this exactly.
"""

from dataclasses import dataclass

import numpy as np

KNEE = 0.985  # a channel counts as blown from here to 1, which allows for JPEG noise


@dataclass(frozen=True, eq=False)
class Highlights:
    """Coefficients for the formulas: which channel is the weakest, then two lines for each channel.

    A channel's overflow is the lower of the two: one rises with the channel, the other with the weakest.
    """

    unfolding: np.ndarray  # (15,)
    folding: np.ndarray  # (15,)


def find_highlights(greys: np.ndarray) -> Highlights:
    """Return the highlights of a camera, given the (3, n) unclipped sRGB of ever brighter greys."""
    greys = np.maximum.accumulate(greys, axis=1)
    steps = np.arange(greys.shape[1])
    clips_at = np.array([np.interp(1, channel, steps) for channel in greys])
    weakest = np.lexsort((-greys[:, -1], clips_at))[-1]

    # From a channel's clipping to the weakest one's, that channel overflows by `most`.
    most = np.array([np.interp(clips_at[weakest], steps, channel) for channel in greys]) - 1
    most = np.where(steps[:3] == weakest, 0, most.clip(min=0))
    onsets = np.interp(clips_at, steps, greys[weakest])
    rise = most / np.maximum(onsets[weakest] - onsets, 1e-3)

    def coefficients(slope: np.ndarray) -> np.ndarray:
        lines = np.stack([slope, -slope * KNEE, rise, -rise * onsets], axis=1)
        return np.concatenate([np.eye(3)[weakest], lines], axis=None)

    return Highlights(coefficients(most / (1 - KNEE)), coefficients(most / (1 - KNEE + most)))
