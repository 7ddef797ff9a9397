"""Small networks on one frozen backbone. Each is trained alone, and their mean errs least."""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ccbuild.jobs.devices import mixed_precision
from ccbuild.models.points import rows
from ccbuild.models.pretrained.backbone import CHANNELS, STRIDE, Backbone
from ccbuild.models.quick import QuickNetwork, logarithm, perceptron

READS_SEAM = (True, True, True, False, False)  # for each member; a pasted object's seam only misleads
OBJECT_CELLS, BACKGROUND_CELLS = 24, 48
WIDTH = 64
TONES = 5  # a cell's mean colour, its contrast and its sharpness
MATCHES = 2 * (TONES + 1)
VOTES = 2
MATCH_SHARPNESS = 15
DROPOUT = 0.2
SHADING_REACH = 0.3  # of the thumbnail's half side


class Cells(NamedTuple):
    """The thumbnail's cells of 8 x 8 pixels, as far as the object or the background covers them."""

    tones: Tensor  # (B, cells, 5)
    cover: Tensor  # (B, cells)
    chosen: Tensor  # (B, some) indices, spread over the region


def positions(side: int, like: Tensor) -> Tensor:
    """Return the (side * side, 2) centres of a square's cells, as x and y on -1 to 1."""
    line = (torch.arange(side, device=like.device) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), 2).flatten(0, 1)


def spread_over(weights: Tensor, count: int) -> Tensor:
    """Return (B, count) indices into (B, N) weights, each as often as its weight deserves."""
    sums = (weights + 1e-9).cumsum(1)
    levels = sums[:, -1:] * (torch.arange(count, device=weights.device) + 0.5) / count
    return torch.searchsorted(sums, levels).clamp(max=weights.shape[1] - 1)


class Member(nn.Module):
    def __init__(self, reads_seam: bool) -> None:
        super().__init__()
        self.object = perceptron(TONES + sum(CHANNELS) + MATCHES, WIDTH, WIDTH)
        self.background = perceptron(TONES + sum(CHANNELS), WIDTH, WIDTH)
        self.trust, self.shading = nn.Linear(WIDTH, VOTES), nn.Linear(WIDTH, 3, bias=False)
        self.colours = QuickNetwork(2 * WIDTH + VOTES * MATCHES, reads_seam)
        nn.init.zeros_(self.shading.weight)

    def forward(
        self, points: tuple[Tensor, ...], things: Tensor, tones: Tensor, matches: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return (B, 3, 13) colour maps, and (B, object cells, 3) shading about 0."""
        kept = F.dropout1d(things.new_ones(len(things), things.shape[2], 1), DROPOUT, self.training).mT
        own, others = torch.cat([tones, things * kept], 2).split([OBJECT_CELLS, BACKGROUND_CELLS], 1)
        with mixed_precision(things.device):
            own, others = self.object(torch.cat([own, matches], 2)), self.background(others)
            trust, shading = self.trust(own).float(), self.shading(own).float()
        votes = trust.mT.softmax(2) @ matches
        maps = self.colours(*points, own.mean(1), others.mean(1), votes.flatten(1))
        return maps, 0.1 * (shading - shading.mean(1, keepdim=True))


class PretrainedNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone().requires_grad_(False)  # fine-tuned, it learns the photos' colours by heart
        self.standardise = nn.BatchNorm1d(sum(CHANNELS), affine=False)
        self.members = nn.ModuleList(map(Member, READS_SEAM))

    def forward(self, points: tuple[Tensor, ...], thumbnail: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (members, B, 3, 13) maps, and the (members, B, 3, N) gains at (B, N, 2) `places`.

        `points` are the quick network's, and `thumbnail` is (B, 4, side, side), with the mask last.
        """
        pictures, mask = thumbnail.split([3, 1], 1)
        inner, outer = _cells(pictures, mask)
        things = self.backbone(pictures).flatten(2).mT
        matches = _matches(things[..., CHANNELS[0] :], inner, outer)
        things = 0.3 * self.standardise(rows(things, torch.cat([inner.chosen, outer.chosen], 1)).mT).mT
        tones = torch.cat([rows(cells.tones, cells.chosen) for cells in (inner, outer)], 1)
        found = [member(points, things, tones, matches) for member in self.members]
        maps, shading = map(torch.stack, zip(*found, strict=True))
        centres = positions(mask.shape[3] // STRIDE, mask)[inner.chosen]
        distances = (places[:, :, None] - centres[:, None]).square().sum(3)
        return maps, ((-distances / (2 * SHADING_REACH**2)).softmax(2) @ shading).mT.exp()


def _matches(things: Tensor, inner: Cells, outer: Cells) -> Tensor:
    """Return (B, object cells, 12): how the nearest background and the most alike differ from each cell."""
    kinds = F.normalize(things - things.mean(1, keepdim=True), dim=2)
    places = positions(isqrt(things.shape[1]), things)
    nearness = 1 - (places[inner.chosen][:, :, None] - places).norm(dim=3) / 2
    found = []
    for similarity in (nearness, rows(kinds, inner.chosen) @ kinds.mT):
        weights = (MATCH_SHARPNESS * similarity + 2 * (outer.cover[:, None] + 1e-9).log()).softmax(2)
        found += [
            weights @ outer.tones - rows(inner.tones, inner.chosen),
            2 * (weights * similarity).sum(2, keepdim=True) - 1,
        ]
    return torch.cat(found, 2)


def _cells(pictures: Tensor, mask: Tensor) -> Iterator[Cells]:
    """Yield the object's, then the background's."""
    colours = logarithm(pictures.flatten(2)).view(pictures.shape)
    level = colours[:, :1]
    steps = F.pad(level.diff(dim=2).abs(), (0, 0, 0, 1)) + F.pad(level.diff(dim=3).abs(), (0, 1))
    measures = torch.cat([colours, level * level, steps, torch.ones_like(level)], 1)
    whole, inner = (_cell_means(part) for part in (measures, measures * mask))
    for sums, count in ((inner, OBJECT_CELLS), (whole - inner, BACKGROUND_CELLS)):
        cover = sums[..., 5].clamp(min=0)
        colour, squares, sharpness = (sums[..., :5] / (cover[..., None] + 1e-3)).split([3, 1, 1], 2)
        contrast = (squares - colour[..., :1] ** 2).clamp(min=0).sqrt()
        yield Cells(torch.cat([colour, 2 * contrast, 3 * sharpness], 2), cover, spread_over(cover, count))


def _cell_means(values: Tensor) -> Tensor:
    """Rows first, which is several times quicker than pooling."""
    return values.unflatten(2, (-1, STRIDE)).mean(3).unflatten(3, (-1, STRIDE)).mean(4).flatten(2).mT
