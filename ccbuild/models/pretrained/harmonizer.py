"""How the pretrained model is trained and applied."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ccbuild.images.pixels import to_uint8
from ccbuild.models.augmentation import augmented, fit_changes, some_of
from ccbuild.models.colour_map import recolour, recolour_foreground
from ccbuild.models.harmonizer import SOFTENING, Architecture, Harmonizer, TrainingConfig, unpack
from ccbuild.models.points import FOREGROUND, POINTS, WHOLE, Sample, rows
from ccbuild.models.pretrained.backbone import weights_file
from ccbuild.models.pretrained.network import PretrainedNetwork, positions, spread_over
from ccbuild.models.pretrained.views import THUMBNAIL, view, view_of_other_region
from ccbuild.models.quick import SUBSAMPLE

PIXELS = THUMBNAIL**2
SCORED = 128  # pixels of the object that the loss is taken on
SHADING_SIDE = 32
GRADING = 0.7  # of the quick model's, since things have usual colours
MEMORY = 5000  # pairs times weight decay: weights forget in four epochs, and learn no photo by heart
DOUBT = 5 / 255  # a change of this RMS is halved, and a smaller one all but left out
SHIFT = 7  # pixels by which training moves the thumbnail
# Shares of the training pairs.
OTHER_REGION_SHARE = 0.6
PASTED_SHARE = 0.45  # their seam is hidden, as that of another region always is
UNCHANGED_SHARE = 0.2  # their composite is the real photo, which must be left alone


class PretrainedHarmonizer(Harmonizer):
    """An example is two views: the pair's own, and that of another region of its real photo."""

    maps_colours = True

    def __init__(self, architecture: Architecture, backbone: str | None = None) -> None:
        """Without `backbone` its weights are random, for a RUN's to replace."""
        super().__init__(architecture)
        self.network = PretrainedNetwork()
        if backbone:
            self.network.backbone.load(weights_file(backbone))

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        pictures = torch.cat([composite, mask], 1).detach().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        found = [self._predict(to_uint8(each[..., :3].copy()), each[..., 3] > 0.5) for each in pictures]
        maps, gains = map(torch.stack, zip(*found, strict=True))
        gains = F.interpolate(gains, composite.shape[2:], mode="bilinear")
        return torch.lerp(
            composite, (gains * recolour(composite.flatten(2), maps).view_as(gains)).clamp(0, 1), mask
        )

    def training_config(self, pairs: int) -> TrainingConfig:
        decay = float(np.clip(MEMORY / pairs, 0.02, 1))
        return TrainingConfig(
            max(pairs // 2, 1000), batch_size=64, learning_rate=3e-3, watched=640, weight_decay=decay
        )

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        return np.stack([view(pictures), [view_of_other_region(picture) for picture in pictures]], 1)

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        other = some_of(examples, OTHER_REGION_SHARE * augment, random)
        views = rows(examples, other[:, 0].long())[:, 0]
        points = SUBSAMPLE.select(views, other | some_of(views, PASTED_SHARE, random), random)
        composite, real, mask = unpack(torch.cat([points, _moved(views[:, -PIXELS:], random)], 1))
        if augment:
            changes = fit_changes(*unpack(examples[:, 0, :SCORED])[:2], SCORED)
            composite, real = augmented(composite, real, mask, changes * ~other, changes, random, GRADING, 0)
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
        colour_map, colours = maps.mean(0)[0], shown[0, :3, :FOREGROUND]
        # The members are never quite silent on a picture that already fits.
        change = (recolour(colours, colour_map) - colours).square().mean()
        share = change / (change + DOUBT**2)
        return share * colour_map, gains.mean(0).view(3, SHADING_SIDE, SHADING_SIDE) ** share


def _moved(thumbnails: Tensor, random: np.random.Generator) -> Tensor:
    """Return (B, pixels, C) thumbnails, shifted and perhaps mirrored."""
    padded = np.pad(np.arange(PIXELS).reshape(THUMBNAIL, THUMBNAIL), SHIFT, "reflect")
    top, left = random.integers(2 * SHIFT + 1, size=2)
    places = padded[top : top + THUMBNAIL, left : left + THUMBNAIL][:, :: random.choice([-1, 1])]
    return thumbnails.index_select(1, torch.from_numpy(places.flatten()).to(thumbnails.device))
