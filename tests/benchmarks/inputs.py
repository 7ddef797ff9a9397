"""Any number of photos with charts, of any size and file type, and their masks."""

from functools import cache

import cv2
import numpy as np

from ccbuild.samples.scenes import render_scene

STAGES, RENDERED_WIDTH = 40, 640


@cache
def _stage(number, width):
    return render_scene(number, (width, width * 3 // 4))


def write_photos(folder, count, size, suffix=".jpg", share=None):
    """A few rendered charts, each on a random backdrop of its own, so that all scenes differ.

    A TIFF has 16 bits. A mask is a rendered object's, or an ellipse of about `share` of the picture.
    """
    rng = np.random.default_rng(0)
    noise = rng.integers(-3, 4, (*size[::-1], 3), np.int8)
    for kind in ("photos", "labels"):
        (folder / kind).mkdir(parents=True)
    for number in range(count):
        scene = _stage(number % STAGES, min(size[0], RENDERED_WIDTH))
        photo = cv2.add(cv2.resize(_on_backdrop(scene, rng), size), noise, dtype=cv2.CV_8U)[..., ::-1]
        cv2.imwrite(
            folder / f"photos/{number}{suffix}", photo * np.uint16(257) if suffix == ".tif" else photo
        )
        mask = cv2.resize(scene.masks[0], size, interpolation=cv2.INTER_NEAREST)
        cv2.imwrite(folder / f"labels/{number}.png", ellipse(size, share) if share else mask)
    return folder


def write_scenes(folder, shots, count=None):
    """The folder's first `count` photos each become a scene, shot under several colours of light."""
    for path in sorted((folder / "photos").iterdir())[:count]:
        photo = cv2.imread(path, cv2.IMREAD_UNCHANGED)
        (folder / "scenes" / path.stem).mkdir(parents=True)
        for shot, warmth in enumerate(np.linspace(0.6, 1, shots)):
            tinted = cv2.transform(photo, np.diag([warmth, 0.8, 1.6 - warmth]))
            cv2.imwrite(folder / "scenes" / path.stem / f"shot-{shot}{path.suffix}", tinted)
    return folder


def ellipse(size, share):
    axes = np.multiply(size, 2 * (share / np.pi) ** 0.5)
    return cv2.ellipse(np.zeros(size[::-1], np.uint8), (np.divide(size, 2), axes, 0), 255, -1)


def _on_backdrop(scene, rng):
    shape = scene.photo.shape[1::-1]
    tints = rng.uniform(0.55, 1.1, (24, 32, 3)).astype(np.float32)
    blobs = cv2.resize(tints, shape, interpolation=cv2.INTER_CUBIC)
    photo = cv2.convertScaleAbs(np.percentile(scene.photo, 75, axis=(0, 1)) * blobs)
    board = np.zeros(shape[::-1], np.uint8)
    cv2.fillConvexPoly(board, scene.chart.outline.round().astype(np.int32), 1)
    return cv2.copyTo(scene.photo, board, photo)
