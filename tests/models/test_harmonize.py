import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from safetensors.torch import save_file

import ccbuild
from ccbuild.errors import InputError
from ccbuild.models.colour_map import TERMS, recolour, recolour_foreground
from ccbuild.models.harmonizer import Architecture
from ccbuild_cli.main import main
from tests.files import picture_times


def darkened(dtype=np.uint8):
    """Return a 701 x 467 composite, its mask and its real image."""
    real = np.broadcast_to(np.array([0.5, 0.6, 0.4]) * np.iinfo(dtype).max, (467, 701, 3))
    mask = np.zeros((467, 701), np.uint8)
    mask[100:330, 200:550] = 255
    return np.where(mask[..., None], 0.7 * real, real).astype(dtype), mask, real


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_picture_keeps_its_size_depth_and_background(dtype, run, tmp_path):
    composite, mask, real = darkened(dtype)
    paths = [str(tmp_path / name) for name in ("in.png", "mask.png", "out.png")]
    cv2.imwrite(paths[0], composite)
    cv2.imwrite(paths[1], mask)
    assert CliRunner().invoke(main, ["harmonize", str(run), *paths[:2], "-o", paths[2]]).exit_code == 0
    result = cv2.imread(paths[2], cv2.IMREAD_UNCHANGED)
    assert result.dtype == dtype
    assert np.array_equal(result[mask == 0], composite[mask == 0])
    assert abs(result - real).mean() < 0.6 * abs(composite - real).mean()
    with pytest.raises(InputError, match="never written to"):
        ccbuild.harmonize(run, *paths[:2], paths[0])


def test_a_datasets_composites_harmonize_to_the_runs_own_score(validation, run, toy, tmp_path):
    pictures = shutil.copytree(toy / "Toy/composite_images", tmp_path / "in")
    shutil.copy(pictures / "p_0_1_1.jpg", pictures / "stray.jpg")
    summary = ccbuild.harmonize(run, pictures, toy / "Toy/masks", tmp_path / "out")
    assert [(drop.name, drop.reason) for drop in summary.inputs["pictures"].dropped] == [
        ("stray.jpg", "no-mask")
    ]
    fmse = ccbuild.score(toy, tmp_path / "out", workers=1).scores["fmse"]
    assert fmse == pytest.approx(validation.scores["model"]["fmse"], rel=0.25)


@pytest.mark.parametrize("fill", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (300, 2)])
def test_an_untrained_quick_model_is_the_identity_for_any_mask(shape, fill):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert np.array_equal(Architecture().build().harmonize(picture, np.full(shape, fill)), picture)


@pytest.mark.parametrize("kind", ["quick", "iih"])
def test_floats_and_every_type_of_mask_give_the_same_result(kind, run):
    model = ccbuild.load_model(run) if kind == "quick" else Architecture("iih", 32, 2).build()
    composite, mask = (picture[::8, ::8] for picture in darkened()[:2])
    expected = model.harmonize(composite, mask)
    assert (expected != composite).any()
    for other in (
        mask > 0,
        mask / 255,
        mask // 127,
        mask[..., None],
        mask * np.uint16(257),
        Image.fromarray(mask),
    ):
        assert np.array_equal(model.harmonize(composite, other), expected)
    for dtype in (np.float32, np.float64):
        result = model.harmonize((composite / 255).astype(dtype), mask)
        assert result.dtype == dtype
        np.testing.assert_allclose(255 * result, expected, atol=1.01)
    np.testing.assert_allclose(
        model.harmonize(composite, mask / 510), expected / 2 + composite / 2, atol=0.51
    )
    with pytest.raises(InputError, match="must be on 0-1"):
        model.harmonize(1.0 * composite, mask)
    with pytest.raises(InputError, match="picture's shape"):
        model.harmonize(composite, mask.T)


def test_a_map_changes_pixels_as_it_changes_training_points():
    picture = np.random.default_rng(0).random((200, 150, 3), np.float32)
    colour_map, mask = 0.3 * torch.randn(3, TERMS), np.tri(200, 150, -50)
    expected = recolour(torch.from_numpy(picture).mT, colour_map).mT.clamp(0, 1).numpy()
    result = recolour_foreground(picture, mask, colour_map)
    np.testing.assert_allclose(result, np.where(mask[..., None], expected, picture), atol=1e-5)


