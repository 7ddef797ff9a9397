import json

import pytest

from ccbuild.datasets.layout import Split
from ccbuild.datasets.lists import read_lists
from ccbuild.errors import InputError


@pytest.fixture
def root(tmp_path):
    for subset in "AB":
        (tmp_path / subset / "composite_images").mkdir(parents=True)
    (tmp_path / "A/A_test.txt").write_bytes(b"\xef\xbb\xbfx_y_1_2.jpg \r\n\r\nx_y_a_1.jpg\r\nx_y_1_2.jpg")
    (tmp_path / "B/Renamed_test.txt").write_text("z_1_1.jpg\n")
    return tmp_path


def names(root, *arguments):
    return [pair.name for pair in read_lists(root).some_pairs(*arguments)]


def test_a_root_with_only_subset_lists(root):
    assert names(root, Split.TEST) == ["A/x_y_1_2.jpg", "A/x_y_a_1.jpg", "B/z_1_1.jpg"]
    assert names(root, Split.TEST, ["B"]) == names(root / "B", Split.TEST) == ["B/z_1_1.jpg"]
    pair = read_lists(root).some_pairs(Split.TEST)[1]
    assert (pair.mask, pair.real) == (root / "A/masks/x_y_a.png", root / "A/real_images/x_y.jpg")


def test_the_roots_own_list_wins(root):
    (root / "IHD_test.txt").write_text("B\\composite_images\\w_1_1.jpg\n./A/composite_images/v_1_1.jpg\n")
    assert [pair.composite for pair in read_lists(root).some_pairs(Split.TEST)] == [
        root / "A/composite_images/v_1_1.jpg",
        root / "B/composite_images/w_1_1.jpg",
    ]


def test_scenes_come_from_the_records_or_else_from_the_photo(root):
    (root / "B/pairs.jsonl").write_text(
        json.dumps({"composite": "composite_images/z_1_1.jpg", "scene": "sofa"})
    )
    assert [pair.scene for pair in read_lists(root).some_pairs(Split.TEST)] == ["A/x_y", "A/x_y", "sofa"]


def test_faults_are_named(root):
    with pytest.raises(InputError, match="train list is empty or missing"):
        read_lists(root).some_pairs(Split.TRAIN)
    with pytest.raises(InputError, match="iHarmony4 layout"):
        read_lists(root / "A/composite_images").some_pairs(Split.TEST)
    (root / "A/A_test.txt").write_text("x_1_1.jpg\nphoto.jpg\n")
    with pytest.raises(InputError, match=r"A_test\.txt, line 2"):
        read_lists(root).some_pairs(Split.TEST)
