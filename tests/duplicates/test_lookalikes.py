"""The index of a root's other subsets."""

import os
import shutil

import cv2
import numpy as np
import pytest

from ccbuild.datasets import lookalikes
from ccbuild.datasets.lookalikes import INDEX, STAMPS, lookalike_splits
from ccbuild.duplicates import lookup
from ccbuild.duplicates.fingerprints import fingerprint
from tests.duplicates.test_duplicates import landscape, moved
from tests.files import contents

TRAIN, TEST = {"train"}, {"test"}
EXPECTED = [TRAIN, TEST, TEST, set()]


def add(root, subset, name, split, picture):
    (root / subset / "real_images").mkdir(parents=True, exist_ok=True)
    cv2.imwrite(root / subset / f"real_images/{name}.jpg", picture[..., ::-1])
    with (root / f"IHD_{split}.txt").open("a") as file:
        file.write(f"{subset}/composite_images/{name}_1_1.jpg\n")


@pytest.fixture
def root(tmp_path):
    for seed, (subset, split) in enumerate([("A", "train"), ("A", "test"), ("B", "test"), ("B", "train")]):
        add(tmp_path / "root", subset, f"p{seed}", split, landscape(seed))
    return tmp_path / "root"


@pytest.fixture(scope="module")
def own():
    pictures = landscape(0), moved(landscape(1), 5, 1.2), landscape(2)[50:, 300:50:-1].copy(), landscape(7)
    return [fingerprint(picture) for picture in pictures]


@pytest.fixture
def decoded(monkeypatch):
    names, read = [], lookalikes.read_photo
    monkeypatch.setattr(
        lookalikes, "read_photo", lambda path, side: names.append(path.stem) or read(path, side)
    )
    return names


def test_other_subsets_are_read_once_and_left_as_they_are(root, own, decoded, monkeypatch):
    before = contents(root)
    assert lookalike_splits(root, "New", own, 1) == EXPECTED
    assert {name: data for name, data in contents(root).items() if not name.startswith(INDEX)} == before
    monkeypatch.setattr(lookup, "PHOTOS_AT_ONCE", 3)
    assert lookalike_splits(root, "B", own, 1) == [TRAIN, TEST, set(), set()]
    assert lookalike_splits(shutil.copytree(root, root.with_name("copy")), "Newer", own, 1) == EXPECTED
    assert sorted(decoded) == ["p0", "p1", "p2", "p3"]


def test_a_changed_added_or_removed_image_is_noticed_and_the_index_equals_a_fresh_one(root, own, decoded):
    def index():
        return {name: data for name, data in contents(root / INDEX).items() if not name.endswith(STAMPS)}

    lookalike_splits(root, "New", own, 1)
    decoded.clear()
    changed = root / "A/real_images/p0.jpg"
    status = changed.stat()
    cv2.imwrite(changed, landscape(7))
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    add(root, "A", "added", "train", np.flipud(landscape(1)))
    shutil.rmtree(root / "B")
    (root / "IHD_test.txt").write_text("A/composite_images/p1_1_1.jpg\n")
    assert lookalike_splits(root, "New", own, 1) == [set(), TRAIN | TEST, set(), TRAIN]
    assert sorted(decoded) == ["added", "p0"]
    updated = index()
    shutil.rmtree(root / INDEX)
    lookalike_splits(root, "New", own, 2)
    assert index() == updated


def test_a_damaged_index_is_remade(root, own):
    lookalike_splits(root, "New", own, 1)
    for number, path in enumerate(sorted((root / INDEX).glob("*/*"))):
        path.write_bytes(path.read_bytes()[: 50 * (number % 3)])
    assert lookalike_splits(root, "New", own, 1) == EXPECTED


def test_a_root_that_cannot_hold_an_index_and_an_unreadable_image_stop_nothing(root, own):
    (root / ".ccbuild").touch()  # permissions do not bind the superuser
    (root / "B/real_images/p3.jpg").write_bytes(b"no picture")
    assert lookalike_splits(root, "New", own, 1) == EXPECTED


def test_many_copies_hide_neither_each_other_nor_a_view_in_the_other_split(root):
    for number in range(10):
        add(root, "A", f"copy{number}", "train", moved(landscape(0), number / 10))
    add(root, "B", "view", "test", moved(landscape(0), 20, 1.5))
    assert lookalike_splits(root, "New", [fingerprint(landscape(0))] * 5, 1) == [TRAIN | TEST] * 5


def test_a_picture_without_features_is_found_by_its_hash(root):
    y, x = np.indices((240, 320)) * 0.7
    haze = np.dstack([x, x * y / 200, y]).astype(np.uint8)
    add(root, "B", "haze", "test", haze)
    assert lookalike_splits(root, "New", [fingerprint(haze[:, ::-1].copy())], 1) == [TEST]
