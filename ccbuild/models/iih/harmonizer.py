"""How IIH is trained and applied."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ccbuild.images.boxes import Box
from ccbuild.images.labels import to_mask
from ccbuild.images.pixels import scaling, size_of, to_float, white_level
from ccbuild.models.colour_map import moments, recolour, recolour_foreground, solve
from ccbuild.models.computing import mixed_precision
from ccbuild.models.harmonizer import Harmonizer, Regimen, unpack
from ccbuild.models.iih.losses import LOSS_WEIGHTS, losses
from ccbuild.models.iih.network import IntrinsicNetwork, Intrinsics

EPOCHS = 100
PAPER_WIDTH = 64
PAPER_RATE = 1e-4
RIDGE = 1e-4
DISTRUST = 5  # the worse a network redraws the background, the closer its colour map stays to plain gains
DECODER_BLUR = 2  # pixels: the decoder loses detail finer than this, which is no change of colour
SHADING_BLUR = 1 / 16  # of the side


class IntrinsicHarmonizer(Harmonizer):
    def __init__(self, side: int, width: int, *, lighting: bool, guiding: bool, loss_weights: str) -> None:
        super().__init__()
        self.side, self.width, self.loss_weights = side, width, LOSS_WEIGHTS[loss_weights]
        self.network = IntrinsicNetwork(width, lighting=lighting, guiding=guiding)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def regimen(self, pairs: int) -> Regimen:
        # Adam's best rate is inversely proportional to a network's width.
        rate = PAPER_RATE * PAPER_WIDTH / self.width
        return Regimen(steps=EPOCHS * pairs, batch_size=1, learning_rate=rate, watched=64)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), betas=(0.5, 0.999), fused=True)

    def schedule(self, progress: float) -> float:
        epoch = int(progress * EPOCHS) + 1
        return 1 - max(0, epoch - EPOCHS // 2) / (EPOCHS // 2 + 1)

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        return pictures

    def forward(self, examples: Tensor, random: np.random.Generator) -> Tensor:
        flipped = torch.stack([example.flip(1) if random.random() < 0.5 else example for example in examples])
        composite, real, mask = unpack(flipped)
        found = losses(self.split(composite, mask), real)
        return torch.stack([self.loss_weights[name] * loss for name, loss in found.items()]).sum()

    def split(self, composite: Tensor, mask: Tensor, codes: Tensor | None = None) -> Intrinsics:
        with mixed_precision(self.device):
            return self.network(composite, mask, codes)

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        composite, real, mask = unpack(examples)
        squares = (255 * (self.split(composite, mask).picture - real)).square()
        return (squares * mask).mean((1, 2, 3)) / mask.mean((1, 2, 3))

    def reduce(self, picture: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return a picture and its mask as the network takes them: batches of one, at the training size."""
        small, marked = self.look_at(picture, mask)
        inputs = torch.from_numpy(np.dstack([to_float(small), marked])).to(self.device)
        composite, weights = inputs.permute(2, 0, 1)[None].split([3, 1], 1)
        return composite, weights

    @torch.no_grad()
    def harmonize(self, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        small, weights = self.reduce(composite, mask)
        before, after = small[0].cpu(), self.split(small, weights).picture[0].cpu()
        if composite.shape[:2] == (self.side, self.side):
            return _paste(after.permute(1, 2, 0).numpy(), composite, mask)
        return _carry_change(before, after, weights[0, 0].cpu() > 0, composite, mask)


def _paste(foreground: np.ndarray, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
    levels = np.rint(foreground.clip(0, 1) * white_level(composite)).astype(composite.dtype)
    return np.where(mask[..., None] > 0, levels, composite)


def _carry_change(
    before: Tensor, after: Tensor, inside: Tensor, composite: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    """Give a composite of any size the change that its (3, side, side) reduction went through.

    Enlarging the network's output would blur the foreground. The change travels as a colour map, and what
    that leaves over as a smooth shading, so the composite keeps its own detail.
    """
    # The background should come out unchanged, so what the network does to it is the network's own error.
    error = (after - before)[:, ~inside] if not inside.all() else torch.zeros(3, 1)
    after = after - error.mean(1)[:, None, None]
    source, target = (_blur(picture, inside, DECODER_BLUR)[:, inside].double() for picture in (before, after))
    colour_map = solve(moments(source, target), RIDGE + DISTRUST * float(error.square().mean())).float()
    leftover = after - recolour(before.flatten(1), colour_map).clamp(0, 1).view(after.shape)
    smooth = _blur(leftover, inside, max(SHADING_BLUR * len(inside), 2 * DECODER_BLUR))
    result = recolour_foreground(composite, mask, colour_map)
    if (box := Box.around(to_mask(mask > 0))).area:
        to_box = np.array([[1, 0, -box.x], [0, 1, -box.y]]) @ scaling(
            size_of(inside.numpy()), size_of(composite)
        )
        shading = cv2.warpAffine(
            smooth.permute(1, 2, 0).numpy(), to_box, box.size, borderMode=cv2.BORDER_REPLICATE
        )
        result[box.slices] = _paste(
            shading + to_float(result[box.slices]), composite[box.slices], mask[box.slices]
        )
    return result


def _blur(picture: Tensor, inside: Tensor, deviation: float) -> Tensor:
    """Return a (3, H, W) picture blurred over the foreground alone."""
    spread = cv2.GaussianBlur(np.dstack([*(picture * inside), inside.float()]), (0, 0), deviation)
    return torch.from_numpy(spread[..., :3] / (spread[..., 3:] + 1e-9)).permute(2, 0, 1)
