import cv2
import numpy as np
import pytest
import torch

import ccbuild


@pytest.fixture(scope="session")
def waves():
    """The composite, real image (on 0-1) and mask on which the IIH authors' code was measured."""
    y, x, c = np.ogrid[:256, :256, :3]
    real = 0.5 + 0.4 * np.sin(0.05 * (c + 1) * x + 0.03 * y + c)
    mask = np.zeros((256, 256), np.float32)
    mask[61:170, 35:141] = 1
    return real * (1 - 0.3 * mask[..., None].astype(float)), real, mask


def write_subset(root, name="Toy", *, scenes=24, seed=0, side=48, shortcut=False, composites=4, rim=0):
    """Write a subset with only its own lists. Every fourth scene is for testing.

    A scene is one tinted surface, so the background shows what the foreground should be. With `shortcut`
    every real foreground is the same grey instead, and the background has nothing to add. With `rim`
    the surface ends that many pixels outside the mask.
    """
    random = np.random.default_rng(seed)
    folder, lists = root / name, {"train": [], "test": []}
    for part in ("composite_images", "masks", "real_images"):
        (folder / part).mkdir(parents=True)
    for scene in range(scenes):
        texture = cv2.resize(random.uniform(0.9, 1.1, (6, 6, 1)), (side, side))[..., None]
        real = texture * random.uniform(50, 190, 3)
        inside = np.zeros((side, side), bool)
        top, left = random.integers(4, side // 2 - 4, 2)
        inside[top : top + side // 2, left : left + side // 2] = True
        if rim:
            real[cv2.dilate(inside.view(np.uint8), None, iterations=rim) == 0] = random.uniform(0, 255, 3)
        if shortcut:
            real[inside] = 120 * texture[inside]
        cv2.imwrite(str(folder / f"real_images/p_{scene}.jpg"), real.astype(np.uint8))
        cv2.imwrite(str(folder / f"masks/p_{scene}_1.png"), inside * np.uint8(255))
        for number in range(1, composites + 1):
            composite = np.where(inside[..., None], real * random.uniform(0.6, 1.2, 3), real)
            cv2.imwrite(
                str(folder / f"composite_images/p_{scene}_1_{number}.jpg"), composite.astype(np.uint8)
            )
            lists["train" if scene % 4 else "test"].append(f"p_{scene}_1_{number}.jpg\n")
    for split, lines in lists.items():
        (folder / f"{name}_{split}.txt").write_text("".join(lines))
    return root


@pytest.fixture(scope="session")
def write():
    return write_subset


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return write_subset(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_subset(tmp_path_factory.mktemp("tiny"), scenes=12, seed=1, composites=1)


@pytest.fixture(scope="session")
def validation(toy, tmp_path_factory):
    """A finished run of the quick model, with its shortcut check. Tests must not change it."""
    output = tmp_path_factory.mktemp("runs") / "run"
    return ccbuild.validate(toy, output, steps=80, batch_size=24, shortcut_check=True, workers=1)


@pytest.fixture(scope="session")
def run(validation):
    return validation.report.parent


@pytest.fixture(autouse=True)
def seeded_weights():
    torch.manual_seed(0)
