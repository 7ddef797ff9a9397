"""How IIH is trained and applied."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ccbuild.jobs.devices import mixed_precision
from ccbuild.models.harmonizer import Architecture, Harmonizer, TrainingConfig, mirrored_at_random, unpack
from ccbuild.models.iih.network import IntrinsicNetwork, Intrinsics

_CODE = {"reconstruction": 100, "reflectance": 10, "smoothness": 10, "illumination": 1, "inharmony": 100}
# The paper's text has two of the code's weights the other way round.
LOSS_WEIGHTS = {"code": _CODE, "paper": _CODE | {"smoothness": 1, "illumination": 10}}
GREY = (0.2989, 0.5870, 0.1140)
RADIUS = 5
WINDOW = cv2.getGaussianKernel(2 * RADIUS + 1, 1.5, cv2.CV_64F)  # SSIM's
STABILISER = 0.03**2

EPOCHS = 100
PAPER_WIDTH = 64
PAPER_RATE = 1e-4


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
        found["inharmony"] = (1 - _structural_similarity(output.guide, grey)) / 2
    return found


def _edges(picture: Tensor) -> Tensor:
    """Return the absolute steps of the channel sum along both axes, from zeros outside the picture."""
    padded = F.pad(picture.sum(1), (1, 0, 1, 0))
    return (padded[:, 1:, 1:] - torch.stack([padded[:, 1:, :-1], padded[:, :-1, 1:]])).abs()


def _curvature(picture: Tensor) -> Tensor:
    across, down = picture.diff(dim=3), picture.diff(dim=2)
    return across.diff(dim=3).abs().mean() + down.diff(dim=2).abs().mean() + 2 * down.diff(dim=3).abs().mean()


def _structural_similarity(a: Tensor, b: Tensor) -> Tensor:
    """Return the mean SSIM, without its luminance factor, of two (B, 1, H, W) maps."""
    window = a.new_tensor(WINDOW @ WINDOW.T)[None, None]
    local = F.conv2d(torch.cat([a, b, a * b, a * a + b * b]), window, padding=RADIUS)
    mean_a, mean_b, product, squares = local.chunk(4)
    covariance, variance = product - mean_a * mean_b, squares - mean_a**2 - mean_b**2
    return ((2 * covariance + STABILISER) / (variance + STABILISER)).mean()


class IntrinsicHarmonizer(Harmonizer):
    takes_options = ("width", "loss_weights")

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.width, self.loss_weights = (
            architecture.channels,
            LOSS_WEIGHTS[architecture.loss_weights or "code"],
        )
        lighting, guiding = (architecture.model in ("iih", f"iih-{part}") for part in ("lighting", "guiding"))
        self.network = IntrinsicNetwork(self.width, lighting=lighting, guiding=guiding)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        return self.split(composite, mask).picture

    def training_config(self, pairs: int) -> TrainingConfig:
        # Adam's best rate is inversely proportional to a network's width.
        rate = PAPER_RATE * PAPER_WIDTH / self.width
        return TrainingConfig(steps=EPOCHS * pairs, batch_size=1, learning_rate=rate, watched=64)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), betas=(0.5, 0.999), fused=True)

    def schedule(self, progress: float) -> float:
        epoch = int(progress * EPOCHS) + 1
        return 1 - max(0, epoch - EPOCHS // 2) / (EPOCHS // 2 + 1)

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        composite, real, mask = unpack(mirrored_at_random(examples, random))
        found = losses(self.split(composite, mask), real)
        return torch.stack([self.loss_weights[name] * loss for name, loss in found.items()]).sum()

    def split(self, composite: Tensor, mask: Tensor, codes: Tensor | None = None) -> Intrinsics:
        with mixed_precision(self.device):
            return self.network(composite, mask, codes)
