import re
import shutil
from collections import Counter, defaultdict

import cv2
import numpy as np
import pytest
from PIL import Image

import ccbuild
from ccbuild.lights.light import STANDARD_PATCHES
from tests.files import contents, lines, picture_times, pixels


def build(project, output="dataset", name="HChecker", **options):
    summary = ccbuild.make_composites(
        project / "work", project / output, masks=project / "masks", name=name, **options
    )
    return summary, lines(project / output / name / "pairs.jsonl")


def splits_of(pairs, *fields):
    splits = defaultdict(set)
    for pair in pairs:
        for field in fields:
            splits[pair[field]].add(pair["split"])
    return splits


def paper_step(rgb, patches, wanted):
    def terms(colours):
        r, g, b = colours.T
        return np.stack([r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b, r * 0 + 1], axis=1)

    known = ~np.isnan(patches + wanted).any(axis=1)
    return (terms(rgb) @ np.linalg.lstsq(terms(patches[known]), wanted[known])[0]).clip(0, 1)


def test_the_tree_follows_the_trainers_rules(project):
    _, pairs = build(project)
    root, subset = project / "dataset", project / "dataset/HChecker"
    for split in ("train", "test"):
        names = [pair["composite"].split("/")[1] for pair in pairs if pair["split"] == split]
        assert names
        assert (subset / f"HChecker_{split}.txt").read_text() == "".join(f"{name}\n" for name in names)
        assert (root / f"IHD_{split}.txt").read_text().split() == [
            f"HChecker/composite_images/{n}" for n in names
        ]
    for pair in pairs:
        photo, number = re.fullmatch(r"composite_images/([^_.]+)_(\d+)_\d+\.jpg", pair["composite"]).groups()
        assert (pair["real"], pair["mask"]) == (f"real_images/{photo}.jpg", f"masks/{photo}_{number}.png")
        composite, real, mask = (pixels(subset / pair[part]) for part in ("composite", "real", "mask"))
        assert set(np.unique(mask)) == {0, 255}
        far = cv2.dilate(mask.astype(np.uint8), np.ones((35, 35))) == 0
        assert np.array_equal(composite[far], real[far])
        assert np.abs(composite - real)[mask > 0].mean() > 1


def test_a_paper_composite_is_the_papers_formula(project):
    _, pairs = build(project, method="paper", references=2, quality=100)
    rows = {row["photo"]: row for row in lines(project / "work/photos.jsonl")}
    patches = {
        name: np.where(np.c_[row["charts"][0]["usable"]], row["charts"][0]["colours"], np.nan)
        for name, row in rows.items()
    }
    for pair in pairs:
        x, y, width, height = rows[pair["photo"]]["crop"]
        photo, mask = (
            pixels(project / p)[y : y + height, x : x + width]
            for p in (f"photos/{pair['photo']}", f"masks/{pair['mask_source']}")
        )
        assert np.array_equal(pixels(project / "dataset/HChecker" / pair["mask"]), mask)
        standard = paper_step(photo[mask > 0] / 255, patches[pair["photo"]], STANDARD_PATCHES)
        photo[mask > 0] = np.rint(255 * paper_step(standard, STANDARD_PATCHES, patches[pair["reference"]]))
        Image.fromarray(photo.astype(np.uint8)).save(
            project / "expected.jpg", quality=100, subsampling="4:2:0"
        )
        error = pixels(project / "dataset/HChecker" / pair["composite"]) - pixels(project / "expected.jpg")
        assert np.abs(error)[mask > 0].mean() < 0.1


def test_references_are_other_scenes_of_the_same_split_and_a_shortfall_is_told(project):
    summary, pairs = build(project)
    assert all(len(splits) == 1 for splits in splits_of(pairs, "photo", "reference").values())
    assert all(pair["reference"] != pair["photo"] for pair in pairs)
    assert max(Counter((pair["mask"], pair["reference"]) for pair in pairs).values()) == 1
    assert any("fewer than 10 references" in note for note in summary.notes)


def test_too_few_scenes_give_an_empty_test_list(project):
    for path in (project / "masks").iterdir():
        if path.name > "room-003":
            path.unlink()
    summary, _ = build(project)
    assert (project / "dataset/IHD_test.txt").read_text() == ""
    assert any("test list is empty" in note for note in summary.notes)


def test_lists_that_leave_no_test_scene_are_named_as_the_cause(project):
    (project / "train.txt").write_text("\n".join(f"room-{number:03}" for number in range(12)))
    summary, _ = build(project, references=1, split_lists=project / "train.txt")
    assert any("test list is empty" in note and "--split-lists" in note for note in summary.notes)