def test_missing_or_foreign_weights_give_an_error_and_no_output(run, toy, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    record = json.loads((copy / "run.json").read_text())

    def fails(message):
        with pytest.raises(InputError, match=message):
            ccbuild.harmonize(copy, toy / "Toy/composite_images", toy / "Toy/masks", tmp_path / "out")
        assert not (tmp_path / "out").exists()

    shutil.copy(copy / "hidden-background/weights.safetensors", copy)
    fails(r"weights\.safetensors: is not the quick")
    foreign = {name: t.contiguous() for name, t in Architecture("iih", width=2).build().state_dict().items()}
    save_file(foreign, copy / "weights.safetensors", {"key": record["key"]})
    fails(r"weights\.safetensors: is not the quick")
    (copy / "weights.safetensors").unlink()
    fails(r"weights\.safetensors: is missing")
    (copy / "run.json").write_text(json.dumps(record | {"format": 99}))
    fails("has format 99")


def test_a_folder_gives_the_same_bytes_on_any_workers_and_is_not_redone(run, toy, tmp_path):
    inputs = run, toy / "Toy/composite_images", toy / "Toy/masks"
    for workers in (1, 2):
        ccbuild.harmonize(*inputs, tmp_path / str(workers), workers=workers)
    before = picture_times(tmp_path / "2")
    ccbuild.harmonize(*inputs, tmp_path / "2")
    assert picture_times(tmp_path / "2") == before
    assert all(
        (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes() for name in before
    )


@pytest.mark.parametrize("masks", ["{}_mask.png", "{}.png", "masks/{}.png"])
def test_masks_among_the_pictures_are_no_pictures_and_a_skipped_one_keeps_its_result(masks, run, tmp_path):
    (composite, mask, _), folder, out = darkened(), tmp_path / "in", tmp_path / "out"
    (folder / "masks").mkdir(parents=True)
    for stem in "abc":
        cv2.imwrite(folder / f"{stem}.jpg", composite)
        cv2.imwrite(folder / masks.format(stem), mask)
    arguments = run, folder, (folder / masks).parent, out
    assert not ccbuild.harmonize(*arguments).inputs["pictures"].dropped
    assert set(picture_times(out)) == {"a.png", "b.png", "c.png"}

    cv2.imwrite(folder / masks.format("b"), 0 * mask)
    for name in ("c.jpg", masks.format("c")):
        (folder / name).unlink()
    assert "b.png is an earlier run's result" in ccbuild.harmonize(*arguments).notes[0]
    assert set(picture_times(out)) == {"a.png", "b.png", "c.png"}
    with pytest.raises(InputError, match="never written to"):
        ccbuild.harmonize(run, out / "a.png", folder / masks.format("a"), out)


def write_job(folder, gain=1.0, name="x"):
    composite, mask, _ = darkened()
    for part, picture in {"pictures": (gain * composite).astype(np.uint8), "masks": mask}.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / part / f"{name}.png", picture)
    return folder / "pictures", folder / "masks"


def test_jobs_share_a_folder_but_never_replace_each_others_results(run, tmp_path):
    out, first = tmp_path / "out", write_job(tmp_path / "a")
    ccbuild.harmonize(run, *first, out)
    result = (out / "x.png").read_bytes()
    ccbuild.harmonize(run, *write_job(tmp_path / "b", 0.8, "y"), out)
    ccbuild.harmonize(run, *write_job(tmp_path / "moved"), out)

    other_masks = write_job(tmp_path / "c")[1]
    cv2.imwrite(other_masks / "x.png", 255 - darkened()[1])
    others = {
        "picture": (run, *write_job(tmp_path / "moved", 0.5)),
        "mask": (run, first[0], other_masks),
        "model": (run / "hidden-background", *first),
    }
    for part, arguments in others.items():
        with pytest.raises(InputError, match=f"another {part}.*--overwrite"):
            ccbuild.harmonize(*arguments, out)
    assert (out / "x.png").read_bytes() == result
    ccbuild.harmonize(*others["picture"], out, overwrite=True)
    assert (out / "x.png").read_bytes() != result
    assert (out / "y.png").exists()


def test_a_file_is_replaced_only_by_itself_or_on_request(run, tmp_path):
    inputs, out = [folder / "x.png" for folder in write_job(tmp_path)], tmp_path / "mine.png"
    out.write_bytes(b"mine")
    with pytest.raises(InputError, match="--overwrite"):
        ccbuild.harmonize(run, *inputs, out)
    assert out.read_bytes() == b"mine"
    ccbuild.harmonize(run, *inputs, out, overwrite=True)
    ccbuild.harmonize(run, *inputs, out)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_alpha_is_kept(dtype, run, tmp_path):
    composite, mask, _ = darkened(dtype)
    alpha = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=mask.shape, dtype=dtype)
    cv2.imwrite(tmp_path / "in.png", np.dstack([composite, alpha]))
    cv2.imwrite(tmp_path / "mask.png", mask)
    inputs = run, tmp_path / "in.png", tmp_path / "mask.png"
    ccbuild.harmonize(*inputs, tmp_path / "out")
    assert np.array_equal(cv2.imread(tmp_path / "out/in.png", cv2.IMREAD_UNCHANGED)[..., 3], alpha)
    assert "alpha" in ccbuild.harmonize(*inputs, tmp_path / "out.jpg").notes[0]
