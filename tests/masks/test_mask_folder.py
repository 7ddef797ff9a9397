import numpy as np
import pytest

from ccbuild.images.png import encode_png
from ccbuild.masks.folder import MaskFolder
from ccbuild.masks.labelling import RECORD, Labelling, Maker, maker_of
from ccbuild.masks.sources import match_masks

MAKER = Maker(Labelling.PROPOSED, "some/model")
MASK = np.pad(np.full((4, 4), 255, np.uint8), 4)


def folder_for(tmp_path, photos):
    return MaskFolder(tmp_path / "masks", {name: name for name in photos}, tmp_path / "photos")


@pytest.mark.parametrize(
    "photos",
    [
        ["a.jpg", "a_1.jpg", "a_2.jpg"],
        ["a.jpg", "a.png"],
        ["a.jpg", "x/a.jpg", "x/y/a.jpg"],
        ["a.b.jpg", "a.jpg"],
    ],
)
def test_every_saved_mask_finds_its_own_photo(tmp_path, photos):
    folder = folder_for(tmp_path, photos)
    saved = {photo: [folder.add(photo, MASK, MAKER) for _ in range(2)] for photo in photos}
    matched = match_masks(folder.folder, {name: name for name in photos}, tmp_path / "photos")
    assert matched.drops == []
    assert {photo: [mask.name for mask in masks] for photo, masks in matched.by_owner.items()} == saved


def test_a_mask_is_known_after_a_move_but_not_after_an_edit(tmp_path):
    folder = folder_for(tmp_path, ["x/a.jpg"])
    assert folder.add("x/a.jpg", MASK, MAKER) == "x/a_1.png"
    with (folder.folder / RECORD).open("a") as record:
        record.write('\n[]\n{"format": 1, "mask": "torn')
    moved = (folder.folder / "x" / "a_1.png").rename(folder.folder / "a_vase.png")
    assert maker_of(moved) == MAKER
    moved.write_bytes(encode_png(255 - MASK))
    assert maker_of(moved) is None
