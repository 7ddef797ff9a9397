"""What a released ccbuild stored opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ccbuild
from tests.files import lines, pixels

BUILT_WITH = {"references": 2, "max_size": 96, "foregrounds_per_photo": 1}


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("fixtures") / "format-1", tmp_path / "stored"))


def described(subset):
    return [(p["composite"], p["photo"], p["reference"], p["split"]) for p in lines(subset / "pairs.jsonl")]


def test_a_work_gives_the_composites_that_it_gave(stored):
    ccbuild.make_composites(
        stored / "work", stored / "new", masks=stored / "masks", split_lists=stored / "dataset", **BUILT_WITH
    )
    old, new = stored / "dataset/HChecker", stored / "new/HChecker"
    assert described(new) == described(old)
    for composite, *_ in described(old):
        assert np.abs(pixels(new / composite) - pixels(old / composite)).mean() < 0.5
    assert lines(new / "pairs.jsonl")[0]["mask_labelling"] == "model-labelled"


def test_a_work_is_extracted_again_with_its_decisions(stored):
    def verdicts():
        return [(p["photo"], p["reason"], p["crop"], p["scene"]) for p in lines(stored / "work/photos.jsonl")]

    before = verdicts()
    ccbuild.extract_checkers(stored / "photos", stored / "work")
    assert verdicts() == before
    assert "too dark" in (stored / "work/decisions.csv").read_text()


def test_a_dataset_is_checked_scored_and_exported(stored):
    audit = ccbuild.check(stored / "dataset")
    assert audit.passed
    assert (audit.checked["train pairs"], audit.checked["test pairs"]) == (12, 2)
    was = json.loads((stored / "run/scores.json").read_text())["composite"]["fmse"]
    assert ccbuild.score(stored / "dataset").scores["fmse"] == pytest.approx(was)
    assert ccbuild.export(stored / "dataset", stored / "out", format="webdataset").inputs["pairs"].kept == 14


def test_a_dataset_is_built_again_in_place_and_keeps_its_splits(stored):
    root = stored / "dataset"
    before = [described(root / name) for name in ("HChecker", "HVIDIT")]
    ccbuild.make_composites(stored / "work", root, masks=stored / "masks", **BUILT_WITH)
    ccbuild.make_hvidit(
        stored / "scenes", root, masks=stored / "scene-masks", pairs_per_mask=2, foregrounds_per_photo=1
    )
    assert [described(root / name) for name in ("HChecker", "HVIDIT")] == before


@pytest.mark.parametrize("run", ["run", "run-iih"])
def test_a_run_harmonizes_as_it_did(stored, run):
    subset = stored / "dataset/HChecker"
    real = ccbuild.read_photo(subset / "real_images/room-000.jpg")
    mask = ccbuild.read_mask(subset / "masks/room-000_1.png")
    result, expected = (
        ccbuild.load_model(stored / run).harmonize(real, mask),
        stored / f"harmonized-{run}.png",
    )
    change = np.abs(pixels(expected) - real)[mask > 0].mean()
    assert np.abs(result - pixels(expected))[mask > 0].mean() < change / 3  # precision differs by processor


def test_a_run_is_fine_tuned_and_knows_the_photos_that_it_saw(stored):
    root = stored / "dataset"
    for prefix in ("IHD", "HChecker/HChecker"):
        train, test = (root / f"{prefix}_{split}.txt" for split in ("train", "test"))
        trained_on = train.read_text()
        train.write_text(test.read_text())
        test.write_text(trained_on)
    tuned = ccbuild.validate(root, stored / "tuned", steps=1, init=stored / "run", subsets=["HChecker"])
    assert "HChecker/room-000" in tuned.scores["trained_on"]
