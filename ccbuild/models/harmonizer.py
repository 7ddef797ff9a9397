"""A harmonizer is `forward(composite, mask) -> image`. How it is trained and applied has defaults."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ccbuild.errors import InputError
from ccbuild.images.arrays import as_picture, mask_levels
from ccbuild.images.pixels import (
    Box,
    halve_towards,
    scaling,
    size_of,
    to_float,
    to_mask,
    to_uint8,
    white_level,
)
from ccbuild.images.squares import OVERSAMPLING, square_mask, square_picture
from ccbuild.models.colour_map import moments, recolour, recolour_foreground, solve
from ccbuild.options import SEED, SIDE
from ccbuild.options.training import IIH_WIDTH, MODEL, MODELS

SIDES = range(32, 1025, 8)  # IIH halves the side three times, and relates every patch to every other
WIDTHS = range(2, 257, 2)  # its guide encoder starts at half the width
OWN = "own:"  # begins the name of a user's model
WARM_UP = 0.03
SOFTENING = 2e-3  # the mean squared error above which a pair's pull on the weights grows more slowly
RIDGE = 1e-4
DISTRUST = 5  # the worse a network redraws the background, the closer its colour map stays to plain gains
DECODER_BLUR = 2  # pixels: the decoder loses detail finer than this, which is no change of colour
SHADING_BLUR = 1 / 16  # of the side


@dataclass(frozen=True)
class Architecture:
    """Which model, and how large: all that it takes to build one again around stored weights."""

    model: str = MODEL
    size: int = SIDE
    width: int | None = None
    loss_weights: str | None = None
    source: str | None = field(default=None, kw_only=True)  # a digest of the user's model or backbone

    def __post_init__(self) -> None:
        if self.model not in MODELS and not self.is_own:
            raise InputError(f"There is no model {self.model!r}. Choose from: {', '.join(MODELS)}.")
        taken = self.kind.takes_options  # also imports the model, which must not happen on the meta device
        if any(getattr(self, name) and name not in taken for name in ("width", "loss_weights")):
            raise InputError("--width and --loss-weights belong to IIH. Add --model iih, or leave them out.")
        if self.size not in SIDES:
            raise InputError(
                f"--size must be a multiple of 8 from {SIDES[0]} to {SIDES[-1]}, not {self.size}."
            )
        if self.width is not None and self.width not in WIDTHS:
            raise InputError(
                f"--width must be an even number from {WIDTHS[0]} to {WIDTHS[-1]}, not {self.width}."
            )

    @property
    def is_own(self) -> bool:
        return self.model.startswith(OWN)

    @property
    def kind(self) -> Any:
        return resolve_name("ccbuild.models.own:OwnHarmonizer" if self.is_own else MODELS[self.model])

    @property
    def channels(self) -> int:
        return self.width or IIH_WIDTH

    def __str__(self) -> str:
        width = f", width {self.channels}" if "width" in self.kind.takes_options else ""
        return f"{self.model.removeprefix(OWN)} ({self.size} px{width})"

    def build(self, seed: int = SEED, given: Any = None) -> "Harmonizer":
        """Return an untrained model on the CPU, leaving torch's own random state as it was.

        `given` is what the model is made from, if anything: the user's own, or a backbone's weights.
        """
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.kind(self) if given is None else self.kind(self, given)


@dataclass(frozen=True)
class TrainingConfig:
    """How a model is trained unless the user says otherwise."""

    steps: int
    batch_size: int
    learning_rate: float
    watched: int  # held-out pairs behind each point of the learning curve
    weight_decay: float | None = None  # in place of the optimiser's own


class Harmonizer(nn.Module, ABC):
    """It learns from examples: uint8 arrays whose last axis is composite RGB, real RGB and mask."""

    takes_options: tuple[str, ...] = ()  # the fields of an Architecture that only some models have
    maps_colours = False  # whether it predicts a colour map, which takes milliseconds on a CPU
    most_threads = 1024  # that its training can keep busy

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.side = architecture.size  # of the square pictures that it looks at

    @abstractmethod
    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        """Return the harmonized (B, 3, H, W) pictures of composites and (B, 1, H, W) masks, all on 0-1."""

    def training_config(self, pairs: int) -> TrainingConfig:
        return TrainingConfig(steps=max(pairs, 1000), batch_size=8, learning_rate=1e-3, watched=128)

    def optimiser(self) -> torch.optim.Optimizer:
        """Return a fresh optimiser; training sets its learning rate."""
        return torch.optim.AdamW(self.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def schedule(self, progress: float) -> float:
        """Return the share of the learning rate to use when `progress` (0-1) of the training is done."""
        return min(0.1 + progress / WARM_UP, 1 - progress)

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        """Return what training keeps of (N, side, side, 7) pictures that share one mask."""
        return pictures

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        """Return a batch's loss. Without `augment`, foregrounds keep the dataset's own changes."""
        return (self._squared_errors(mirrored_at_random(examples, random)) + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        """Return the fMSE, on 0-255, that the model leaves in each example."""
        return 255**2 * self._squared_errors(examples)

    def _squared_errors(self, examples: Tensor) -> Tensor:
        composite, real, mask = unpack(examples)
        return ((self(composite, mask) - real).square() * mask).mean((1, 2, 3)) / mask.mean((1, 2, 3))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def look_at(self, picture: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a picture of any size as uint8, and its mask as float32 weights, at the model's side."""
        # Bicubic resizing of every pixel would take far longer than the model.
        picture = halve_towards(picture, (OVERSAMPLING * self.side,) * 2)
        return square_picture(to_uint8(picture), self.side), square_mask(mask, self.side)

    def reduce(self, picture: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return a picture and its mask as the network takes them: batches of one, at the training size."""
        small, marked = self.look_at(picture, mask)
        inputs = torch.from_numpy(np.dstack([to_float(small), marked])).to(self.device)
        composite, weights = inputs.permute(2, 0, 1)[None].split([3, 1], 1)
        return composite, weights

    @torch.no_grad()
    def harmonize(self, composite: Any, mask: Any) -> np.ndarray:
        """Return an RGB picture of the composite's size and type, changed only where `mask` is nonzero.

        Pixels are uint8, uint16 or floats on 0-1. The change fades out where the mask is soft.
        """
        composite = as_picture(composite)
        levels, full = mask_levels(mask, composite.shape)
        result = self.change_foreground(composite, levels > 0, solid_part(levels))
        if full != 1 or levels.dtype != np.uint8:
            soft = np.unravel_index(np.flatnonzero((levels > 0) & (levels < full)), levels.shape)
            before, after = to_float(composite[soft]), to_float(result[soft])
            result[soft] = _like(before + levels[soft][:, None] / full * (after - before), composite)
        return result

    def change_foreground(self, composite: np.ndarray, mask: np.ndarray, solid: np.ndarray) -> np.ndarray:
        """Return a copy, changed within the boolean `mask`. The model takes `solid` for the foreground."""
        small, weights = self.reduce(composite, solid)
        before, after = small[0].cpu(), self(small, weights)[0].cpu()
        if composite.shape[:2] == (self.side, self.side):
            return _paste(after.permute(1, 2, 0).numpy(), composite, mask)
        return _carry_change(before, after, weights[0, 0].cpu() > 0, composite, mask)


def solid_part(mask: np.ndarray) -> np.ndarray:
    """Return where a soft mask reaches half its highest level."""
    return mask > mask.max(initial=0) // 2 if mask.dtype == np.uint8 else mask > mask.max(initial=0) / 2


def unpack(examples: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the composite, real image and mask of a uint8 batch, as (B, C, ...) floats on 0-1."""
    values = examples.movedim(-1, 1).contiguous() / 255
    return values[:, :3], values[:, 3:6], values[:, 6:]


def mirrored_at_random(examples: Tensor, random: np.random.Generator) -> Tensor:
    return torch.stack([example.flip(1) if random.random() < 0.5 else example for example in examples])


def _like(colours: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Return floats, clipped to 0-1, in the picture's type."""
    levels = colours.clip(0, 1) * white_level(picture)
    return (levels if picture.dtype.kind == "f" else np.rint(levels)).astype(picture.dtype)


def _paste(foreground: np.ndarray, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask[..., None], _like(foreground, composite), composite)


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
    if (box := Box.around(to_mask(mask))).area:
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
