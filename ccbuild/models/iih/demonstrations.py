"""The IIH paper's demonstrations, on a model from `ccbuild.load_model`.

Pictures go in as `harmonize` takes them, and come out as uint8 squares of the model's training size.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ccbuild.errors import InputError
from ccbuild.images.arrays import as_mask, as_picture
from ccbuild.images.pixels import to_uint8
from ccbuild.models.harmonizer import Harmonizer, solid_part
from ccbuild.models.iih.harmonizer import IntrinsicHarmonizer
from ccbuild.models.iih.network import CODE


@torch.no_grad()
def decompose(model: Harmonizer, composite: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the harmonized reflectance and illumination, whose product is the model's output."""
    iih, composite = _require_iih(model), as_picture(composite)
    output = iih.split(*iih.reduce(composite, solid_part(as_mask(mask, composite.shape))))
    return _picture(output.reflectance), _picture(output.illumination)


def harmonize_background(model: Harmonizer, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Invert the mask, so that the background follows the foreground (figure 5). Keeps the full size."""
    composite = as_picture(composite)
    return model.harmonize(composite, 1 - as_mask(mask, composite.shape))


@torch.no_grad()
def light_code(model: Harmonizer, picture: np.ndarray) -> np.ndarray:
    """Return the 8 numbers that describe a picture's light, with all of it taken as foreground."""
    iih = _require_iih(model)
    codes = iih.network.light_codes(*_whole(iih, picture))
    if codes is None:
        raise InputError("This model learns no light. Train one with --model iih or iih-lighting.")
    return codes[0, 0].cpu().numpy()


@torch.no_grad()
def under_light(model: Harmonizer, picture: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Return the whole picture, moved from its own light to that of `code`."""
    if np.shape(code) != (CODE,):
        raise InputError(f"A light code is {CODE} numbers, not an array of shape {np.shape(code)}.")
    iih = _require_iih(model)
    codes = torch.from_numpy(np.stack([light_code(iih, picture), code])).float()[None].to(iih.device)
    return _picture(iih.split(*_whole(iih, picture), codes).picture)


def walk_light(
    model: Harmonizer, picture: np.ndarray, direction: np.ndarray, distances: Sequence[float]
) -> list[np.ndarray]:
    """Return the picture under its own code plus each of `distances` times `direction` (figure 6)."""
    start = light_code(model, picture)
    return [under_light(model, picture, start + distance * direction) for distance in distances]


def carry_light(model: Harmonizer, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return `target` in the light of `source` (figure 7)."""
    return under_light(model, target, light_code(model, source))


def _require_iih(model: Harmonizer) -> IntrinsicHarmonizer:
    if not isinstance(model, IntrinsicHarmonizer):
        raise InputError("Only IIH has reflectance, illumination and light codes. Train with --model iih.")
    return model


def _whole(model: IntrinsicHarmonizer, picture: np.ndarray) -> tuple[Tensor, Tensor]:
    picture = as_picture(picture)
    return model.reduce(picture, np.ones(picture.shape[:2], np.uint8))


def _picture(batch: Tensor) -> np.ndarray:
    return to_uint8(batch[0].permute(1, 2, 0).contiguous().cpu().numpy())
