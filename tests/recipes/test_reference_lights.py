import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, default_collate

import ccbuild
from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.samples.scenes import render_scene
from tests.files import lines, pixels


def build(work, output, masks, **options):
    summary = ccbuild.make_composites(work, output, masks=masks, **options)
    return summary, lines(output / "HChecker/pairs.jsonl")


def write_light(path, colours):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.reshape(colours, (4, 6, 3))[::-1].reshape(24, 3) * 255, delimiter=",")


def light_splits(pairs):
    splits = defaultdict(set)
    for pair in pairs:
        splits[pair["reference"]].add(pair["split"])
    return splits


@pytest.fixture(scope="module")
def chartless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chartless")
    (folder / "photos").mkdir()
    (folder / "masks").mkdir()
    for seed in range(8):
        scene = render_scene(seed, (240, 180), chart=None)
        Image.fromarray(scene.photo).save(folder / f"photos/{seed}.png")
        Image.fromarray(scene.masks[0]).save(folder / f"masks/{seed}.png")
    ccbuild.extract_checkers(folder / "photos", folder / "work", assume_neutral=True)
    return folder


def test_chartless_photos_get_ten_spectral_lights_divided_between_the_splits(chartless, tmp_path):
    _, pairs = build(chartless / "work", tmp_path, chartless / "masks")
    assert list(Counter(pair["mask"] for pair in pairs).values()) == [10] * 8
    assert all(len(splits) == 1 for splits in light_splits(pairs).values())


def test_dark_charts_are_centred_on_chartless_photos(chartless, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(80):
        gains = 2 ** (rng.uniform(-3, -0.5) + rng.uniform(-0.3, 0.3, 3))
        write_light(
            tmp_path / f"lights/{number}.csv", linear_to_srgb(srgb_to_linear(STANDARD_PATCHES) * gains)
        )
    (tmp_path / "lights/broken.csv").write_text("1,2,3")

    summary, pairs = build(
        chartless / "work", tmp_path / "out", chartless / "masks", lights=tmp_path / "lights"
    )

    subset = tmp_path / "out/HChecker"
    brighter = [
        pixels(subset / pair["composite"]).mean() > pixels(subset / pair["real"]).mean() for pair in pairs
    ]
    assert np.mean(brighter) == pytest.approx(0.5, abs=0.12)
    assert summary.inputs["references"].dropped[0].name == "broken.csv"


def test_another_work_lends_its_lights(chartless, samples, tmp_path):
    _, pairs = build(chartless / "work", tmp_path, chartless / "masks", lights=samples / "work")
    assert all(name.startswith("room-") and len(splits) == 1 for name, splits in light_splits(pairs).items())


@pytest.mark.parametrize("source", ["work", "csv"])
def test_an_outside_light_stays_in_the_split_of_its_own_photo(project, source):
    for row in lines(project / "work/photos.jsonl"):
        write_light(project / f"csv/{row['id']}.csv", row["charts"][0]["colours"])
    _, pairs = build(project / "work", project / "out", project / "masks", lights=project / source)
    photo_splits = {pair["photo"][:8]: pair["split"] for pair in pairs}
    assert all(photo_splits[pair["reference"][:8]] == pair["split"] for pair in pairs)
    assert all(pair["reference"][:8] != pair["photo"][:8] for pair in pairs)


def test_a_lent_light_follows_its_near_duplicate_that_the_lender_dropped(project):
    lender = shutil.copytree(project / "photos", project / "lender")
    for photo in sorted(lender.iterdir()):
        with Image.open(photo) as picture:
            picture.save(lender / f"x{photo.name}", quality=98)
        photo.rename(lender / f"y{photo.name}")
    (project / "lent").mkdir()
    rows = "".join(f"yroom-{number:03},drop\n" for number in range(12))
    (project / "lent/decisions.csv").write_text(f"photo,decision\n{rows}")
    ccbuild.extract_checkers(lender, project / "lent")

    _, pairs = build(project / "work", project / "out", project / "masks", lights=project / "lent")

    photo_splits = {pair["photo"]: pair["split"] for pair in pairs}
    assert all(photo_splits[pair["reference"][1:]] == pair["split"] for pair in pairs)
    assert all(pair["reference"][1:] != pair["photo"] for pair in pairs)


def test_copies_of_a_light_serve_one_split(chartless, tmp_path):
    for number in range(40):
        write_light(
            tmp_path / f"lights/{number % 8}-{number}.csv", STANDARD_PATCHES * (0.6 + number % 8 / 20)
        )
    _, pairs = build(chartless / "work", tmp_path / "out", chartless / "masks", lights=tmp_path / "lights")
    by_light = light_splits(pair | {"reference": pair["reference"][0]} for pair in pairs)
    assert all(len(splits) == 1 for splits in by_light.values())


@pytest.mark.parametrize("split", ["train", "test"])
def test_on_the_fly_samples_follow_the_files_splits_with_a_fresh_light_each_time(project, split):
    _, pairs = build(project / "work", project / "out", project / "masks")
    dataset = ccbuild.RelightingDataset(project / "work", masks=project / "masks", split=split, size=64)
    assert set(dataset.photos) == {pair["photo"] for pair in pairs if pair["split"] == split}
    rows = [row for row in lines(project / "work/photos.jsonl") if row["photo"] in dataset.photos]
    allowed = np.array([row["charts"][0]["colours"] for row in rows])

    torch.manual_seed(0)
    targets = [
        c.reference.light.measured for c in dataset.changes(default_collate([dataset[0] for _ in range(20)]))
    ]

    assert len({target.tobytes() for target in targets}) > 1
    assert all(np.nanmax(np.abs(allowed - target), axis=(1, 2)).min() < 1e-6 for target in targets)


def test_on_the_fly_batches_are_what_relight_gives(chartless):
    dataset = ccbuild.RelightingDataset(chartless / "work", masks=chartless / "masks", size=64, edits="light")
    batch = next(iter(DataLoader(dataset, batch_size=2)))

    composites, masks, reals = dataset.relight(batch, "cpu")

    assert (composites.shape, masks.shape, composites.dtype) == (
        (2, 3, 64, 64),
        (2, 1, 64, 64),
        torch.float32,
    )
    assert torch.equal(composites * (1 - masks), reals * (1 - masks))
    target = dataset.changes(batch)[1].reference.light
    real, mask = batch["real"][1].permute(1, 2, 0).numpy(), batch["mask"][1, 0].numpy()
    expected = ccbuild.relight(real, ccbuild.Light.standard(), target, mask)
    assert np.abs(composites[1].permute(1, 2, 0).numpy() * 255 - expected).max() <= 1.01
