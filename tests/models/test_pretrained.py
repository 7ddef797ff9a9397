import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

import ccbuild
from ccbuild.errors import InputError
from ccbuild.models.colour_map import TERMS, recolour_foreground
from ccbuild.models.harmonizer import Architecture
from ccbuild.models.points import BAND, FOREGROUND, RIM
from ccbuild.models.pretrained.backbone import FILE, Backbone, Layer
from ccbuild.models.pretrained.views import THUMBNAIL, view, view_of_other_region
from ccbuild.options.training import BACKBONE
from tests.models.interrupting import killed_at_step_four

BRIEF = {"model": "pretrained", "steps": 5, "batch_size": 2, "size": 32, "hold_out": 0, "workers": 1}


@pytest.fixture
def backbone(tmp_path):
    """A folder of random weights under timm's names."""
    weights = {}
    for layer in (each for each in Backbone().modules() if isinstance(each, Layer)):
        weights[f"{layer.names[0]}.weight"] = layer.weight.data
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{layer.names[1]}.{part}"] = torch.rand(layer.out_channels) + 0.5
    (tmp_path / "backbone").mkdir()
    save_file(weights, tmp_path / "backbone" / FILE)
    return tmp_path / "backbone"


def test_a_folded_layer_equals_convolution_and_normalisation(backbone):
    network, weights, x = Backbone(), load_file(backbone / FILE), torch.rand(1, 3, 16, 16)
    network.load(backbone / FILE)
    figures = (weights[f"bn1.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
    expected = F.batch_norm(F.conv2d(x, weights["conv_stem.weight"], None, 2, 1), *figures)
    torch.testing.assert_close(network.early[0](x), expected)


def test_it_resumes_exactly_and_then_loads_without_its_backbone(backbone, write, tmp_path, monkeypatch):
    monkeypatch.setattr("ccbuild.training.loop.LOOKS", 1)
    dataset = write(tmp_path / "set", scenes=3, composites=1)
    ccbuild.validate(dataset, tmp_path / "whole", backbone=backbone, **BRIEF)
    with killed_at_step_four(monkeypatch):
        ccbuild.validate(dataset, tmp_path / "broken", backbone=backbone, **BRIEF)
    ccbuild.validate(dataset, tmp_path / "broken", backbone=backbone, **BRIEF)
    shutil.rmtree(backbone)

    picture, mask = np.random.default_rng(0).random((40, 70, 3), np.float32), np.tri(40, 70, dtype=np.float32)
    whole, broken = (ccbuild.load_model(tmp_path / name, "cpu") for name in ("whole", "broken"))
    result = whole.harmonize(picture, mask)
    assert np.array_equal((result != picture).any(2), mask > 0)
    np.testing.assert_allclose(broken.harmonize(picture, mask), result, atol=2e-3)  # the threads may differ
    batch = whole(torch.from_numpy(picture).permute(2, 0, 1)[None], torch.from_numpy(mask)[None, None])
    np.testing.assert_allclose(batch[0].detach().permute(1, 2, 0), result, atol=2e-3)


def test_wrong_backbones_are_explained(backbone, tiny, tmp_path):
    with pytest.raises(InputError, match="Add --model pretrained"):
        ccbuild.validate(tiny, tmp_path / "run", backbone=backbone)
    with pytest.raises(InputError, match="no such file"):
        ccbuild.validate(tiny, tmp_path / "run", backbone=tiny, **BRIEF)
    save_file({"other": torch.ones(1)}, backbone / FILE)
    with pytest.raises(InputError, match="does not hold timm's"):
        ccbuild.validate(tiny, tmp_path / "run", backbone=backbone, **BRIEF)


def test_the_published_backbone_learns(toy, tmp_path):
    hub = pytest.importorskip("huggingface_hub", reason="needs the extra: pip install '.[pretrained]'")
    if not isinstance(cached := hub.try_to_load_from_cache(BACKBONE, FILE), str):
        pytest.skip(f"needs the model: hf download {BACKBONE} {FILE}")
    options = BRIEF | {"steps": 40, "batch_size": 8}
    scores = ccbuild.validate(toy, tmp_path, backbone=cached, **options).scores
    assert scores["seam_hidden"]["fmse"] < 0.7 * scores["composite"]["fmse"]


@pytest.mark.parametrize("fill", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (300, 2)])
def test_untrained_it_is_the_identity_for_any_mask(shape, fill):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    model = Architecture("pretrained").build().eval()
    assert np.array_equal(model.harmonize(picture, np.full(shape, fill)), picture)


def test_the_thumbnail_shows_neither_seam_nor_rim_nor_mixed_pixels():
    pair = np.full((256, 256, 7), (40,) * 6 + (0,), np.uint8)
    pair[100 - BAND : 171 + BAND, 30 - BAND : 91 + BAND, :6] = 120
    pair[100:171, 30:91] = (160,) * 6 + (255,)
    pair[100 + RIM : 171 - RIM, 30 + RIM : 91 - RIM, :6] = 200
    thumbnail = view(pair[None])[0, -(THUMBNAIL**2) :]
    np.testing.assert_allclose(thumbnail[:, 0], np.where(thumbnail[:, 6], 200, 40), atol=2)
    other = view_of_other_region(pair)
    assert other[:FOREGROUND, 6].all()
    assert not np.array_equal(other[-(THUMBNAIL**2) :, 6], thumbnail[:, 6])


def test_gains_stretch_over_the_whole_picture():
    picture, mask = np.full((300, 400, 3), 100, np.uint8), np.tri(300, 400, -20)
    gains = np.random.default_rng(0).uniform(0.5, 2, (3, 4, 4)).astype(np.float32)
    stretched = F.interpolate(torch.from_numpy(gains)[None], (300, 400), mode="bilinear")[0].permute(1, 2, 0)
    result = recolour_foreground(picture, mask, torch.zeros(3, TERMS), gains)
    np.testing.assert_allclose(result, np.where(mask[..., None], 100 * stretched.numpy(), 100), atol=0.51)


@pytest.mark.parametrize(("gain", "expected"), [(1.02, 100), (1.6, 160)])
def test_a_slight_correction_is_left_out_and_a_large_one_is_made(gain, expected):
    model = Architecture("pretrained").build().eval()
    for member in model.network.members:
        member.colours.output.bias.data[:: TERMS + 1] = np.log(gain) / 0.3
    assert model.harmonize(np.full((64, 64, 3), 100, np.uint8), np.tri(64))[-1, 0, 0] == expected
