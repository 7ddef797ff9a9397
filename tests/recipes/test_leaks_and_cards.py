"""Splits hold across builds, roots and constructions, and the cards say what was done."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import ccbuild
from ccbuild.samples.folders import write_sample_photos, write_sample_scenes
from ccbuild.samples.scenes import render_scene
from tests.files import contents, lines, pixels

SMALL = (320, 240)


def compose(project, root="dataset", **options):
    options = {"references": 2, "max_size": 320} | options
    return ccbuild.make_composites(project / "work", project / root, masks=project / "masks", **options)


def splits(subset):
    return {pair["photo"]: pair["split"] for pair in lines(subset / "pairs.jsonl")}


def write_lit_scene(folder, name, seed, lamps=(2800, 6500), **staging):
    for kelvins in lamps:
        scene = render_scene(seed, SMALL, lamp=kelvins, **staging)
        (folder / "scenes" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene.photo).save(folder / f"scenes/{name}/{kelvins}.png")
    (folder / "drawn").mkdir(exist_ok=True)
    Image.fromarray(scene.masks[0]).save(folder / f"drawn/{name}.png")


def test_splits_stay_under_another_seed_until_overwrite_asks_for_new_ones(project):
    compose(project)
    first = splits(project / "dataset/HChecker")
    assert list(first.values()).count("test") == 3
    assert "stored splits are kept" in compose(project, seed=1, test_fraction=0.5).notes[0]
    assert splits(project / "dataset/HChecker") == first
    compose(project, overwrite=True)
    assert splits(project / "dataset/HChecker") == first
    compose(project, seed=1, test_fraction=0.5, overwrite=True)
    assert list(splits(project / "dataset/HChecker").values()).count("test") == 6


def test_the_on_the_fly_dataset_splits_as_make_composites_does_or_as_its_dataset_did(project):
    def trained_on(**options):
        return set(
            ccbuild.RelightingDataset(project / "work", masks=project / "masks", size=32, **options).photos
        )

    for root, seed, options in (("plain", 0, {}), ("seeded", 4, {"dataset": project / "seeded"})):
        compose(project, root, seed=seed)
        training = {photo for photo, split in splits(project / root / "HChecker").items() if split == "train"}
        assert trained_on(**options) == training
    assert trained_on() != training


@pytest.fixture
def their_root(project):
    """Someone's iHarmony4 root, whose test split shows the first eight photos under other names."""
    subset = project / "dataset/HCOCO"
    for number in range(8):
        photo = (
            Image.open(project / f"photos/room-{number:03}.jpg").resize((500, 375)).crop((20, 20, 480, 360))
        )
        mask = Image.open(project / f"masks/room-{number:03}_1.png").resize(photo.size, Image.NEAREST)
        for name, picture in {
            f"real_images/c{number}.jpg": photo,
            f"composite_images/c{number}_1_1.jpg": photo,
            f"masks/c{number}_1.png": mask,
        }.items():
            (subset / name).parent.mkdir(parents=True, exist_ok=True)
            picture.save(subset / name)
    names = [f"c{number}_1_1.jpg" for number in reversed(range(8))]
    (subset / "HCOCO_test.txt").write_text("\n".join(names))
    listed = [f"HCOCO/composite_images/{name}" for name in names] + ["HFlickr/composite_images/f1_1_1.jpg"]
    (project / "dataset/IHD_test.txt").write_bytes("\r\n".join(listed).encode())
    return project / "dataset"


def test_a_subset_joins_anyones_root_and_trains_on_none_of_its_test_scenes(project, their_root):
    theirs, listed = contents(their_root / "HCOCO"), (their_root / "IHD_test.txt").read_bytes()
    for _ in range(2):
        compose(project)
        assert contents(their_root / "HCOCO") == theirs
        assert (their_root / "IHD_test.txt").read_bytes().startswith(listed + b"\nHChecker/")
    found = splits(their_root / "HChecker")
    assert [found[f"room-{number:03}.jpg"] for number in range(12)] == ["test"] * 8 + ["train"] * 4
    with pytest.raises(ccbuild.InputError, match="did not build"):
        compose(project, name="HCOCO", overwrite=True)


def test_a_subset_that_the_roots_lists_lack_is_named(project, their_root):
    (their_root / "HCOCO").rename(project / "HCOCO")
    (their_root / "IHD_test.txt").unlink()
    compose(project)
    (project / "HCOCO").rename(their_root / "HCOCO")
    assert "HCOCO is left out" in " ".join(
        ccbuild.export(their_root, project / "out", format="webdataset").notes
    )
    assert len(ccbuild.score(their_root, subsets="HCOCO").rows) == 8


