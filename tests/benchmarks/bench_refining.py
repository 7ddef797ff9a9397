"""How much of a loose mask's error refining takes back, and in what time, beside GrabCut. On one core."""

import time

import cv2
import numpy as np

from ccbuild.images.reading import read_photo
from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.pictures import read_mask, resize_mask
from ccbuild.masks.refining import refine
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.timing import SHARED

OBJECTS = SHARED / "objects"
BAND = 8  # pixels on either side of the outline that GrabCut may change


def grown(mask, margin):
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(margin) + 1,) * 2)
    return cv2.dilate(mask, disc) if margin > 0 else cv2.erode(mask, disc)


def polygon(mask, tolerance):
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.fillPoly(
        np.zeros_like(mask), [cv2.approxPolyDP(each, tolerance, True) for each in outlines], 255
    )


def refined(photo, mask):
    return refine(photo, Foreground.of_mask("mask", mask)).whole_mask()


def grab_cut(photo, mask):
    labels = np.select(
        [grown(mask, -BAND) > 0, mask > 0, grown(mask, BAND) > 0], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
    ).astype(np.uint8)
    cv2.setRNGSeed(0)
    return cv2.grabCut(photo, labels, None, None, None, 1, cv2.GC_INIT_WITH_MASK)[0] % 2 * 255


def score(title, cases, method=refined):
    """A case is a photo, the mask that is given, and the exact mask or None."""
    start = time.process_time()
    results = [(method(photo, given), given, exact) for photo, given, exact in cases]
    taken = (time.process_time() - start) / len(cases)
    same = np.mean([np.array_equal(found, given) for found, given, _ in results])
    line = f"  {title:36}{len(cases):4} masks{1000 * taken:6.0f} ms{same:7.1%} untouched"
    if cases[0][2] is not None:
        after, before = np.array([[np.sum(mask != exact) for mask in both] for *both, exact in results]).T
        line += (
            f"{after.sum() / before.sum():6.2f} of the wrong pixels left{np.mean(after > before):6.1%} worse"
        )
    print(line)


def hurried(mask, rng, scale=1):
    """A polygon of few corners, which more often lies outside the object than inside."""
    return polygon(grown(mask, scale * int(rng.integers(-2, 5))), scale * rng.uniform(2, 5))


def warped(mask, rng):
    """An outline that strays by about 3 pixels, inwards as often as outwards."""
    height, width = mask.shape
    strays = rng.normal(0, 3, (height // 25, width // 25, 2))
    places = np.dstack(np.meshgrid(range(width), range(height))) + cv2.resize(strays, (width, height))
    return cv2.remap(
        mask, places.astype(np.float32), None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def objects(paths):
    return [(read_photo(OBJECTS / f"photos/{path.stem[:-2]}.jpg"), read_mask(path)) for path in paths]


def main():
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    scenes = [render_scene(seed, (640, 480)) for seed in range(100, 130)]
    rendered = [(scene.photo, mask) for scene in scenes for mask in scene.masks]
    print("Rendered scenes; the targets are 50 ms at 640 x 480, 0.5 left and 15% worse")
    score("exact masks", [(photo, mask, None) for photo, mask in rendered])
    score("polygons", [(photo, hurried(mask, rng), mask) for photo, mask in rendered])
    scene = render_scene(100, (4000, 3000))
    score("polygons at 12 MP", [(scene.photo, hurried(mask, rng, 6), mask) for mask in scene.masks])
    if not OBJECTS.is_dir():
        print(f"Skipped: {OBJECTS} is absent.")
        return

    print("ECSSD photos that the constants were not chosen on")
    paths = sorted(OBJECTS.glob("masks/ecssd*_1.png"))
    exact = objects(paths[2::4] + paths[3::4])
    score("exact masks", [(photo, mask, None) for photo, mask in exact])
    polygons = [(photo, hurried(mask, rng), mask) for photo, mask in exact]
    score("polygons", polygons)
    score("the same, by GrabCut", polygons, grab_cut)
    score("warped masks", [(photo, warped(mask, rng), mask) for photo, mask in exact])

    print("COCO's own polygons, enlarged to COCO's 640 pixels")
    coco = []
    for photo, mask in objects(sorted(OBJECTS.glob("masks/coco*"))[::4]):
        size = tuple(round(640 * side / max(mask.shape)) for side in mask.shape[::-1])
        coco.append((cv2.resize(photo, size), resize_mask(mask, size), None))
    score("polygons", coco)


if __name__ == "__main__":
    main()
