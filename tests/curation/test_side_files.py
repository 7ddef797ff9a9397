import numpy as np
import pytest

import ccbuild
from ccbuild.curation.side_files import find_side_files
from ccbuild.samples.folders import write_sample_scenes
from tests.downloads import save, shot
from tests.files import lines, pixels


@pytest.mark.parametrize(
    ("photos", "side"),
    [
        ("s/dir_0_mip6.jpg s/dir_1_mip6.jpg", "s/thumb.jpg s/materials_mip4.png s/probes/dir_0_chrome32.jpg"),
        ("JPEGImages/1.jpg", "SegmentationClass/1.png SegmentationObject/1.png"),
        ("rgb/1.png rgb/2.png", "depth/1.png thumbs/2_small.jpg"),
        ("a.jpg 0001.jpg", "a_depth.png a-thumb.jpg thumb_a.jpg 0001_label.png"),
        ("depth_of_field.jpg normal.jpg mask.jpg green_thumb.jpg x/labels/wine.jpg", ""),
        ("probe_1.png probe_2.png probe_3.png", ""),
    ],
)
def test_a_side_file_is_known_by_its_name_and_its_company(tmp_path, photos, side):
    assert list(find_side_files(tmp_path, photos.split() + side.split())) == side.split()


def test_a_side_file_is_counted_and_can_be_kept(tmp_path):
    save(tmp_path / "photos/a.jpg", shot(0).neutral)
    save(tmp_path / "photos/a.png", shot(0).mask)
    save(tmp_path / "photos/a_preview.jpg", shot(1).neutral)
    for reasons in ([None, "side-file", "side-file"], [None, "side-file", None]):
        ccbuild.extract_checkers(tmp_path / "photos", tmp_path / "work", workers=1)
        assert [row["reason"] for row in lines(tmp_path / "work/photos.jsonl")] == reasons
        (tmp_path / "work/decisions.csv").write_text("photo,decision\na_preview.jpg,keep\n")


def test_shots_of_nearly_one_size_are_registered_and_other_files_cost_nothing(tmp_path):
    scenes, masks = write_sample_scenes(
        tmp_path / "all", 1, size=(320, 240), directions=("SE",), suffix=".png"
    )
    shots = [pixels(path).astype(np.uint8) for path in sorted(scenes.iterdir())]
    mask = pixels(min(masks.iterdir())).astype(np.uint8)
    parts = [np.s_[:, :], np.s_[6:, 10:], np.s_[:-4, :-8]]
    for number, part in enumerate(parts):
        save(tmp_path / f"scenes/hall/{number}.png", shots[number][part])
    save(tmp_path / "masks/1.png", mask[parts[1]])
    save(tmp_path / "scenes/hall/z.png", mask)
    save(tmp_path / "scenes/hall/tiny.png", shots[0][::4, ::4])

    summary = ccbuild.make_hvidit(tmp_path / "scenes", tmp_path / "set", masks=tmp_path / "masks", workers=1)

    assert summary.inputs["files"].reasons == {"side-file": 1, "different-sizes": 1}
    middles = {"hall/0.png": np.s_[3:-3, 5:-5], "hall/1.png": parts[1], "hall/2.png": np.s_[1:-5, 1:-9]}
    pairs = lines(tmp_path / "set/HVIDIT/pairs.jsonl")
    assert {pair["photo"] for pair in pairs} == set(middles)
    for pair in pairs:
        assert np.array_equal(pixels(tmp_path / "set/HVIDIT" / pair["mask"]), mask[middles[pair["photo"]]])
