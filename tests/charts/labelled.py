"""The labelled real photos, and the rule by which a reported chart is right."""

import json
from collections import Counter

import numpy as np

from ccbuild.charts.chart import pitches
from ccbuild.charts.reading import centres_from_corners

MAX_MISPLACEMENT = 0.35  # pitches, for each of the 24 centres


def labelled_photos(data):
    """Return each photo's path, and the centres of each of its charts."""
    truth = json.loads((data / "charts" / "truth.json").read_text(encoding="utf-8"))
    return {
        data / "charts" / "photos" / photo["file"]: [centres_from_corners(c) for c in photo["charts"]]
        for photo in truth
    }


def verdict(found, charts):
    """Judge the centres found in one photo against those of its charts."""
    if not len(found):
        return "missed" if charts else "rightly none"
    if not charts:
        return "chart where none is"
    return "right" if all(any(_matches(c, true) for true in charts) for c in found) else "wrong grid"


def tally(found, charts):
    return Counter(map(verdict, found, charts))


def _matches(centres, true):
    return np.linalg.norm(centres - true, axis=1).max() <= MAX_MISPLACEMENT * pitches(true).mean()
