from dataclasses import replace

import numpy as np
import pytest

from ccbuild.errors import InputError
from ccbuild.images.png import encode_png
from ccbuild.masks.folder import MaskFolder, MaskState
from ccbuild.masks.labelling import RECORD, Labelling, Maker, is_accepted, maker_of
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
    saved = {photo: [folder.add(photo, MASK, MAKER).name for _ in range(2)] for photo in photos}
    matched = match_masks(folder.folder, {name: name for name in photos}, tmp_path / "photos")
    assert matched.drops == []
    assert {photo: [mask.name for mask in masks] for photo, masks in matched.by_owner.items()} == saved


def test_a_mask_is_known_after_a_move_but_not_after_an_edit(tmp_path):
    folder = folder_for(tmp_path, ["x/a.jpg"])
    assert folder.add("x/a.jpg", MASK, MAKER).name == "x/a_1.png"
    with (folder.folder / RECORD).open("a") as record:
        record.write('\n[]\n{"format": 1, "mask": "torn')
    moved = (folder.folder / "x" / "a_1.png").rename(folder.folder / "a_vase.png")
    assert maker_of(moved) == MAKER
    moved.write_bytes(encode_png(255 - MASK))
    assert maker_of(moved) is None


def test_acceptance_follows_a_rename_but_not_a_like_mask_or_an_edited_record(tmp_path):
    folder = folder_for(tmp_path, ["a.jpg", "b.jpg"])
    first, like = folder.add("a.jpg", MASK, MAKER), folder.add("b.jpg", MASK, MAKER)
    record = (folder.folder / RECORD).read_bytes()
    folder.change("a.jpg", first, replace(first, accepted=True))
    assert is_accepted(folder.folder / first.name, first.content)
    assert not is_accepted(folder.folder / like.name, like.content)
    moved = (folder.folder / first.name).rename(folder.folder / "a_vase.png")
    assert is_accepted(moved, first.content)
    (folder.folder / RECORD).write_bytes(record)
    assert not is_accepted(moved, first.content)


def test_a_deleted_mask_returns_only_to_its_own_place_and_over_no_other(tmp_path):
    folder = folder_for(tmp_path, ["a.jpg"])
    saved = folder.add("a.jpg", MASK, MAKER)
    folder.change("a.jpg", saved, gone := MaskState(saved.name))
    assert len(folder.rejected("a.jpg")) == 1
    with pytest.raises(InputError, match="no longer"):
        folder.change("a.jpg", MaskState("../a.png"), replace(saved, name="../a.png"))
    (folder.folder / saved.name).write_bytes(b"someone's")
    with pytest.raises(InputError, match="changed elsewhere"):
        folder.change("a.jpg", gone, saved)
    (folder.folder / saved.name).unlink()
    folder.change("a.jpg", gone, saved)
    assert (folder.folder / saved.name).read_bytes() == encode_png(MASK)
    assert folder.rejected("a.jpg") == []
