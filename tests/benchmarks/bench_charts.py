"""The chart finder beside its peers, in CPU time on one core, and its accuracy on rendered charts.

For OpenCV's `mcc`, set MCC_PYTHON to a Python that has opencv-python-headless 5.
"""

import json
import os
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from ccbuild.charts.chart import GRID, project
from ccbuild.charts.finding import FIRST_LOOK, find_charts, find_charts_in_file, locate_by_segmentation
from ccbuild.images.pixels import to_uint8
from ccbuild.images.reading import photo_size, read_photo
from tests.benchmarks.timing import SHARED, race, show
from tests.charts.labelled import labelled_photos, tally
from tests.charts.posed_charts import BOARDS, CHARTS, random_photo

SEGMENTATION_EVERY = 4  # photos; all of them would take minutes
RENDERINGS = 50  # of each board


def ours(photo):
    return [chart.centres for chart in find_charts(photo)]


def timed(detect, photo):
    start = time.process_time()
    found = detect(photo)
    return time.process_time() - start, found


def start_mcc(python, stack):
    """Return a function from a path to the seconds that `mcc` took and the centres that it found."""
    command = [python, Path(__file__).with_name("mcc_peer.py")]
    peer = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    )

    def ask(path):
        print(path, file=peer.stdin, flush=True)
        return json.loads(peer.stdout.readline())

    return ask


def beside_peers(photos):
    results = defaultdict(dict)
    with ExitStack() as stack:
        mcc = start_mcc(os.environ["MCC_PYTHON"], stack) if os.environ.get("MCC_PYTHON") else None
        if not mcc:
            print("MCC_PYTHON is not set: skipping OpenCV's mcc.")
        locate_by_segmentation(random_photo(0, "classic")[0])  # its import is not part of its time
        for number, path in enumerate(photos):
            photo = read_photo(path)
            results["ccbuild"][path] = timed(ours, photo)
            if mcc:
                results["OpenCV mcc"][path] = mcc(path)
            if number % SEGMENTATION_EVERY == 0:
                results["segmentation"][path] = timed(locate_by_segmentation, photo)
    for peer in sorted(results.keys() - {"ccbuild"}):
        paths = results[peer]
        runs = {name: [results[name][path] for path in paths] for name in ("ccbuild", peer)}
        seconds = {name: sum(taken for taken, _ in run) / len(run) for name, run in runs.items()}
        show(f"A decoded photo, mean of {len(paths)}", seconds, peer)
        for name, run in runs.items():
            print(f"  {name:20}", dict(tally([found for _, found in run], [photos[path] for path in paths])))


def from_files(paths):
    photos = [path for path in paths if max(photo_size(path)) >= 2 * FIRST_LOOK]

    def each(find):
        for path in photos:
            find(path)

    predictors = {
        "decoded in full": partial(each, lambda path: find_charts(read_photo(path))),
        "decoded reduced where that is enough": partial(each, find_charts_in_file),
    }
    seconds = {name: taken / len(photos) for name, taken in race(predictors, 3, time.process_time).items()}
    show(f"From a large JPEG, mean of {len(photos)}", seconds, "decoded in full")


def on_renderings():
    print(f"\nRendered under random pose, light, blur, noise and clutter, {RENDERINGS} of each")
    for number, board in enumerate(BOARDS):
        found, charts = [], []
        for seed in range(number * RENDERINGS, (number + 1) * RENDERINGS):
            photo, homography = random_photo(seed, board)
            found.append(ours(to_uint8(photo)))
            charts.append([project(homography, GRID)] if board in CHARTS else [])
        print(f"  {board:20}", dict(tally(found, charts)))


def main():
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        if (SHARED / "charts").is_dir():
            photos = labelled_photos(SHARED)
            beside_peers(photos)
            from_files(photos)
        else:
            print("The labelled photos are absent: skipping the comparison with other detectors.")
        on_renderings()


if __name__ == "__main__":
    main()
