"""Flag a foreground that is plainly lit otherwise than the chart (ccHarmony paper, section 2.2).

A dark or red object proves nothing. The light is in doubt when what lies around the object departs from the
rest of the picture in the same way as the object does.
"""

import cv2
import numpy as np

from ccbuild.curation.lighting.measures import HUE_AXES, LightMap, thumbnail, white_of
from ccbuild.curation.lighting.misleading import Cause, Check, Verdict, judge

NEAR, FAR = 3, 14  # thumbnail pixels from the foreground
FEWEST_PIXELS = 10
STEP_WEIGHT = 0.5
BEYOND_CLIPPING = 1.0  # stops by which a clipped pixel is taken to pass the top of the range
HUE_ALLOWANCE = 0.5  # stops; the object's own colour may work against the light's

CHECKS = {
    "shadow": Check(Cause.SHADOW, 3.3, "The signs that the foreground lies in shadow add up to {}"),
    "pool": Check(Cause.POOL, 1.0, "The signs that the foreground is lit more brightly add up to {}"),
    "hue": Check(
        Cause.OTHER_LIGHT, 1.0, "The signs that the foreground's light has another colour add up to {}"
    ),
}


def judge_foreground(picture: np.ndarray, mask: np.ndarray, colours: np.ndarray) -> Verdict:
    """Return whether a chart's (24, 3) sRGB `colours` mislead about the light on a foreground.

    `picture` is sRGB and `mask` uint8 0 and 255, of the same size. Rows of NaN are unusable patches.
    """
    light = LightMap.of(picture, white_of(colours))
    inside = thumbnail(mask) > 127
    distances = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 5)
    near, far = (distances > 1) & (distances <= NEAR), distances > FAR
    if min(inside.sum(), near.sum(), far.sum()) < FEWEST_PIXELS:
        return judge(dict.fromkeys(CHECKS, 0.0), CHECKS)
    step = STEP_WEIGHT * (light.level(near) - light.level(far))
    hue_steps = np.median(light.colours[near] @ HUE_AXES, axis=0) - np.median(
        light.colours[far] @ HUE_AXES, axis=0
    )
    figures = {
        "shadow": -light.level(inside) - step,
        "pool": np.median((light.brightness + BEYOND_CLIPPING * light.clipped)[inside]) + step,
        "hue": np.minimum(light.hue_gaps(inside) + HUE_ALLOWANCE, hue_steps).max(),
    }
    return judge(figures, CHECKS)