def test_two_folders_of_one_view_share_a_split(tmp_path):
    for number in range(6):
        write_lit_scene(tmp_path, f"cam{number}-monday", number, chart=None)
        write_lit_scene(tmp_path, f"cam{number}-tuesday", number, (3200, 7500), chart=None)
    ccbuild.make_hvidit(tmp_path / "scenes", tmp_path / "out", masks=tmp_path / "drawn", test_fraction=0.5)
    by_camera = {(photo[:4], split) for photo, split in splits(tmp_path / "out/HVIDIT").items()}
    assert sorted(split for _, split in by_camera) == ["test"] * 3 + ["train"] * 3


def test_a_chart_in_even_one_shot_is_cropped_from_its_scene(tmp_path):
    write_lit_scene(tmp_path, "room", 1, (2800, 6500), chart=None)
    write_lit_scene(tmp_path, "other", 1, (4000,))
    shot, with_chart = (pixels(tmp_path / f"scenes/{name}.png") for name in ("room/6500", "other/4000"))
    (chart,) = ccbuild.find_charts(np.uint8(with_chart))
    (left, top), (right, bottom) = chart.outline.min(0).astype(int).clip(0), chart.outline.max(0).astype(int)
    shot[top:bottom, left:right] = with_chart[top:bottom, left:right]
    Image.fromarray(np.uint8(shot)).save(tmp_path / "scenes/room/6500.png")
    ccbuild.make_hvidit(tmp_path / "scenes", tmp_path / "out", masks=tmp_path / "drawn")
    assert ccbuild.check(tmp_path / "out").passed
    assert pixels(tmp_path / "out/HVIDIT/real_images/room-2800.jpg").size < shot.size


@settings(max_examples=4)
@given(st.integers(0, 1000), st.floats(0.1, 0.6), st.sampled_from([None, 200]), st.integers(60, 100))
def test_what_both_constructions_write_passes_check(seed, fraction, max_size, quality):
    options = {"seed": seed, "test_fraction": fraction, "max_size": max_size, "quality": quality}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        photos, _ = write_sample_photos(folder, 5, seed, SMALL)
        for number in range(2):
            write_lit_scene(folder, f"charted{number}", seed + number)
            shutil.copy(folder / f"scenes/charted{number}/6500.png", photos / f"also{number}.png")
            shutil.copy(folder / f"drawn/charted{number}.png", folder / f"masks/also{number}.png")
        _, masks = write_sample_scenes(folder, 2, seed, SMALL, directions=["SE"])
        shutil.copytree(masks, folder / "drawn", dirs_exist_ok=True)
        ccbuild.extract_checkers(photos, folder / "work")
        compose(folder, **options)
        ccbuild.make_hvidit(folder / "scenes", folder / "dataset", masks=folder / "drawn", **options)
        assert ccbuild.check(folder / "dataset").faults == []


def test_a_dropped_photo_and_its_note_reach_every_report(project):
    (project / "work/decisions.csv").write_text("photo,decision,note\nroom-000.jpg,drop,out of focus\n")
    tally = compose(project).inputs["photos"]
    assert (tally.read, tally.kept, dict(tally.reasons)) == (12, 11, {"overruled": 1})
    for name in (
        "work/report.html",
        "work/photos.jsonl",
        "dataset/HChecker/report.html",
        "dataset/HChecker/drops.jsonl",
    ):
        assert "out of focus" in (project / name).read_text()
    (project / "work/decisions.csv").write_text("photo,decision\n")
    compose(project)
    assert "out of focus" not in (project / "work/report.html").read_text()


def test_the_card_says_whether_lights_were_measured(project):
    def card(root, **options):
        compose(project, root, **options)
        return (project / root / "HChecker/README.md").read_text()

    assert "rendered" not in card("measured")
    assert "rendered from the spectra" in card("spectral", lights="spectral")
    for number in range(2):
        scene = render_scene(number, SMALL, chart=None)
        Image.fromarray(scene.photo).save(project / f"photos/plain{number}.jpg")
        Image.fromarray(scene.masks[0]).save(project / f"masks/plain{number}.png")
    ccbuild.extract_checkers(project / "photos", project / "work", assume_neutral=True)
    assert "2 of the 14 masked photos have no chart" in card("mixed")
    assert '"assume_neutral": true' in (project / "mixed/HChecker/dataset.json").read_text()
