"""How many spoilt charts are caught and how many untouched ones are dropped, and what the check costs."""

import json
import time

import numpy as np

from ccbuild.charts.finding import find_charts
from ccbuild.charts.reading import centres_from_corners, read_chart
from ccbuild.curation.lighting.misleading import judge_chart, measure_chart
from ccbuild.images.folders import find_pictures
from ccbuild.images.pixels import shrink, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.timing import SHARED, race
from tests.curation.spoiling import SPOILERS

SIDE = 600
SEED = 7  # not one that the limits were chosen on
TRIALS = 3


def verdict(photo, centres):
    return judge_chart(measure_chart(photo, read_chart(photo, centres)))


def reduced(photo, centres):
    small = to_uint8(shrink(photo, SIDE))
    return small, (centres + 0.5) * small.shape[1] / photo.shape[1] - 0.5


def starter_photos():
    photos = (read_photo(path, 1000) for path in find_pictures(SHARED / "starter" / "photos"))
    return [reduced(photo, find_charts(photo)[0].centres) for photo in photos]


def labelled_scenes():
    return [
        reduced(read_photo(SHARED / "charts/photos" / row["file"]), centres_from_corners(row["charts"][0]))
        for row in json.loads((SHARED / "charts/truth.json").read_text())
        if (row["kind"], row["encoding"]) == ("scene", "srgb")
    ]


def rendered_rooms():
    rooms = (render_scene(SEED * 1000 + number, (480, 360)) for number in range(20))
    return [(room.photo, room.chart.centres) for room in rooms]


def main():
    rng = np.random.default_rng(SEED)
    if not SHARED.is_dir():
        print(f"Skipping the real photos, which are not in {SHARED}.")
    for source in (rendered_rooms, starter_photos, labelled_scenes)[: 3 if SHARED.is_dir() else 1]:
        photos = source()
        print(f"\n{source.__name__}: dropped as misleading")
        print(f"  {'untouched':18}{sum(verdict(*each).misleading for each in photos):4} of {len(photos)}")
        for spoil in SPOILERS:
            caught = [verdict(spoil(photo, at, rng), at).misleading for photo, at in photos * TRIALS]
            print(f"  {spoil.__name__:18}{sum(caught):4} of {len(caught)}")
    charts = [(photo, read_chart(photo, centres)) for photo, centres in photos]
    seconds = race({"": lambda: [measure_chart(*each) for each in charts]}, clock=time.process_time)[""]
    print(f"\nmeasure_chart: {seconds / len(charts) * 1000:.1f} ms a photo")


if __name__ == "__main__":
    main()
