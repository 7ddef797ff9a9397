"""IIH against the figures that the authors' own networks give."""

import numpy as np
import pytest
import torch
from torch import nn

from ccbuild.errors import InputError
from ccbuild.images.pixels import resize, to_uint8
from ccbuild.models.harmonizer import Architecture, unpack
from ccbuild.models.iih import demonstrations
from ccbuild.models.iih.harmonizer import LOSS_WEIGHTS, losses
from ccbuild.models.iih.layers import LayerNorm
from tests.benchmarks.literal_iih import LiteralIIH

# Parameters and tensors; mean R, mean I, R and I at [0, 100, 80]; L_rec, L_RH, L_IS, L_IH, L_IF.
PUBLISHED = {
    "iih-base": (12_854_150, 96, [0.44729, 0.44729, 0.00626, 0.00626, 0.38905, 0.10441, 0.10794, 0.19758]),
    "iih-lighting": (27_770_446, 144, [0.44729, 0.45205, 0.00626, 0.54047, 0.3875, 0.10441, 0.09013, 0.1448]),
    "iih-guiding": (
        25_946_790,
        170,
        [0.57569, 0.57569, 0.98259, 0.98259, 0.34354, 0.09414, 0.10016, 0.16290, 0.49062],
    ),
    "iih": (
        40_863_086,
        218,
        [0.57569, 0.52435, 0.98259, 0.47795, 0.34476, 0.09414, 0.06096, 0.17204, 0.49062],
    ),
}


def fill_with_reference_weights(network):
    period = 0.07 * (torch.arange(1009) ** 2 % 1009 / 1009 - 0.5)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            for tensor in (layer.weight, layer.bias):
                tensor.copy_(period.repeat(tensor.numel() // 1009 + 1)[: tensor.numel()].view(tensor.shape))
        elif isinstance(layer, LayerNorm | nn.GroupNorm):
            scale, shift = layer.parameters()
            scale.fill_(1)
            shift.zero_()


@pytest.mark.parametrize("variant", PUBLISHED)
@torch.no_grad()
def test_counts_outputs_and_losses_equal_the_authors(variant, waves):
    parameters, tensors, values = PUBLISHED[variant]
    with torch.device("meta"):  # drawing 40 million weights only to replace them is slow
        network = Architecture(variant).build().network
    network.to_empty(device="cpu")
    assert sum(tensor.numel() for tensor in network.parameters()) == parameters
    assert len(network.state_dict()) == tensors

    fill_with_reference_weights(network)
    composite, real, mask = (torch.from_numpy(np.atleast_3d(a)).float().permute(2, 0, 1)[None] for a in waves)
    output = network(composite, mask)
    maps = output.reflectance, output.illumination
    found = [*(m.mean() for m in maps), *(m[0, 0, 100, 80] for m in maps), *losses(output, real).values()]
    np.testing.assert_allclose(found, values, atol=3e-5)


def test_the_fast_forms_give_the_literal_loss_and_gradients():
    network = Architecture("iih", width=4).build().network.double()
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():  # larger than at the start, so that no path is negligible
        parameter.data += 0.2 * torch.randn(parameter.shape, generator=generator)
    composite, real, noise = torch.rand(3, 2, 3, 32, 40, generator=generator, dtype=torch.float64)
    mask = noise[:, :1].round()
    literal = LiteralIIH(network.state_dict())

    expected = literal.loss(composite, mask, real)
    found = sum(LOSS_WEIGHTS["code"][name] * v for name, v in losses(network(composite, mask), real).items())
    (expected + found).backward()
    torch.testing.assert_close(found, expected, rtol=1e-10, atol=0)
    for name, parameter in network.named_parameters():
        torch.testing.assert_close(parameter.grad, literal.weights[name].grad, rtol=1e-6, atol=1e-8)


@pytest.fixture(scope="module")
def small_waves(waves):
    return [to_uint8(resize(picture, (32, 32))) for picture in waves]


@pytest.mark.parametrize("variant", PUBLISHED)
def test_each_variant_overfits_a_few_pairs(variant, small_waves):
    composite, real, mask = (picture[:16, :16] for picture in small_waves)
    brighter = np.where(mask[..., None] > 127, 255 - (255 - real) // 2, real)
    examples = torch.from_numpy(np.stack([np.dstack([c, real, mask]) for c in (composite, brighter)]))
    composites, reals, masks = unpack(examples)
    model = Architecture(variant, width=4).build()
    optimiser = model.optimiser()
    optimiser.param_groups[0]["lr"] = 5e-3
    for _ in range(40):
        found = losses(model.network(composites, masks), reals)
        sum(model.loss_weights[name] * loss for name, loss in found.items()).backward()
        optimiser.step()
        optimiser.zero_grad()
    unharmonized = ((255 * (composites - reals)).square() * masks).mean() / masks.mean()
    assert model.errors(examples).mean() < 0.5 * unharmonized


def test_the_papers_weights_and_schedule():
    model = Architecture("iih", width=2, loss_weights="paper").build()
    assert list(model.loss_weights.values()) == [100, 10, 1, 10, 100]
    rates = [1e-4 * model.schedule((epoch - 0.5) / 100) for epoch in (1, 50, 51, 100)]
    assert rates == pytest.approx([1e-4, 1e-4, 1e-4 * 50 / 51, 1.96e-6], rel=1e-3)


@pytest.mark.parametrize("shape", [(32, 32), (47, 71)])
def test_only_the_foreground_changes_at_any_size(shape):
    composite = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    mask = np.zeros(shape, np.uint8)
    mask[5:20, 8:25] = 255
    model = Architecture("iih", 32, 2).build()
    usual = model.harmonize(composite, mask)
    inverted = demonstrations.harmonize_background(model, composite, mask)
    for result, region in ((usual, mask > 0), (inverted, mask == 0)):
        changed = (result != composite).any(2)
        assert changed[region].mean() > 0.9
        assert not changed[~region].any()


def test_the_demonstrations_agree_with_the_model(small_waves):
    composite, real, soft = small_waves
    mask = soft > 127
    model = Architecture("iih", 32, 4).build()
    reflectance, illumination = demonstrations.decompose(model, composite, mask)
    product = reflectance.astype(float) * illumination / 255
    np.testing.assert_allclose(product[mask > 0], model.harmonize(composite, mask)[mask > 0], atol=1.5)

    here, far = demonstrations.walk_light(model, real, np.ones(8), [0, 30])
    assert np.array_equal(here, demonstrations.carry_light(model, real, real))
    assert not np.array_equal(here, far)
    with pytest.raises(InputError, match="learns no light"):
        demonstrations.light_code(Architecture("iih-base", 32, 2).build(), real)
