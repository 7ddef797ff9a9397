import json
from collections import Counter
from functools import cache

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import ccbuild
from ccbuild.curation import crops
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import write_atomically
from ccbuild.samples.folders import COMPASS, write_sample_scenes
from ccbuild.samples.scenes import render_scene
from ccbuild_cli.main import main
from tests.files import forbid_listing

SMALL = (240, 180)
KELVINS = (2500, 3500, 4500, 5500, 6500)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def tree(root):
    return {
        p.relative_to(root): p.read_bytes()
        for p in root.rglob("*.*")
        if "/." not in f"/{p.relative_to(root)}" and p.is_file()
    }


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return write_sample_scenes(tmp_path_factory.mktemp("samples"), 4, size=SMALL)


@pytest.fixture(scope="module")
def subset(samples, tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    ccbuild.make_hvidit(samples[0], root, masks=samples[1], workers=1)
    return root / "HVIDIT"


@cache
def room():
    """One scene under a warm and a cool lamp, and a mask."""
    warm, cool = (render_scene(7, (400, 300), chart=None, lamp=lamp) for lamp in ("A", "D150"))
    return warm.photo, cool.photo, warm.masks[0]


def build(folder, files, **options):
    """Build from `files` beside one sound scene, and return the pairs and drops of the others."""
    warm, cool, mask = room()
    files = {"in/sound/warm.png": warm, "in/sound/cool.png": cool, "drawn/sound.png": mask, **files}
    for name, content in files.items():
        write_atomically(folder / name, content if isinstance(content, bytes) else encode_png(content))
    ccbuild.make_hvidit(folder / "in", folder / "out", masks=folder / "drawn", **options)
    pairs = [
        pair for pair in rows(folder / "out/HVIDIT/pairs.jsonl") if not pair["photo"].startswith("sound/")
    ]
    return pairs, rows(folder / "out/HVIDIT/drops.jsonl")


def with_second_shot(second):
    warm, _, mask = room()
    return {"in/x/a.png": warm, "in/x/b.png": second, "drawn/x_1.png": mask}


def moved(picture, x, y):
    return cv2.warpAffine(
        picture, np.float32([[1, 0, x], [0, 1, y]]), picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT
    )


def test_a_composite_is_the_real_shot_with_the_references_object(samples, subset):
    for pair in rows(subset / "pairs.jsonl")[::5]:
        composite, real, mask = (
            cv2.imread(subset / pair[key]).astype(int) for key in ("composite", "real", "mask")
        )
        photo, reference = (cv2.imread(samples[0] / pair[key]) for key in ("photo", "reference"))
        assert np.abs(real - photo).mean() < 2
        assert np.abs(composite - np.where(mask, reference, photo))[mask > 0].mean() < 4
        far = cv2.dilate(mask.astype(np.uint8), np.ones((37, 37), np.uint8)) == 0
        np.testing.assert_array_equal(composite[far], real[far])


def test_both_lights_are_recorded_and_no_shadow_changes_sides(subset):
    for pair in rows(subset / "pairs.jsonl"):
        lights = pair["photo_light"], pair["reference_light"]
        for light, shot in zip(lights, (pair["photo"], pair["reference"]), strict=True):
            assert shot == f"{pair['scene']}_{light['kelvins']}_{light['direction']}.jpg"
        assert lights[0]["direction"] == lights[1]["direction"]
    assert all(drop["figure"] for drop in rows(subset / "drops.jsonl"))


def test_scenes_are_split_whole(subset):
    splits = Counter(split for _, split in {(p["scene"], p["split"]) for p in rows(subset / "pairs.jsonl")})
    assert splits == {"train": 2, "test": 2}


def test_the_bytes_do_not_depend_on_the_workers(samples, subset, tmp_path):
    ccbuild.make_hvidit(samples[0], tmp_path, masks=samples[1], workers=3)
    assert tree(tmp_path) == tree(subset.parent)


def test_a_second_subset_keeps_each_scenes_split(samples, tmp_path):
    for name, seed in (("One", 0), ("Two", 5)):
        ccbuild.make_hvidit(samples[0], tmp_path, masks=samples[1], name=name, seed=seed, pairs_per_mask=1)
    one, two = ({p["scene"]: p["split"] for p in rows(tmp_path / n / "pairs.jsonl")} for n in ("One", "Two"))
    assert one == two
    assert {line.split("/")[0] for line in (tmp_path / "IHD_test.txt").read_text().split()} == {"One", "Two"}


def test_forty_lights_give_a_spread_of_pairs_and_no_shot_is_decoded_twice(tmp_path, monkeypatch):
    scenes, masks = write_sample_scenes(tmp_path, 1, size=SMALL, kelvins=KELVINS, directions=COMPASS)
    decoded, read_photo = [], crops.read_photo
    monkeypatch.setattr(
        crops, "read_photo", lambda path, side: decoded.append(path) or read_photo(path, side)
    )
    for _ in range(2):
        ccbuild.make_hvidit(scenes, tmp_path / "out", masks=masks)
    assert len(set(decoded)) == len(decoded) > 0

    pairs = [
        pair for pair in rows(tmp_path / "out/HVIDIT/pairs.jsonl") if pair["mask_source"].endswith("_1.png")
    ]
    assert len(pairs) == 11
    assert len({pair["photo_light"]["direction"] for pair in pairs}) >= 4
    assert len({pair["photo_light"]["kelvins"] for pair in pairs}) >= 3
    assert 3 <= sum(pair["warmth"] > 0 for pair in pairs) <= 8
    assert max(pair["delta_e"] for pair in pairs) > 3 * min(pair["delta_e"] for pair in pairs)

    ccbuild.make_hvidit(scenes, tmp_path / "all", masks=masks, pairs_per_mask=1560, foregrounds_per_photo=1)
    judged = rows(tmp_path / "all/HVIDIT/drops.jsonl")
    kept = rows(tmp_path / "all/HVIDIT/pairs.jsonl")
    assert len(kept) + 2 * sum(drop["input"] == "swaps" for drop in judged) == 40 * 39


@pytest.mark.parametrize("mask_name", ["x_1", "b_1"])
def test_a_small_shift_is_registered(tmp_path, mask_name):
    warm, cool, mask = room()
    files = {"in/x/a.png": moved(warm, 5, -3), "in/x/b.png": cool, f"drawn/{mask_name}.png": mask}
    pairs, _ = build(tmp_path, files)
    assert {pair["photo"]: pair["shift"] for pair in pairs} == {"x/a.png": [-5, 3], "x/b.png": [5, -3]}
    composite, written = (
        cv2.imread(tmp_path / "out/HVIDIT" / pairs[0][key]) for key in ("composite", "mask")
    )
    np.testing.assert_array_equal(written[..., 0], moved(mask, 5, -3))
    assert np.abs(composite[..., ::-1] - moved(cool, 5, -3).astype(int))[written > 0].mean() < 4


def spoiled(fault):
    warm, cool, mask = room()
    inside = mask[..., None] > 0
    turn = cv2.getRotationMatrix2D((0, 300), 12, 1)
    return {
        "far shift": lambda: moved(cool, 25, 0),
        "turned camera": lambda: cv2.warpAffine(cool, turn, (400, 300), borderMode=cv2.BORDER_REFLECT),
        "nudged": lambda: np.where(moved(mask, 4, 0)[..., None] > 0, moved(cool, 4, 0), cool),
        "removed": lambda: cv2.inpaint(cool, cv2.dilate(mask, np.ones((5, 5), np.uint8)), 3, cv2.INPAINT_NS),
        "unlit": lambda: np.where(inside, cool // 40, cool),
        "glaring": lambda: np.where(inside, np.uint8(255), cool),
        "same light": lambda: cv2.add(warm, 1),
        "smaller": lambda: cool[:200],
        "truncated": lambda: encode_png(cool)[:5000],
        "not a picture": lambda: b"text",
    }[fault]()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("far shift", "misaligned"),
        ("turned camera", "misaligned"),
        ("nudged", "object-changed"),
        ("removed", "object-changed"),
        ("unlit", "black"),
        ("glaring", "blown-out"),
        ("same light", "imperceptible"),
        ("smaller", "different-sizes"),
        ("truncated", "unreadable"),
        ("not a picture", "unreadable"),
    ],
)
def test_a_faulty_shot_is_dropped_with_its_reason(tmp_path, fault, reason):
    pairs, drops = build(tmp_path, with_second_shot(spoiled(fault)))
    assert not pairs
    assert reason in {drop["reason"] for drop in drops}
    assert [drop["name"] for drop in drops if drop["input"] == "scenes"] == ["x"]


