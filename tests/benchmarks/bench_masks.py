"""The time for a click and for a photo's proposals. `--accuracy` scores the proposals instead."""

import json
import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

import ccbuild
from ccbuild.options.labelling import SEGMENTER
from ccbuild.samples.folders import write_sample_photos
from tests.benchmarks.timing import SHARED
from tests.web.rooms import iou

PHOTOS, SIZE = 4, (1600, 1200)
CLICKS = 12
HELD_OUT, GOOD_IOU = 100, 0.7


def post(server, photo, action, **body):
    url, headers = f"{server.url}api/photos/room-{photo:03}/{action}", {"Content-Type": "application/json"}
    with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode(), headers)) as answer:
        return json.load(answer)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def time_clicks(server, title, seed):
    """Runs of three clicks, each request timed from the browser's side."""
    clicks = [[x, y, 1] for x, y in np.random.default_rng(seed).uniform(0.2, 0.8, (CLICKS, 2)).tolist()]
    taken = [timed(post, server, 0, "outline", clicks=clicks[n - n % 3 : n + 1]) for n in range(CLICKS)]
    print(f"  {title:48}{1000 * median(taken):8.0f} ms median{1000 * max(taken):6.0f} ms at worst")


def time_review(work, masks):
    print(f"\nreview, {SIZE[0]} x {SIZE[1]}; a click should take under 300 ms")
    with ccbuild.review(work, masks=masks, port=0) as server:
        first = timed(post, server, 0, "outline", clicks=[[0.5, 0.5, 1]])
        print(f"  {'a click on a photo that was not prepared':48}{1000 * first:8.0f} ms")
        time_clicks(server, "a click", 1)
        post(server, 0, "prepare", next=[f"room-{n:03}" for n in range(1, PHOTOS)])
        time_clicks(server, "a click while the next photos are prepared", 2)


def time_proposals(work, masks):
    start = time.process_time()
    taken = timed(ccbuild.propose_masks, work, masks)
    print(f"\npropose-masks on {os.cpu_count()} cores; a photo should take under 10 s")
    print(f"  {taken / PHOTOS:.1f} s a photo, {(time.process_time() - start) / PHOTOS:.1f} CPU seconds")


def score_proposals(folder):
    """The ranking was fitted on the first 207 photos of this shuffle, and is scored on the last ones."""
    if not (objects := SHARED / "objects").is_dir():
        return print(f"Skipped: {objects} is absent.")
    photos = sorted((objects / "photos").iterdir())
    random.Random(1).shuffle(photos)
    (folder / "photos").mkdir()
    for photo in photos[-HELD_OUT:]:
        shutil.copy(photo, folder / "photos")
    ccbuild.extract_checkers(folder / "photos", folder / "work", assume_neutral=True)
    ccbuild.propose_masks(folder / "work", folder / "masks")
    hits = 0
    for first in (folder / "masks").glob("*_1.png"):
        truths = (objects / "masks").glob(f"{first.name.removesuffix('1.png')}*")
        hits += max(iou(ccbuild.read_mask(first), ccbuild.read_mask(truth)) for truth in truths) >= GOOD_IOU
    return print(f"The first proposal has IoU {GOOD_IOU} or more in {hits} of {HELD_OUT} photos.")


def main():
    from ccbuild.masks.sam import load_sam

    try:
        print(f"{SEGMENTER} loads in {timed(load_sam, SEGMENTER, 'cpu'):.1f} s")
    except ccbuild.CcbuildError as error:
        print(f"Skipped: {error}")
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "--accuracy" in sys.argv:
            score_proposals(folder)
            return
        photos, _ = write_sample_photos(folder, PHOTOS, size=SIZE)
        ccbuild.extract_checkers(photos, folder / "work")
        time_review(folder / "work", folder / "clicked")
        time_proposals(folder / "work", folder / "proposed")


if __name__ == "__main__":
    main()
