"""IIH's five losses, as the authors' code computes them. None of them looks at the mask."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ccbuild.models.iih.network import Intrinsics
from ccbuild.models.scoring.metrics import RADIUS, WINDOW

_CODE = {"reconstruction": 100, "reflectance": 10, "smoothness": 10, "illumination": 1, "inharmony": 100}
# The paper's text has two of the code's weights the other way round.
LOSS_WEIGHTS = {"code": _CODE, "paper": _CODE | {"smoothness": 1, "illumination": 10}}
GREY = (0.2989, 0.5870, 0.1140)
STABILISER = 0.03**2


def losses(output: Intrinsics, real: Tensor) -> dict[str, Tensor]:
    """Return the unweighted losses: the paper's L_rec, L_RH, L_IS, L_IH and, with guiding, L_IF."""
    found = {
        "reconstruction": F.l1_loss(output.picture, real),
        "reflectance": 2 * F.l1_loss(_edges(output.reflectance), _edges(real)),
        "smoothness": _curvature(output.illumination),
        "illumination": F.mse_loss(output.illumination, real),
    }
    if output.guide is not None:
        grey = (real[:, :, ::8, ::8] * real.new_tensor(GREY)[:, None, None]).sum(1, keepdim=True)
        found["inharmony"] = (1 - _structural_likeness(output.guide, grey)) / 2
    return found


def _edges(picture: Tensor) -> Tensor:
    """Return the absolute steps of the channel sum along both axes, from zeros outside the picture."""
    padded = F.pad(picture.sum(1), (1, 0, 1, 0))
    return (padded[:, 1:, 1:] - torch.stack([padded[:, 1:, :-1], padded[:, :-1, 1:]])).abs()


def _curvature(picture: Tensor) -> Tensor:
    across, down = picture.diff(dim=3), picture.diff(dim=2)
    return across.diff(dim=3).abs().mean() + down.diff(dim=2).abs().mean() + 2 * down.diff(dim=3).abs().mean()


def _structural_likeness(a: Tensor, b: Tensor) -> Tensor:
    """Return the mean SSIM, without its luminance factor, of two (B, 1, H, W) maps."""
    window = a.new_tensor(WINDOW @ WINDOW.T)[None, None]
    local = F.conv2d(torch.cat([a, b, a * b, a * a + b * b]), window, padding=RADIUS)
    mean_a, mean_b, product, squares = local.chunk(4)
    covariance, variance = product - mean_a * mean_b, squares - mean_a**2 - mean_b**2
    return ((2 * covariance + STABILISER) / (variance + STABILISER)).mean()
