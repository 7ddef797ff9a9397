"""Several small heads share one backbone. Each is trained alone, and their mean errs least."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ccbuild.jobs.devices import mixed_precision
from ccbuild.models.pretrained.backbone import CHANNELS, STRIDE, Backbone
from ccbuild.models.quick import QuickNetwork, logarithm, perceptron

SEES_THINGS = (True, True, False) * 2  # for each head; one that sees only colours makes other mistakes
OBJECT_CELLS, BACKGROUND_CELLS = 24, 48
WIDTH = 64
TONES = 5  # a cell's mean colour, its contrast and its sharpness
MATCHES = 2 * (TONES + 1)
VOTES = 2
MATCH_SHARPNESS = 15
DROPOUT = 0.3
SHADING_REACH = 0.3  # of the close-up's half side


class Cells(NamedTuple):
    """Cells of 8 x 8 pixels in the close-up: the object's, then the background's."""

    tones: Tensor  # (B, cells, 5)
    things: Tensor  # (B, cells, 160): the backbone's features
    matches: Tensor  # (B, object cells, 12): how the nearest and the most alike background differ from each
    places: Tensor  # (B, object cells, 2)


def positions(side: int, like: Tensor) -> Tensor:
    """Return the (side * side, 2) centres of a square's cells, as x and y on -1 to 1."""
    line = (torch.arange(side, device=like.device) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), 2).flatten(0, 1)


def spread_over(weights: Tensor, count: int) -> Tensor:
    """Return (B, count) indices into (B, N) weights, each as often as its weight deserves."""
    sums = (weights + 1e-9).cumsum(1)
    levels = sums[:, -1:] * (torch.arange(count, device=weights.device) + 0.5) / count
    return torch.searchsorted(sums, levels).clamp(max=weights.shape[1] - 1)


def rows(values: Tensor, indices: Tensor) -> Tensor:
    return values[torch.arange(len(values), device=values.device)[:, None], indices]


class Head(nn.Module):
    def __init__(self, sees_things: bool) -> None:
        super().__init__()
        self.things = sum(CHANNELS) * sees_things
        self.object = perceptron(TONES + self.things + MATCHES, WIDTH, WIDTH)
        self.background = perceptron(TONES + self.things, WIDTH, WIDTH)
        self.trust, self.shading = nn.Linear(WIDTH, VOTES), nn.Linear(WIDTH, 3, bias=False)
        self.colours = QuickNetwork(2 * WIDTH + VOTES * MATCHES)
        nn.init.zeros_(self.shading.weight)

    def forward(self, points: tuple[Tensor, ...], cells: Cells) -> tuple[Tensor, Tensor]:
        """Return (B, 3, 13) colour maps, and (B, object cells, 3) shading about 0."""
        things = F.dropout1d(cells.things[..., : self.things].mT, DROPOUT, self.training).mT
        inner, outer = torch.cat([cells.tones, things], 2).split([OBJECT_CELLS, BACKGROUND_CELLS], 1)
        with mixed_precision(inner.device):
            inner, outer = self.object(torch.cat([inner, cells.matches], 2)), self.background(outer)
            trust, shading = self.trust(inner), self.shading(inner)
        votes = trust.mT.float().softmax(2) @ cells.matches
        maps = self.colours(*points, inner.mean(1), outer.mean(1), votes.flatten(1))
        return maps, 0.1 * (shading.float() - shading.float().mean(1, keepdim=True))


class PretrainedNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.standardise = nn.BatchNorm1d(sum(CHANNELS), affine=False)
        self.heads = nn.ModuleList(Head(sees_things) for sees_things in SEES_THINGS)

    def forward(self, points: tuple[Tensor, ...], close_up: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Return each head's (heads, B, 3, 13) maps, and its (heads, B, 3, N) gains at (B, N, 2) `places`.

        `points` are the quick network's, and `close_up` is (B, 4, side, side), with the mask last.
        """
        cells = self._cells(close_up[:, :3], close_up[:, 3:])
        maps, shading = map(torch.stack, zip(*(head(points, cells) for head in self.heads), strict=True))
        distances = (places[:, :, None] - cells.places[:, None]).square().sum(3)
        return maps, ((-distances / (2 * SHADING_REACH**2)).softmax(2) @ shading).mT.exp()

    @torch.no_grad()
    def _cells(self, pictures: Tensor, mask: Tensor) -> Cells:
        features = self.backbone(pictures)
        things, places = features.flatten(2).mT, positions(features.shape[3], mask)
        (inner, inner_cover), (outer, outer_cover) = _tones(pictures, mask)
        own, others = spread_over(inner_cover, OBJECT_CELLS), spread_over(outer_cover, BACKGROUND_CELLS)

        kinds = things[..., CHANNELS[0] :]
        kinds = F.normalize(kinds - kinds.mean(1, keepdim=True), dim=2)
        nearness = 1 - (places[own][:, :, None] - places).norm(dim=3) / 2
        matches = []
        for likeness in (nearness, rows(kinds, own) @ kinds.mT):
            weights = (MATCH_SHARPNESS * likeness + 2 * (outer_cover[:, None] + 1e-9).log()).softmax(2)
            matches += [weights @ outer - rows(inner, own), 2 * (weights * likeness).sum(2, keepdim=True) - 1]

        chosen = rows(things, torch.cat([own, others], 1))
        chosen = 0.3 * self.standardise(chosen.flatten(0, 1)).view_as(chosen)
        return Cells(
            torch.cat([rows(inner, own), rows(outer, others)], 1), chosen, torch.cat(matches, 2), places[own]
        )


def _tones(pictures: Tensor, mask: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Return, for object and background, each cell's (B, cells, 5) tones and how much of it they cover."""
    colours = logarithm(pictures.flatten(2)).view_as(pictures)
    level = colours[:, :1]
    steps = F.pad(level.diff(dim=2).abs(), (0, 0, 0, 1)) + F.pad(level.diff(dim=3).abs(), (0, 1))
    measures = torch.cat([colours, level * level, steps, torch.ones_like(level)], 1)
    whole, inner = (_cell_means(part) for part in (measures, measures * mask))
    found = []
    for sums in (inner, whole - inner):
        cover = sums[..., 5:].clamp(min=0)
        colour, squares, sharpness = (sums[..., :5] / (cover + 1e-3)).split([3, 1, 1], 2)
        contrast = (squares - colour[..., :1] ** 2).clamp(min=0).sqrt()
        found.append((torch.cat([colour, 2 * contrast, 3 * sharpness], 2), cover[..., 0]))
    return found


def _cell_means(values: Tensor) -> Tensor:
    """Rows first, which is several times quicker than pooling."""
    return values.unflatten(2, (-1, STRIDE)).mean(3).unflatten(3, (-1, STRIDE)).mean(4).flatten(2).mT
