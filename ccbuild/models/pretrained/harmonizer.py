"""How the pretrained model is trained and applied."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ccbuild.images.pixels import to_uint8
from ccbuild.models.augmentation import augmented, fit_changes, some_of
from ccbuild.models.colour_map import recolour, recolour_foreground
from ccbuild.models.harmonizer import SOFTENING, Architecture, Harmonizer, TrainingConfig, unpack
from ccbuild.models.points import FOREGROUND, POINTS, WHOLE, Sample
from ccbuild.models.pretrained.network import PretrainedNetwork, positions, rows, spread_over
from ccbuild.models.pretrained.views import CLOSE_UP, close_up_box, view, view_of_other_region
from ccbuild.models.quick import SUBSAMPLE

PIXELS = CLOSE_UP**2
SCORED = 128  # pixels of the object that the loss is taken on
SHADING_SIDE = 32
# Shares of the training pairs.
OTHER_REGION_SHARE = 0.5
PASTED_SHARE = 0.5  # their seam is hidden
UNCHANGED_SHARE = 0.15  # their composite is the real photo, which must be left alone


class PretrainedHarmonizer(Harmonizer):
    """An example is two views: the pair's own, and that of another region of its real photo."""

    maps_colours = True

    def __init__(self, architecture: Architecture, backbone: str | None = None) -> None:
        """Without `backbone` its weights are random, for a RUN's to replace."""
        super().__init__(architecture)
        self.network = PretrainedNetwork()
        if backbone:
            self.network.backbone.load(backbone)

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        pictures = torch.cat([composite, mask], 1).detach().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        found = [self._predict(to_uint8(each[..., :3].copy()), each[..., 3] > 0.5) for each in pictures]
        maps, gains = map(torch.stack, zip(*found, strict=True))
        gains = F.interpolate(gains, composite.shape[2:], mode="bilinear")
        return torch.lerp(
            composite, (gains * recolour(composite.flatten(2), maps).view_as(gains)).clamp(0, 1), mask
        )

    def training_config(self, pairs: int) -> TrainingConfig:
        return TrainingConfig(steps=max(pairs, 1000), batch_size=64, learning_rate=3e-3, watched=640)

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        return np.stack([view(pictures), [view_of_other_region(picture) for picture in pictures]], 1)

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        other = some_of(examples, OTHER_REGION_SHARE * augment, random)
        views = rows(examples, other[:, 0].long())[:, 0]
        shown = torch.cat([SUBSAMPLE.draw(views, PASTED_SHARE, random), views[:, -PIXELS:]], 1)
        composite, real, mask = unpack(shown)
        if augment:
            changes = fit_changes(*unpack(examples[:, 0, :FOREGROUND])[:2], FOREGROUND)
            composite, real = augmented(composite, real, mask, changes * ~other, changes, random)
        composite = torch.where(some_of(real, UNCHANGED_SHARE, random), real, composite)
        results, wanted = self._results(composite, real, mask, SUBSAMPLE, mirrored=random.random() < 0.5)
        return ((results - wanted).square().mean((2, 3)) + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        shown = torch.cat([examples[:, 0, :POINTS], examples[:, 0, -PIXELS:]], 1)
        results, wanted = self._results(*unpack(shown), WHOLE)
        return (255 * (results.mean(0).clamp(0, 1) - wanted)).square().mean((1, 2))

    def change_foreground(self, composite: np.ndarray, mask: np.ndarray, solid: np.ndarray) -> np.ndarray:
        colour_map, gains = self._predict(composite, solid)
        return recolour_foreground(composite, mask, colour_map.cpu(), gains.cpu().numpy())

    def _results(
        self, composite: Tensor, real: Tensor, mask: Tensor, sample: Sample, mirrored: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Return each head's result for some pixels of the object's close-up, and their real colours."""
        chosen = spread_over(mask[:, 0, -PIXELS:], SCORED)
        maps, gains = self._run(
            torch.cat([composite, mask], 1), sample, positions(CLOSE_UP, mask)[chosen], mirrored
        )
        before, wanted = (rows(each[..., -PIXELS:].mT, chosen).mT for each in (composite, real))
        return gains * recolour(before, maps), wanted

    def _run(
        self, shown: Tensor, sample: Sample, places: Tensor, mirrored: bool = False
    ) -> tuple[Tensor, Tensor]:
        close_up = shown[..., -PIXELS:].unflatten(2, (CLOSE_UP, CLOSE_UP))
        if mirrored:
            close_up, places = close_up.flip(3), places * places.new_tensor([-1, 1])
        return self.network(sample.split(shown[..., :-PIXELS]), close_up, places)

    def _predict(self, composite: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return a colour map and (3, 32, 32) gains over the whole picture: the heads' means."""
        small, weights = self.look_at(composite, mask)
        points = view(np.dstack([small, to_uint8(weights)])[None])
        shown = (
            torch.from_numpy(np.hstack([points[:, :POINTS], points[:, -PIXELS:]])).to(self.device).mT / 255
        )
        box = close_up_box(weights)
        pixels = (positions(SHADING_SIDE, shown) + 1) / 2 * self.side
        places = 2 * (pixels - shown.new_tensor(box[:2])) / box.width - 1
        maps, gains = self._run(shown.contiguous(), WHOLE, places[None])
        return maps.mean(0)[0], gains.mean(0).view(3, SHADING_SIDE, SHADING_SIDE)
