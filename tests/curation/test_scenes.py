from pathlib import Path

import pytest

from ccbuild.curation.scenes import Shot, find_scenes, mask_owners
from ccbuild.errors import InputError
from ccbuild.masks.sources import match_masks


def touch(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize(
    ("files", "shots"),
    [
        ("Image000_2500_N.png Image000_6500_SW.png Image001_2500_N.png", {"Image000": 2, "Image001": 1}),
        ("train/a_b_2500_N.png train/a_b_3500_n.PNG train/c_2500_E.png", {"train/a_b": 2, "train/c": 1}),
        ("Image000_2500_N.png Image000_3500_N.png Image300.png", {"Image000": 2, "Image300": 1}),
        ("yard/1.jpg yard/2.jpg city/roof/1.jpg city/roof/x.tif", {"yard": 2, "city/roof": 2}),
        ("lab/x_2500_N.png lab/x_3500_N.png lab/dark.png", {"lab": 3}),
        ("yard/1.jpg yard/2.jpg logo.png poster.png", {"yard": 2, "logo": 1, "poster": 1}),
        ("noon.jpg dusk.jpg masks/noon_1.png", {"webcam": 2}),
    ],
)
def test_shots_are_grouped_by_vidit_name_or_by_folder(tmp_path, files, shots):
    root = touch(tmp_path / "webcam", files)
    assert {scene.name: len(scene.shots) for scene in find_scenes(root, root / "masks")} == shots


@pytest.mark.parametrize(
    ("stem", "kelvins", "direction"),
    [
        ("Image012_3500_NE", 3500, "NE"),
        ("6500-b", 6500, None),
        ("SW", None, "SW"),
        ("desk_3200K_W", 3200, "W"),
        ("lamp 2700k", 2700, None),
        ("IMG_2013", None, None),
        ("20130502_072500", None, None),
    ],
)
def test_a_name_tells_its_light_only_when_it_is_plain(stem, kelvins, direction):
    light = Shot("", "", Path(f"{stem}.png")).light
    assert (light["kelvins"], light["direction"]) == (kelvins, direction)


@pytest.mark.parametrize(
    ("mask", "scene"),
    [
        ("Image000.png", "Image000"),
        ("Image000_2.png", "Image000"),
        ("Image001_2500_N_1.png", "Image001"),
        ("st.louis_1.png", "cams/st.louis"),
        ("dusk_1.png", "cams/st.louis"),
        ("yard/yard_1.png", "yard"),
        ("yard/noon.png", "yard"),
        ("noon.png", None),
    ],
)
def test_a_mask_is_named_after_its_scene_or_one_of_its_shots(tmp_path, mask, scene):
    files = (
        "Image000_2500_N.png Image001_2500_N.png cams/st.louis/noon.jpg cams/st.louis/dusk.jpg yard/noon.jpg"
    )
    root, masks = touch(tmp_path / "scenes", files), touch(tmp_path / "drawn", mask)
    matched = match_masks(masks, mask_owners(find_scenes(root, masks)), root)
    assert list(matched.by_owner) == ([scene] if scene else [])
    assert len(matched.drops) == (not scene)


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no pictures"):
        find_scenes(tmp_path, tmp_path / "masks")
