"""Write rendered samples as the folders that the commands read."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np

from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Size
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.progress import track
from ccbuild.lights.spectral import Capture
from ccbuild.options import QUALITY, SEED
from ccbuild.samples.scenes import SIZE, build_stage, render_scene, shoot
from ccbuild.samples.shading import Beam

Writer = Callable[[Path, bytes], object]

COMPASS = ("S", "SE", "E", "NE", "N", "NW", "W", "SW")  # where a lamp stands; the camera is in the south
BALANCE = 0.35  # of a multi-light scene's shots: enough to keep 2500 K from being all orange


def write_sample_photos(
    folder: Path, count: int, seed: int = SEED, size: Size = SIZE, *, write: Writer = write_atomically
) -> tuple[Path, Path]:
    """Write `count` photos of different scenes, each with a chart in a corner, and their masks.

    Return the two folders, `folder`/photos and `folder`/masks.
    """
    photos, masks = Path(folder, "photos"), Path(folder, "masks")
    for number in track(range(count), "Rendering sample photos", count):
        scene, stem = render_scene(scene_seed(seed, number), size), f"room-{number:03}"
        write(photos / f"{stem}.jpg", encode_jpeg(scene.photo, QUALITY))
        _write_masks(write, masks, stem, scene.masks)
    return photos, masks


def write_sample_scenes(
    folder: Path,
    count: int,
    seed: int = SEED,
    size: Size = SIZE,
    *,
    kelvins: Sequence[int] = (2500, 4500, 6500),
    directions: Sequence[str] = ("SE", "SW"),
    suffix: Literal[".jpg", ".png"] = ".jpg",
    write: Writer = write_atomically,
) -> tuple[Path, Path]:
    """Write `count` scenes, each under every temperature from every direction, named as VIDIT's are.

    Return the two folders, `folder`/scenes and `folder`/scene-masks.
    """
    scenes, masks = Path(folder, "scenes"), Path(folder, "scene-masks")
    encode = encode_png if suffix == ".png" else encode_jpeg
    for number in track(range(count), "Rendering sample scenes", count):
        own_seed, stem = scene_seed(scene_seed(seed, 0), number), f"still-{number:03}"
        stage, noise = build_stage(own_seed, size), np.random.default_rng(own_seed)
        for direction, temperature in product(directions, kelvins):
            capture, beam = Capture(temperature, balance=BALANCE), Beam(45 * COMPASS.index(direction))
            shot = shoot(stage, capture, beam, noise)
            write(scenes / f"{stem}_{temperature}_{direction}{suffix}", encode(shot.photo))
        _write_masks(write, masks, stem, shot.masks)
    return scenes, masks


def scene_seed(seed: int, number: int) -> int:
    """Return the seed of a folder's nth scene, from which `render_scene` gives its ground truth."""
    return int(np.random.default_rng([seed % 2**64, number]).integers(2**63))


def _write_masks(write: Writer, folder: Path, stem: str, masks: tuple[np.ndarray, ...]) -> None:
    for number, mask in enumerate(masks, start=1):
        write(folder / f"{stem}_{number}.png", encode_png(mask))
