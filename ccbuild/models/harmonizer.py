"""What training, scoring and `harmonize` ask of a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ccbuild.images.pixels import halve_towards, to_uint8
from ccbuild.images.squares import OVERSAMPLING, square_mask, square_picture


@dataclass(frozen=True)
class Regimen:
    """How a model is trained unless the user says otherwise."""

    steps: int
    batch_size: int
    learning_rate: float
    watched: int  # held-out pairs behind each point of the learning curve


class Harmonizer(nn.Module, ABC):
    """A model that learns from examples: uint8 arrays whose last axis is composite RGB, real RGB and mask."""

    side: int  # the side of the square pictures that it looks at

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def look_at(self, picture: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a picture of any size as uint8, and its mask as float32 weights, at the model's side."""
        # Bicubic resizing of every pixel would take far longer than the model.
        picture = halve_towards(picture, (OVERSAMPLING * self.side,) * 2)
        return square_picture(to_uint8(picture), self.side), square_mask(mask, self.side)

    @abstractmethod
    def regimen(self, pairs: int) -> Regimen:
        """Return the default training for a set of so many pairs."""

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer:
        """Return a fresh optimiser; training sets its learning rate."""

    @abstractmethod
    def schedule(self, progress: float) -> float:
        """Return the share of the learning rate to use when `progress` (0-1) of the training is done."""

    @abstractmethod
    def examples(self, pictures: np.ndarray) -> np.ndarray:
        """Return what training keeps of (N, side, side, 7) pictures that share one mask."""

    @abstractmethod
    def forward(self, examples: Tensor, random: np.random.Generator) -> Tensor:
        """Augment a batch of examples and return its loss."""

    @abstractmethod
    def errors(self, examples: Tensor) -> Tensor:
        """Return the fMSE, on 0-255, that the model leaves in each example."""

    @abstractmethod
    def harmonize(self, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return a uint8 or uint16 RGB picture of any size, changed only where `mask` is nonzero."""


def unpack(examples: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the composite, real image and mask of a uint8 batch, as (B, C, ...) floats on 0-1."""
    values = examples.movedim(-1, 1).contiguous() / 255
    return values[:, :3], values[:, 3:6], values[:, 6:]
