"""The user's own edit: a function `(image, mask, rng) -> image`."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ccbuild.composites.edits import Change, Edit, EditInputs, random_for
from ccbuild.composites.edits.tables import grid
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.errors import InputError
from ccbuild.images.pixels import to_float, to_uint8
from ccbuild.jobs.files import checksum_of, digest
from ccbuild.jobs.parallel import LazyList
from ccbuild.masks.foregrounds import Foreground

Function = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
PROBES = 8


@dataclass(frozen=True, eq=False)
class Call(Change):
    function: Function
    version: str
    seed: int
    _results: dict[Foreground, np.ndarray] = field(default_factory=dict)  # so that what is judged is written

    def record(self) -> dict[str, Any]:
        return {"parameters": {"seed": self.seed}}

    def key(self) -> object:
        return self.version, self.seed

    def apply(self, real: np.ndarray, foreground: Foreground) -> np.ndarray:
        if foreground not in self._results:
            result = _call(self.function, to_float(real), foreground.whole_mask() > 0, self.seed)
            inside = foreground.box.slices
            self._results[foreground] = np.where(
                foreground.mask[..., None] > 0, to_uint8(result[inside]), to_uint8(real[inside])
            )
        return self._results[foreground]


class FunctionEdit(Edit):
    def __init__(self, inputs: EditInputs, function: Function) -> None:
        self._function, self._seed, self._version = function, inputs.options.seed, _version(function)

    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        seeds = random_for(self._seed, photo, shuffle).integers(2**53, size=count).tolist()
        return LazyList(lambda seed: Call(self._function, self._version, seed), seeds)

    def describe(self) -> str:
        about = (
            (self._function.__doc__ or "").strip().partition("\n")[0]
            if inspect.isroutine(self._function)
            else ""
        )
        return f"The foreground is changed by a function of the user's own. {about}".strip()


def _call(function: Function, image: np.ndarray, mask: np.ndarray, seed: int) -> np.ndarray:
    shape, result = image.shape, np.asarray(function(image, mask, np.random.default_rng(seed)))
    name = getattr(function, "__name__", "The edit")
    if result.shape != shape or result.dtype.kind != "f":
        raise InputError(
            f"{name} must return floats on 0-1 of shape {shape}, not {result.dtype} of {result.shape}."
        )
    if not np.isfinite(result[mask]).all():
        raise InputError(f"{name} returned NaN or infinity in a foreground.")
    return result.astype(np.float32, copy=False)


def _version(function: Function) -> str:
    """Return what changes when the function does: its text, and what it makes of a test picture.

    The picture also notices the constants and other functions that it uses.
    """
    picture, mask = grid(16).reshape(64, 64, 3), np.pad(np.ones((40, 40), bool), 12)
    results = (_call(function, picture.copy(), mask.copy(), seed)[mask].tobytes() for seed in range(PROBES))
    text = ""
    with suppress(OSError, TypeError):
        text = inspect.getsource(function)
    return digest(text, checksum_of(results))
