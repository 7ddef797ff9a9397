import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import default_collate

import ccbuild
from ccbuild.composites.edits import tables, transfer
from ccbuild.composites.edits.lut import NODES, read_cube
from ccbuild.curation.work import read_work
from ccbuild.images.difference import Original
from ccbuild.images.pixels import linear_to_lab, srgb_to_linear
from ccbuild.lights.methods import RENDERING
from ccbuild.lights.rendering import Rendering, draw_settings, rendering_of
from ccbuild.masks.sources import match_masks
from ccbuild.options.datasets import EditChoice
from ccbuild.samples.scenes import render_scene
from ccbuild.web.strip import light_strip
from tests.files import lines, pixels

PLAIN = {"lamp": None, "camera": None} | dict.fromkeys(
    ["exposure", "warmth", "tint", "contrast", "saturation", "flare"], 0
)
COLOURS = np.random.default_rng(0).integers(40, 200, (1, 500, 3), np.uint8)
seeds = st.integers(0, 2**32)


def dim(image, mask, rng):
    return image * rng.uniform(0.4, 0.8)


def cube_text(gains, size=3):
    steps = np.linspace(0, 1, size)
    rows = [np.multiply((r, g, b), gains) for b in steps for g in steps for r in steps]
    return f'TITLE "a look"\nLUT_3D_SIZE {size}\n' + "".join(
        "{:.6f} {:.6f} {:.6f}\n".format(*row) for row in rows
    )


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Ten scenes with no chart, and a folder of LUTs."""
    folder = tmp_path_factory.mktemp("plain")
    for name in ("photos", "masks", "luts"):
        (folder / name).mkdir()
    for number in range(10):
        scene = render_scene(number, (320, 240), chart=None)
        Image.fromarray(scene.photo).save(folder / f"photos/p{number}.jpg", quality=95)
        for index, mask in enumerate(scene.masks):
            Image.fromarray(mask).save(folder / f"masks/p{number}_{index}.png")
        (folder / f"luts/look{number}.cube").write_text(
            cube_text(np.random.default_rng(number).uniform(0.5, 1, 3))
        )
    shutil.copy(folder / "luts/look0.cube", folder / "luts/copy.CUBE")
    (folder / "luts/broken.cube").write_text("LUT_3D_SIZE 3\n0 0 0\n")
    ccbuild.extract_checkers(folder / "photos", folder / "work", assume_neutral=True)
    return folder


def choice(plain, edit):
    return {"edits": [edit]} | ({"luts": plain / "luts"} if edit == "lut" else {})


def build(plain, root, **options):
    summary = ccbuild.make_composites(
        plain / "work", root, masks=plain / "masks", **{"references": 4} | options
    )
    return summary, lines(root / "HChecker/pairs.jsonl")


def rendered(picture, **settings):
    return ccbuild.relight(picture, ccbuild.Light.standard(), Rendering(**PLAIN | settings), method=RENDERING)


@pytest.mark.parametrize(
    "edit", ["light", "camera", "transfer", "lut", dim], ids=lambda edit: getattr(edit, "__name__", edit)
)
def test_each_edit_builds_a_sound_dataset_serves_batches_and_fills_the_strip(plain, edit, tmp_path):
    _, pairs = build(plain, tmp_path, **choice(plain, edit))
    assert {pair["edit"] for pair in pairs} == {getattr(edit, "__name__", edit)}
    assert all(pair["parameters"] and pair["delta_e"] >= 3 for pair in pairs)
    assert not set.intersection(
        *({p["reference"] for p in pairs if p["split"] == s} for s in ("train", "test"))
    )
    assert ccbuild.check(tmp_path).faults == []
    for pair in pairs[::10]:  # what is recorded is what was written
        real, composite, mask = (
            pixels(tmp_path / "HChecker" / pair[name]) for name in ("real", "composite", "mask")
        )
        found = Original(np.uint8(real[mask > 0][None])).difference(np.uint8(composite[mask > 0][None]))
        assert found.delta_e == pytest.approx(pair["delta_e"], rel=0.15, abs=1)

    dataset = ccbuild.RelightingDataset(plain / "work", masks=plain / "masks", size=48, **choice(plain, edit))
    batch = default_collate([dataset[index] for index in range(6)])
    composite, mask, real = dataset.relight(batch)
    assert torch.equal(composite * (1 - mask), real * (1 - mask))
    assert ((composite - real).abs().sum((1, 2, 3)) / mask.sum((1, 2, 3)) > 0.02).all()
    assert {tensor.device.type for tensor in dataset.relight(batch, "meta")} == {"meta"}

    work, picture = read_work(plain / "work"), ccbuild.read_photo(plain / "photos/p0.jpg")
    masks = match_masks(plain / "masks", {p.name: p.name for p in work.photos}, plain / "photos")
    mask = ccbuild.read_mask(plain / "masks/p0_0.png")
    strip = light_strip(
        work, work.photos[0], picture, mask, choice=EditChoice(**choice(plain, edit)), masks=masks.by_owner
    )
    assert len({entry["picture"] for entry in strip}) == len(strip) > 1


def test_chartless_photos_get_balanced_camera_changes_unless_lights_are_given(plain, tmp_path):
    _, pairs = build(plain, tmp_path / "default")
    assert {pair["edit"] for pair in pairs} == {"camera"}
    assert [
        np.mean([pair[name] > 0 for pair in pairs]) for name in ("brightness", "warmth")
    ] == pytest.approx([0.5, 0.5], abs=0.03)
    assert {pair["edit"] for pair in build(plain, tmp_path / "lit", lights="spectral")[1]} == {"light"}
    _, pairs = build(plain, tmp_path / "both", lights="spectral", edits="camera")
    assert all(pair["reference_checksum"] and "flare" in pair["parameters"] for pair in pairs)


def test_edits_mix_by_weight_on_workers_as_in_one_process(plain, tmp_path):
    edits = ["Camera:2", lambda image, mask, rng: image * rng.uniform(0.5, 0.7), (dim, 1)]
    _, pairs = build(plain, tmp_path / "one", edits=edits, workers=1)
    assert Counter(p["edit"] for p in pairs) == {
        "camera": len(pairs) / 2,
        "lambda": len(pairs) / 4,
        "dim": len(pairs) / 4,
    }
    assert build(plain, tmp_path / "two", edits=edits, workers=2)[1] == pairs


def test_a_rerun_notices_a_constant_that_the_users_function_reads(plain, tmp_path):
    gains = [0.5]
    for gains[0] in (0.5, 0.8):
        _, pairs = build(plain, tmp_path, edits=lambda image, mask, rng: image * gains[0], references=1)
        assert pairs[0]["brightness"] == pytest.approx(2.2 * np.log2(gains[0]), abs=0.2)


def test_a_lut_is_counted_if_broken_and_used_once_if_copied(plain, tmp_path):
    summary, pairs = build(plain, tmp_path, references=10, **choice(plain, "lut"))
    assert [drop.name for drop in summary.inputs["references"].dropped if drop.reason == "unreadable"] == [
        "broken.cube"
    ]
    assert len({pair["reference"] for pair in pairs}) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edits": "blur"}, "no edit 'blur'"),
        ({"edits": "camera:0"}, "above 0"),
        ({"edits": "lut"}, "--luts"),
        ({"edits": "transfer", "lights": "spectral"}, "--lights serves"),
        ({"edits": lambda image, mask, rng: image[0]}, "must return floats"),
    ],
)
def test_a_wrong_choice_is_explained(plain, options, message, tmp_path):
    with pytest.raises(ccbuild.InputError, match=message):
        build(plain, tmp_path, **options)


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# by me\n\n" + text.lower().replace(" 0", "\t0"),
    ],
)
def test_a_cube_file_is_read_with_red_changing_fastest(save, tmp_path):
    (tmp_path / "a.cube").write_bytes(save(cube_text((1, 0.5, 0.25))).encode())
    assert np.abs(read_cube(tmp_path / "a.cube") - tables.grid(NODES) * (1, 0.5, 0.25)).max() < 1e-3


@given(seeds)
def test_both_look_ups_follow_the_map_within_a_level(seed):
    random = np.random.default_rng(seed)
    matrix, picture = random.dirichlet([1, 1, 1], 3), random.integers(256, size=(6, 50, 3), dtype=np.uint8)
    mask, table = np.uint8(random.random((6, 50)) < 0.7), (tables.grid(17) @ matrix.T) ** 2
    expected = np.where(mask[..., None], 255 * (picture / 255 @ matrix.T) ** 2, picture)
    tensors = (
        torch.tensor(table, dtype=torch.float32).reshape(1, 17, 17, 17, 3),
        torch.tensor(picture).permute(2, 0, 1)[None],
    )
    assert (
        np.abs(
            tables.look_up_tensors(*tensors, torch.tensor(mask)[None, None])[0].permute(1, 2, 0).numpy()
            - expected
        ).max()
        < 1
    )
    tables.look_up(picture, mask, tables.packed(table), 17)
    assert np.abs(picture - expected).max() < 1


@pytest.mark.parametrize("method", transfer.TRANSFERS.values())
@given(seed=seeds)
def test_a_transfer_gives_the_references_mean_and_leaves_its_own_colours_alone(method, seed):
    random = np.random.default_rng(seed)
    original, reference = (
        np.float32(random.normal(random.uniform(0.3, 0.7, 3), 0.05, (800, 3))) for _ in range(2)
    )
    assert method(original, original, reference).mean(0) == pytest.approx(reference.mean(0), abs=0.02)
    assert np.abs(method(original, original, original) - original).mean() < 0.01


def test_a_transfer_that_repaints_is_dropped(plain, tmp_path):
    summary, pairs = build(plain, tmp_path, edits="transfer")
    assert summary.inputs["references"].reasons["repainted"] > 0
    assert max(pair["hue_shift"] for pair in pairs) <= 8


def test_a_plain_rendering_changes_nothing():
    assert np.abs(rendered(COLOURS).astype(int) - COLOURS).max() <= 2


@pytest.mark.parametrize(
    ("setting", "figure"),
    [("exposure", "brightness"), *((name, name) for name in ("warmth", "contrast", "saturation"))],
)
@pytest.mark.parametrize("amount", [-0.5, 0.5])
def test_each_setting_moves_its_own_figure(setting, figure, amount):
    moved = getattr(Original(COLOURS).difference(rendered(COLOURS, **{setting: amount})), figure)
    assert 0.35 < moved / amount < 1.25


@given(seeds)
def test_a_drawn_rendering_keeps_greys_in_order_and_agrees_on_torch(seed):
    target = rendering_of(draw_settings(np.random.default_rng(seed), 1)[0])
    greys = np.repeat(np.linspace(0, 1, 64, dtype=np.float32), 3).reshape(1, -1, 3)
    relit = ccbuild.relight(greys, ccbuild.Light.standard(), target, method=RENDERING)
    assert np.diff(relit[0] @ (0.2126, 0.7152, 0.0722)).min() > -0.005
    tensor = torch.tensor(greys).permute(2, 0, 1)[None].requires_grad_()
    on_torch = ccbuild.relight_batch(tensor, ccbuild.Light.standard(), target, method=RENDERING)
    assert np.abs(on_torch[0].permute(1, 2, 0).detach().numpy() - relit).max() < 1e-3


@given(seeds)
def test_the_difference_is_the_mean_distance_in_cielab(seed):
    before, after = np.random.default_rng(seed).integers(256, size=(2, 1, 200, 3), dtype=np.uint8)
    moves = np.subtract(*(linear_to_lab(srgb_to_linear(each / 255)) for each in (before, after)))
    assert Original(before).difference(after).delta_e == pytest.approx(
        np.linalg.norm(moves, axis=-1).mean(), abs=0.02
    )


def test_the_report_shows_what_another_dataset_covers_and_this_one_does_not(plain, tmp_path):
    build(plain, tmp_path / "wide")
    build(plain, tmp_path / "dark", edits=dim, compare=tmp_path / "wide")
    page = (tmp_path / "dark/HChecker/report.html").read_text()
    row = next(line for line in page.splitlines() if line.startswith("<tr><td>Brightness"))
    assert (
        int(row.rpartition("%")[0].rpartition(">")[2]) > 50
    )  # of the other's changes are brighter than any here
    assert all(title in page for title in ("Strength", "Warmth", "Contrast", "Saturation"))


def test_refining_takes_a_loose_rim_off_the_written_mask(plain, tmp_path):
    exact = pixels(plain / "masks/p0_0.png")
    loose = np.uint8(
        np.max([np.roll(exact, (y, x), (0, 1)) for y in range(-3, 4) for x in range(-3, 4)], axis=0)
    )
    Image.fromarray(loose).save(tmp_path / "p0.png")
    ccbuild.make_composites(plain / "work", tmp_path / "out", masks=tmp_path / "p0.png", refine_masks=True)
    assert (pixels(tmp_path / "out/HChecker/masks/p0_1.png") != exact).sum() < 0.5 * (loose != exact).sum()
