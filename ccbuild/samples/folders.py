"""Write rendered samples as the folders that the commands read."""

from pathlib import Path

import numpy as np

from ccbuild import defaults
from ccbuild.images.pixels import Size
from ccbuild.images.writing import encode_jpeg, encode_png
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.progress import track
from ccbuild.samples.scenes import SIZE, render_scene


def write_sample_photos(
    folder: Path, count: int, seed: int = defaults.SEED, size: Size = SIZE
) -> tuple[Path, Path]:
    """Write `count` photos of different scenes, each with a chart in a corner, and their masks.

    Return the two folders, `folder`/photos and `folder`/masks.
    """
    photos, masks = Path(folder, "photos"), Path(folder, "masks")
    for number in track(range(count), "Rendering sample photos", count):
        scene, stem = render_scene(scene_seed(seed, number), size), f"room-{number:03}"
        write_atomically(photos / f"{stem}.jpg", encode_jpeg(scene.photo, defaults.QUALITY))
        _write_masks(masks, stem, scene.masks)
    return photos, masks


def scene_seed(seed: int, number: int) -> int:
    """Return the seed of a folder's nth scene, from which `render_scene` gives its ground truth."""
    return int(np.random.default_rng([seed % 2**64, number]).integers(2**63))


def _write_masks(folder: Path, stem: str, masks: tuple[np.ndarray, ...]) -> None:
    for number, mask in enumerate(masks, start=1):
        write_atomically(folder / f"{stem}_{number}.png", encode_png(mask))
