from pathlib import PurePosixPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ccbuild.jobs.files import fold
from ccbuild.names import NameIndex, assign_ids


@given(st.lists(st.text("aAé\u0301ש_-. /msk", min_size=1, max_size=200), unique=True, max_size=20))
@example(["a_b.jpg", "a-b.jpg", "a/b.jpg", "A_b.jpg", "a_b.png", "_.jpg", "masks/composite_images.jpg"])
def test_ids_are_distinct_and_safe_for_every_trainer(names):
    ids = assign_ids(names)
    assert len(set(map(fold, ids))) == len(names)
    for photo_id in ids:
        assert 0 < len(photo_id.encode()) < 200
        assert not any(part in photo_id for part in ("_", ".", "/", " ", "masks"))


def test_ids_stay_readable():
    assert assign_ids(["nus/0001.png", "שלום é.JPG"]) == ["nus-0001", "שלום-é"]


PHOTOS = [
    "a.jpg",
    "a_1.jpg",
    "x/same.jpg",
    "y/same.jpg",
    "y/only.jpg",
    "twin.jpg",
    "twin.png",
    "Case.jpg",
    "case.jpg",
]


@pytest.mark.parametrize(
    ("mask", "owners"),
    [
        ("a.png", ["a.jpg"]),
        ("A_dog.PNG", ["a.jpg"]),
        ("a_1.png", ["a_1.jpg"]),
        ("a_1_2.png", ["a_1.jpg"]),
        ("a_10.png", ["a.jpg"]),
        ("ab.png", []),
        ("only_1.png", ["y/only.jpg"]),
        ("batch 2/only_1.png", ["y/only.jpg"]),
        ("x/only_1.png", []),
        ("y/same_1.png", ["y/same.jpg"]),
        ("same_1.png", ["x/same.jpg", "y/same.jpg"]),
        ("twin_1.png", ["twin.jpg", "twin.png"]),
        ("twin.jpg_1.png", ["twin.jpg"]),
        ("case.png", ["case.jpg"]),
    ],
)
def test_a_mask_finds_its_photo(mask, owners):
    assert NameIndex(PHOTOS).owners(PurePosixPath(mask)) == owners
