"""IIH against the figures that the authors' own networks give."""

import numpy as np
import pytest
import torch
from torch import nn

from ccbuild.models.architecture import Architecture
from ccbuild.models.iih.layers import LayerNorm
from ccbuild.models.iih.losses import losses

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
        elif isinstance(layer, LayerNorm):
            layer.gamma.fill_(1)


@pytest.mark.parametrize("variant", PUBLISHED)
@torch.no_grad()
def test_counts_outputs_and_losses_equal_the_authors(variant, waves):
    parameters, tensors, values = PUBLISHED[variant]
    network = Architecture(variant).build().network
    assert sum(tensor.numel() for tensor in network.parameters()) == parameters
    assert len(network.state_dict()) == tensors

    fill_with_reference_weights(network)
    composite, real, mask = (torch.from_numpy(np.atleast_3d(a)).float().permute(2, 0, 1)[None] for a in waves)
    output = network(composite, mask)
    maps = output.reflectance, output.illumination
    found = [*(m.mean() for m in maps), *(m[0, 0, 100, 80] for m in maps), *losses(output, real).values()]
    np.testing.assert_allclose(found, values, atol=3e-5)
