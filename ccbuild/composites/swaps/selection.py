"""Judge a scene's shots until every mask has enough swaps, and choose the ones that differ most."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from ccbuild.composites.swaps.checks import Swap, Swaps, between
from ccbuild.composites.swaps.crops import ObjectCrop
from ccbuild.composites.swaps.registration import Offset, Registrar, cut
from ccbuild.images.difference import Difference
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import HviditOptions

FIRST_ROUND = 16  # shots; after them the others come one at a time
SWAPS_PER_PAIR = 2  # so that a choice is left even though two shots give a swap and its reverse
SHOT_LIMITS = (64, 256)  # between these, a scene may take one shot for each pair wanted

LAYOUT = (8, 8)  # the brightness of this many cells round the object tells the light's direction
MIN_SPREAD = 0.05  # a trait that varies less than this is noise, and is not scaled up


@dataclass(frozen=True)
class Judged:
    pixels: dict[str, np.ndarray]  # of the shots that were taken
    swaps: list[Swaps]  # one for each foreground


def judge_shots(
    shots: Iterator[tuple[str, np.ndarray]],
    drawn_on: Mapping[Foreground, str | None],
    options: HviditOptions,
    slack: float = 0,
) -> Judged:
    """Take named uint8 RGB shots as they are needed. Those that a mask was drawn on must come first."""
    wanted = options.pairs_per_mask
    shots = islice(shots, int(np.clip(wanted, *SHOT_LIMITS)))
    pixels = dict(islice(shots, FIRST_ROUND))
    judged = Judged(
        pixels, [Swaps(foreground, named, options, slack) for foreground, named in drawn_on.items()]
    )
    if not pixels:
        return judged

    registrar = Registrar(list(pixels.values()))
    offsets = dict(zip(pixels, registrar.offsets, strict=True))
    origins = {}
    for swaps, named in zip(judged.swaps, drawn_on.values(), strict=True):
        origins[swaps] = offsets[named] if named in offsets else _find_origin(swaps.foreground, registrar)
        for name in sorted(pixels, key=lambda name: name != named):
            swaps.add(name, pixels[name], between(origins[swaps], offsets[name]))

    while short := [swaps for swaps in judged.swaps if len(swaps.passed) < SWAPS_PER_PAIR * wanted]:
        if not (shot := next(shots, None)):
            break
        name, pixels[name] = shot
        offset = registrar.offset(pixels[name])
        for swaps in short:
            swaps.add(name, pixels[name], between(origins[swaps], offset))
    return judged


def _find_origin(foreground: Foreground, registrar: Registrar) -> Offset:
    """Return the offset of the picture that a mask fits, when its name does not tell.

    It is the one that lays the mask's outline on the strongest edges, with a lean towards the commonest.
    """
    counts = Counter(registrar.offsets)
    if len(counts) == 1:
        return registrar.offsets[0]
    square = np.ones((3, 3), np.uint8)
    outline = foreground.mask - cv2.erode(foreground.mask, square, borderValue=(0,))

    def fit(offset: Offset) -> float:
        pixels = cut(registrar.reference, foreground.box, between(offset, (0, 0)))
        contrast = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, square)
        return float(sum(cv2.mean(contrast, outline)) * counts[offset] ** 0.25)

    return max(counts, key=fit)


def choose_swaps(
    changes: Mapping[Swap, Difference],
    crops: Mapping[str, ObjectCrop],
    count: int,
    rng: np.random.Generator,
    rejected: Collection[Swap] = (),
) -> list[Swap]:
    """Return up to `count` swaps, each the least like those before it, in the order of `changes`.

    A `rejected` one still counts as drawn, so that the choice of the others does not change.
    """
    swaps = list(changes)
    if len(swaps) <= count:
        return [swap for swap in swaps if swap not in rejected]
    warmth = {shot: _warmth(crop) for shot, crop in crops.items()}
    layout = {shot: _layout(crop) for shot, crop in crops.items()}
    traits = np.hstack(
        [
            _scaled([[warmth[real], warmth[reference]] for real, reference in swaps]),
            _scaled([np.append(layout[real], layout[reference]) for real, reference in swaps]),
            _scaled([[np.log(changes[swap].delta_e)] for swap in swaps]),
        ]
    )
    chosen = [int(rng.integers(len(swaps)))]
    nearest = np.full(len(swaps), np.inf)
    while sum(swaps[index] not in rejected for index in chosen) < count and len(chosen) < len(swaps):
        nearest = np.minimum(nearest, np.linalg.norm(traits - traits[chosen[-1]], axis=1))
        nearest[chosen[-1]] = -1
        chosen.append(int(nearest.argmax()))
    return [swaps[index] for index in sorted(chosen) if swaps[index] not in rejected]


def _warmth(crop: ObjectCrop) -> float:
    red, _, blue = crop.surroundings + crop.levels.mean(axis=0) + 1
    return float(np.log(red / blue))


def _layout(crop: ObjectCrop) -> np.ndarray:
    cells = cv2.resize(crop.brightness, LAYOUT, interpolation=cv2.INTER_AREA).ravel().astype(float)
    return (cells - cells.mean()) / np.sqrt(cells.size)


def _scaled(rows: Sequence[Sequence[float] | np.ndarray]) -> np.ndarray:
    """Give every trait the same spread, so that each counts equally."""
    values = np.array(rows)
    return values / max(np.sqrt(values.var(axis=0).sum()), MIN_SPREAD)