def test_a_repainted_object_is_dropped(tmp_path):
    warm, _, mask = room()
    red, blue = (np.where(mask[..., None], np.uint8(paint), warm) for paint in ((200, 30, 30), (30, 40, 200)))
    pairs, drops = build(tmp_path, with_second_shot(blue) | {"in/x/a.png": red})
    assert not pairs
    assert "object-changed" in {drop["reason"] for drop in drops}


def test_masks_of_one_object_in_several_shots_count_once(tmp_path):
    _, cool, mask = room()
    pairs, drops = build(tmp_path, with_second_shot(cool) | {"drawn/b_1.png": moved(mask, 1, 0)})
    assert len(pairs) == 2
    assert [drop["reason"] for drop in drops] == ["duplicate"]


def test_max_size_reduces_all_three_pictures(tmp_path):
    pairs, _ = build(tmp_path, with_second_shot(room()[1].astype(np.uint16) * 257), max_size=200)
    assert {
        cv2.imread(tmp_path / "out/HVIDIT" / pairs[0][k]).shape for k in ("composite", "mask", "real")
    } == {(150, 200, 3)}


def test_the_command_names_what_it_skips_and_succeeds(tmp_path):
    warm, cool, mask = room()
    build(
        tmp_path,
        {"in/lonely/a.png": warm, "drawn/lonely.png": mask, "in/bare/a.png": warm, "in/bare/b.png": cool},
    )
    arguments = ["make-hvidit", f"{tmp_path}/in", "--masks", f"{tmp_path}/drawn", "-o", f"{tmp_path}/out"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0
    for message in ("lonely: one-shot", "bare: no-mask", "The test list is empty"):
        assert message in result.stderr
    assert "scenes: 3 read, 1 kept, 2 dropped" in result.stdout

    refused = CliRunner().invoke(main, [*arguments, "--pairs-per-mask", "0"])
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (1, 1)


@pytest.mark.parametrize("name", ["vidit", "day2night"])
def test_the_real_sets_fill_both_splits(shared, tmp_path, name):
    folder = shared / "multilight"
    summary = ccbuild.make_hvidit(folder / name, tmp_path, masks=folder / f"{name}_masks")
    assert summary.written["train pairs"]
    assert summary.written["test pairs"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("marked", [np.s_[:], np.s_[150], np.s_[-1, -1]], ids=["all", "line", "corner"])
def test_extreme_masks_are_judged_without_trouble(tmp_path, marked):
    mask = np.zeros_like(room()[2])
    mask[marked] = 255
    files = with_second_shot(room()[1]) | {"drawn/x_1.png": mask}
    pairs, _ = build(tmp_path, files, min_foreground=0, max_foreground=1)
    assert len(pairs) == 2


def test_a_scene_folder_that_may_not_be_listed_is_named(tmp_path, monkeypatch):
    scenes, masks = write_sample_scenes(tmp_path, 1)
    (scenes / "locked").mkdir()
    forbid_listing(scenes / "locked", monkeypatch)
    summary = ccbuild.make_hvidit(scenes, tmp_path / "data", masks=masks)
    assert summary.inputs["scenes"].kept == 1
    assert [(drop.name, drop.reason) for drop in summary.inputs["scenes"].dropped] == [
        ("locked", "unreadable")
    ]
