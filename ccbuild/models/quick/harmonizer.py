"""How the quick model is trained and applied."""

import numpy as np
import torch
from torch import Tensor

from ccbuild.models.colour_map import recolour, recolour_foreground
from ccbuild.models.harmonizer import Harmonizer, Regimen, unpack
from ccbuild.models.quick.augment import augment
from ccbuild.models.quick.network import QuickNetwork
from ccbuild.models.quick.points import Sample, choose_points

WHOLE = Sample()
GLIMPSE = Sample(foreground=96, background=48, crossings=96)  # what a training step sees of an example
WARM_UP = 0.03
SOFTENING = 2e-3  # the mean squared error above which a pair's pull on the weights grows more slowly


class QuickHarmonizer(Harmonizer):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side
        self.network = QuickNetwork()

    def regimen(self, pairs: int) -> Regimen:
        return Regimen(
            steps=min(max(2 * pairs, 1000), 50_000), batch_size=64, learning_rate=3e-3, watched=640
        )

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def schedule(self, progress: float) -> float:
        return min(0.1 + progress / WARM_UP, 1 - progress)

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        return pictures.reshape(len(pictures), -1, 7).take(choose_points(pictures[0, ..., 6]), axis=1)

    def forward(self, examples: Tensor, random: np.random.Generator) -> Tensor:
        glimpse = torch.from_numpy(GLIMPSE.draw(random)).to(examples.device)
        composite, real, mask = unpack(examples.index_select(1, glimpse))
        composite, real = augment(composite, real, mask, GLIMPSE.foreground, random)
        colours = self._harmonized_points(composite, mask, GLIMPSE)
        errors = (colours - real[..., : GLIMPSE.foreground]).square().mean((1, 2))
        return (errors + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        composite, real, mask = unpack(examples)
        colours = self._harmonized_points(composite, mask, WHOLE).clamp(0, 1)
        return (255 * (colours - real[..., : WHOLE.foreground])).square().mean((1, 2))

    @torch.no_grad()
    def harmonize(self, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        small, weights = self.look_at(composite, mask)
        places = choose_points(weights)
        points = np.vstack([small.reshape(-1, 3)[places].T / 255, weights.ravel()[places]])
        batch = torch.from_numpy(points).float().contiguous()[None].to(self.device)
        return recolour_foreground(composite, mask, self.network(*WHOLE.split(batch))[0].cpu())

    def _harmonized_points(self, composite: Tensor, mask: Tensor, sample: Sample) -> Tensor:
        maps = self.network(*sample.split(torch.cat([composite, mask], 1)))
        return recolour(composite[..., : sample.foreground], maps)
