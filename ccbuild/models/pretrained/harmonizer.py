"""How the pretrained model is trained and applied."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ccbuild.images.pixels import to_uint8
from ccbuild.models.augmentation import augmented, fit_changes, some_of
from ccbuild.models.colour_map import recolour, recolour_foreground
from ccbuild.models.harmonizer import SOFTENING, Architecture, Harmonizer, TrainingConfig, unpack
from ccbuild.models.points import POINTS, WHOLE, Sample
from ccbuild.models.pretrained.backbone import Backbone, weights_file
from ccbuild.models.pretrained.network import PretrainedNetwork, positions, rows, spread_over
from ccbuild.models.pretrained.views import THUMBNAIL, view, view_of_other_region
from ccbuild.models.quick import SUBSAMPLE

PIXELS = THUMBNAIL**2
SCORED = 128  # pixels of the object that the loss is taken on
SHADING_SIDE = 32
BACKBONE_RATE = 0.03  # of the learning rate
GRADING = 0.7  # of the quick model's, since things have usual colours
SHIFT = 7  # pixels by which training moves the thumbnail
# Shares of the training pairs.
OTHER_REGION_SHARE = 0.55
PASTED_SHARE = 0.4  # their seam is hidden, as that of another region always is
UNCHANGED_SHARE = 0.25  # their composite is the real photo, which must be left alone


class PretrainedHarmonizer(Harmonizer):
    """An example is two views: the pair's own, and that of another region of its real photo."""

    maps_colours = True

    def __init__(self, architecture: Architecture, backbone: str | None = None) -> None:
        """Without `backbone` its weights are random, for a RUN's to replace."""
        super().__init__(architecture)
        self.network = PretrainedNetwork()
        if backbone:
            path = weights_file(backbone)
            for each in self._backbones():
                each.load(path)

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        pictures = torch.cat([composite, mask], 1).detach().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        found = [self._predict(to_uint8(each[..., :3].copy()), each[..., 3] > 0.5) for each in pictures]
        maps, gains = map(torch.stack, zip(*found, strict=True))
        gains = F.interpolate(gains, composite.shape[2:], mode="bilinear")
        return torch.lerp(
            composite, (gains * recolour(composite.flatten(2), maps).view_as(gains)).clamp(0, 1), mask
        )

    def training_config(self, pairs: int) -> TrainingConfig:
        return TrainingConfig(steps=max(pairs // 2, 1000), batch_size=64, learning_rate=3e-3, watched=640)

    def optimiser(self) -> torch.optim.Optimizer:
        slow = dict.fromkeys(weights for each in self._backbones() for weights in each.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [weights for weights in self.parameters() if weights not in slow]},
            {"params": list(slow), "lr": BACKBONE_RATE, "weight_decay": 0},
        ]
        return torch.optim.AdamW(groups, 1, betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        return np.stack([view(pictures), [view_of_other_region(picture) for picture in pictures]], 1)

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        other = some_of(examples, OTHER_REGION_SHARE * augment, random)
        views = rows(examples, other[:, 0].long())[:, 0]
        points = SUBSAMPLE.select(views, other | some_of(views, PASTED_SHARE, random), random)
        composite, real, mask = unpack(torch.cat([points, _moved(views[:, -PIXELS:], random)], 1))
        if augment:
            changes = fit_changes(*unpack(examples[:, 0, :SCORED])[:2], SCORED)
            composite, real = augmented(composite, real, mask, changes * ~other, changes, random, GRADING)
        composite = torch.where(some_of(real, UNCHANGED_SHARE, random), real, composite)
        results, wanted = self._results(composite, real, mask, SUBSAMPLE)
        return ((results - wanted).square().mean((2, 3)) + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        shown = torch.cat([examples[:, 0, :POINTS], examples[:, 0, -PIXELS:]], 1)
        results, wanted = self._results(*unpack(shown), WHOLE)
        return (255 * (results.mean(0).clamp(0, 1) - wanted)).square().mean((1, 2))

    def change_foreground(self, composite: np.ndarray, mask: np.ndarray, solid: np.ndarray) -> np.ndarray:
        colour_map, gains = self._predict(composite, solid)
        return recolour_foreground(composite, mask, colour_map.cpu(), gains.cpu().numpy())

    def _backbones(self) -> list[Backbone]:
        return [module for module in self.modules() if isinstance(module, Backbone)]

    def _results(
        self, composite: Tensor, real: Tensor, mask: Tensor, sample: Sample
    ) -> tuple[Tensor, Tensor]:
        """Return each member's result for some pixels of the object, and their real colours."""
        chosen = spread_over(mask[:, 0, -PIXELS:], SCORED)
        maps, gains = self._run(torch.cat([composite, mask], 1), sample, positions(THUMBNAIL, mask)[chosen])
        before, wanted = (rows(each[..., -PIXELS:].mT, chosen).mT for each in (composite, real))
        return gains * recolour(before, maps), wanted

    def _run(self, shown: Tensor, sample: Sample, places: Tensor) -> tuple[Tensor, Tensor]:
        thumbnail = shown[..., -PIXELS:].unflatten(2, (THUMBNAIL, THUMBNAIL))
        return self.network(sample.split(shown[..., :-PIXELS]), thumbnail, places)

    def _predict(self, composite: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return a colour map and (3, 32, 32) gains over the whole picture: the members' means."""
        small, weights = self.look_at(composite, mask)
        points = view(np.dstack([small, to_uint8(weights)])[None])
        shown = (
            torch.from_numpy(np.hstack([points[:, :POINTS], points[:, -PIXELS:]])).to(self.device).mT / 255
        )
        maps, gains = self._run(shown.contiguous(), WHOLE, positions(SHADING_SIDE, shown)[None])
        return maps.mean(0)[0], gains.mean(0).view(3, SHADING_SIDE, SHADING_SIDE)


def _moved(thumbnails: Tensor, random: np.random.Generator) -> Tensor:
    """Return (B, pixels, C) thumbnails, shifted and perhaps mirrored."""
    padded = np.pad(np.arange(PIXELS).reshape(THUMBNAIL, THUMBNAIL), SHIFT, "reflect")
    top, left = random.integers(2 * SHIFT + 1, size=2)
    places = padded[top : top + THUMBNAIL, left : left + THUMBNAIL][:, :: random.choice([-1, 1])]
    return thumbnails.index_select(1, torch.from_numpy(places.flatten()).to(thumbnails.device))