def test_a_mask_beside_its_photo_is_not_relit_as_a_photo(tmp_path):
    (tmp_path / "both").mkdir()
    mask = cv2.circle(np.zeros((90, 120), np.uint8), (60, 45), 25, 255, -1)
    on_black = (mask[..., None] > 0) * np.uint8([200, 140, 60])  # would pass for a mask itself
    Image.fromarray(on_black).save(tmp_path / "both/ball.jpg")
    Image.fromarray(mask // 255 * 120).save(tmp_path / "both/ball.png")
    ccbuild.extract_checkers(tmp_path / "both", tmp_path / "work", assume_neutral=True)

    summary = ccbuild.make_composites(
        tmp_path / "work", tmp_path / "out", masks=tmp_path / "both", references=1
    )

    pairs = lines(tmp_path / "out/HChecker/pairs.jsonl")
    assert [(pair["photo"], pair["mask_source"]) for pair in pairs] == [("ball.jpg", "ball.png")]
    assert not summary.inputs["photos"].dropped


def test_a_work_whose_last_update_stopped_is_not_judged_by_the_wrong_matches(project):
    shutil.copy(project / "photos/room-011.jpg", project / "photos/a.jpg")
    (project / "work/decisions.csv").write_text("photo,crop\nroom-001,0 0 9999 9")
    with pytest.raises(ccbuild.InputError, match="leaves room-001"):
        ccbuild.extract_checkers(project / "photos", project / "work")
    (project / "work/decisions.csv").write_text("photo,decision\nroom-001,keep")
    with pytest.raises(ccbuild.InputError, match="extract-checkers did not finish"):
        build(project)


def test_bad_masks_and_photos_are_named_and_skipped(project):
    x, y, width, height = lines(project / "work/photos.jsonl")[0]["crop"]
    outside = np.full((480, 640), 255, np.uint8)
    outside[y + 5 : y + height, x + 5 : x + width] = 0
    speck, on_crop = np.zeros((480, 640), np.uint8), np.zeros((height, width), np.uint8)
    speck[y + 50, x + 50] = on_crop[30:90, 40:80] = 1
    for name, mask in {
        "room-000_empty": speck * 0,
        "room-000_size": outside[:100],
        "room-000_outside": outside,
        "room-000_speck": speck,
        "room-000_all": on_crop * 0 + 255,
        "room-000_crop": on_crop,
        "stranger": outside,
    }.items():
        Image.fromarray(mask).save(project / f"masks/{name}.png")
    (project / "masks/room-000_broken.png").write_text("no picture")
    (project / "photos/room-001.jpg").unlink()
    shutil.copy(project / "photos/room-003.jpg", project / "photos/room-002.jpg")

    summary, pairs = build(project, references=2)

    masks = {drop.name: drop for drop in summary.inputs["masks"].dropped if drop.reason != "photo-dropped"}
    assert {name: drop.reason for name, drop in masks.items()} == {
        "room-000_empty.png": "empty-mask",
        "room-000_size.png": "wrong-size",
        "room-000_outside.png": "outside-crop",
        "room-000_speck.png": "too-small",
        "room-000_all.png": "too-large",
        "room-000_broken.png": "unreadable-mask",
        "stranger.png": "no-photo",
    }
    assert re.search("640 x 100.*640 x 480", masks["room-000_size.png"].detail)
    assert summary.inputs["masks"].read == len(list((project / "masks").iterdir()))
    photos = {drop.name: drop.reason for drop in summary.inputs["photos"].dropped}
    assert photos == {"room-001.jpg": "unreadable", "room-002.jpg": "changed"}
    drawn_on_crop = next(pair["mask"] for pair in pairs if pair["mask_source"] == "room-000_crop.png")
    assert np.array_equal(pixels(project / "dataset/HChecker" / drawn_on_crop), on_crop.astype(int) * 255)


@pytest.mark.parametrize(("orientation", "turn"), [(3, Image.ROTATE_180), (6, Image.ROTATE_90)])
def test_a_turned_photo_lines_up_with_its_mask_and_loses_its_metadata(project, orientation, turn):
    build(project, "upright", references=1)
    exif = Image.Exif()
    exif[274], exif[271] = orientation, "SecretCam"
    exif.get_ifd(0x8825)[1] = "N"
    with Image.open(project / "photos/room-005.jpg") as upright:
        upright.transpose(turn).save(project / "photos/room-005.jpg", exif=exif, quality=100, subsampling=0)
    row = lines(project / "work/photos.jsonl")[5]
    (project / "work/decisions.csv").write_text(f"photo,crop\nroom-005,{' '.join(map(str, row['crop']))}")
    ccbuild.extract_checkers(project / "photos", project / "work", write_crops=True)

    build(project, references=1)

    name = "HChecker/composite_images/room-005_1_1.jpg"
    assert np.abs(pixels(project / "dataset" / name) - pixels(project / "upright" / name)).mean() < 2
    written = contents(project / "dataset") | contents(project / "work")
    assert not [name for name, data in written.items() if b"SecretCam" in data or b"Exif\0" in data]


def test_max_size_reduces_all_three_alike(project):
    _, pairs = build(project, max_size=100, references=1)
    build(project, "full", references=1)
    for part in ("real", "mask"):
        small, full = (pixels(project / root / "HChecker" / pairs[0][part]) for root in ("dataset", "full"))
        assert max(small.shape) == 100
        assert (
            np.abs(
                cv2.resize(full.astype(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_AREA) - small
            ).mean()
            < 4
        )


def test_the_bytes_depend_on_the_seed_and_not_on_the_workers(project):
    _, pairs = build(project, "one", workers=1, references=3)
    build(project, "three", workers=3, references=3)
    assert contents(project / "one") == contents(project / "three")
    assert build(project, "other", seed=5, references=3)[1] != pairs


def test_a_rerun_redoes_what_changed_and_deletes_only_its_own(project):
    build(project, references=3)
    subset = project / "dataset/HChecker"
    before = picture_times(subset / "composite_images")
    (subset / "composite_images/mine.txt").write_text("mine")
    for path in (project / "masks").glob("room-000_*"):
        path.unlink()
    (project / "masks/room-003_1.png").touch()
    Image.fromarray(np.uint8(pixels(project / "masks/room-001_1.png"))).save(project / "masks/room-001_1.png")
    (subset / "composite_images/room-002_1_1.jpg").unlink()

    build(project, references=3)

    after = picture_times(subset / "composite_images")
    assert {name[:8] for name in before if before[name] != after.get(name)} == {
        "room-000",
        "room-001",
        "room-002",
    }
    build(project, references=2)
    build(project, "fresh", references=2)
    assert contents(project / "dataset") == contents(project / "fresh") | {
        "HChecker/composite_images/mine.txt": b"mine"
    }


def test_a_run_that_makes_nothing_leaves_the_earlier_dataset(project):
    build(project, references=1)
    before = {name: data for name, data in contents(project / "dataset").items() if ".ccbuild" not in name}
    with pytest.raises(ccbuild.InputError, match=r"no pair could be made.*too-small"):
        build(project, references=1, min_foreground=0.7)
    assert before.items() <= contents(project / "dataset").items()


def test_decisions_take_effect_with_no_further_step(project):
    (project / "work/decisions.csv").write_text(
        "photo,decision,crop\nroom-000.jpg,drop\nroom-001.jpg,,0 0 640 330\n"
    )
    _, pairs = build(project)
    assert "room-000.jpg" not in splits_of(pairs, "photo", "reference")
    assert pixels(project / "dataset/HChecker/real_images/room-001.jpg").shape == (330, 640, 3)


def test_subsets_share_a_root_and_its_splits_whatever_their_seeds(project):
    _, first = build(project, name="A", references=2)
    _, second = build(project, name="B", references=2, seed=3, test_fraction=0.6)
    assert all(len(splits) == 1 for splits in splits_of(first + second, "photo", "reference").values())
    listed = [
        line
        for split in ("train", "test")
        for line in (project / f"dataset/IHD_{split}.txt").read_text().split()
    ]
    assert sorted(listed) == sorted(
        f"{n}/{p['composite']}" for n, pairs in (("A", first), ("B", second)) for p in pairs
    )


def test_work_can_move_without_its_photos(project, tmp_path):
    ccbuild.extract_checkers(project / "photos", project / "work")
    (tmp_path / "far/away").mkdir(parents=True)
    moved = (project / "work").rename(tmp_path / "far/away/work")
    summary = ccbuild.make_composites(moved, tmp_path / "dataset", masks=project / "masks", references=1)
    assert summary.inputs["photos"].kept == 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "my_masks"}, "cannot name a subset"),
        ({"name": "../up"}, "cannot name a subset"),
        ({"references": 0}, "--references"),
        ({"quality": 101}, "--quality"),
        ({"test_fraction": 29}, "--test-fraction"),
        ({"method": "best"}, "no method"),
        ({"lights": "nowhere"}, "nowhere: no such folder"),
        ({"device": "cuda:99"}, "no device"),
    ],
)
def test_a_wrong_option_is_named(project, options, cause):
    with pytest.raises(ccbuild.InputError, match=cause):
        build(project, **options)


def test_masks_follow_whichever_of_two_files_of_one_photo_is_kept(project):
    Image.open(project / "photos/room-003.jpg").save(project / "photos/room-003.tif")
    ccbuild.extract_checkers(project / "photos", project / "work")
    for dropped, kept in (("jpg", "tif"), ("tif", "jpg")):
        (project / "work/decisions.csv").write_text(f"photo,decision\nroom-003.{dropped},drop\n")
        assert f"room-003.{kept}" in {pair["photo"] for pair in build(project, references=1)[1]}


def test_a_scene_that_gives_no_pair_does_not_count_towards_its_split(project):
    def test_photos(root):
        return {p["photo"] for p in build(project, root, test_fraction=0.01)[1] if p["split"] == "test"}

    empty = min(test_photos("first"))
    for mask in (project / "masks").glob(f"{empty[:-4]}_*"):
        Image.new("L", (640, 480)).save(mask)
    assert len(test_photos("second") - {empty}) == 2
