"""Train with no composite files: relight each sample under a fresh light, on the training device."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from ccbuild import defaults
from ccbuild.curation.pairing.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.curation.pairing.planning import Paths, plan_lights
from ccbuild.curation.pairing.references import Draw
from ccbuild.curation.pairing.splits import Splitter
from ccbuild.curation.pairing.subjects import Subject, find_subjects
from ccbuild.curation.photos.real_images import cropping_of
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.writer import MIN_SIDE
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.dataset.references import Reference
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError
from ccbuild.images.pixels import resize, to_uint8
from ccbuild.jobs.parallel import run_tasks
from ccbuild.lights.batch import relight_batch
from ccbuild.lights.light import Light
from ccbuild.lights.methods import method_named

CANDIDATES = 60
PROVEN_SHUFFLE = 0  # a foreground is kept only if this order of the lights holds one that suits it
SAMPLE_PIXELS = 400


@dataclass(frozen=True)
class _Item:
    photo: Photo
    real: np.ndarray  # (size, size, 3) uint8, shared by the photo's foregrounds
    foreground: Foreground


class RelightingDataset(Dataset[dict[str, torch.Tensor]]):
    """The foregrounds of one split of a WORK, each with a light that is drawn anew whenever it is fetched.

    The options and the rules for masks, splits and references are those of `make_composites`. Photos are
    decoded once, and held at `size` x `size`. torch's seed decides the lights. Pass each batch to `relight`.
    """

    def __init__(
        self,
        work: str | PathLike[str],
        *,
        masks: str | PathLike[str],
        split: str = "train",
        size: int = defaults.SIDE,
        method: str = "default",
        lights: str | PathLike[str] | None = None,
        seed: int = defaults.SEED,
        test_fraction: float = defaults.TEST_FRACTION,
        split_lists: Paths = (),
        min_foreground: float = defaults.MIN_FOREGROUND,
        max_foreground: float = defaults.MAX_FOREGROUND,
        foregrounds_per_photo: int = defaults.FOREGROUNDS_PER_PHOTO,
        workers: int | None = None,
    ) -> None:
        if split not in tuple(Split) or size < MIN_SIDE:
            raise InputError(
                f"split must be train or test, and size {MIN_SIDE} or more, not {split!r} and {size}."
            )
        method_named(method)
        limits = ForegroundLimits(min_foreground, max_foreground, foregrounds_per_photo)
        subjects = find_subjects(Path(work), Path(masks))
        self._plan = plan_lights(subjects, lights, method, limits, Splitter(test_fraction, seed), split_lists)
        self._method = method
        self._items: list[_Item] = []
        self.dropped = [drop for drops in subjects.drops.values() for drop in drops] + self._plan.drops

        chosen = [subject for subject in subjects.masked if self._plan.splits[subject.photo.name] == split]
        load = partial(_load, size=size, method=method, limits=limits)
        for items, drops in run_tasks(load, chosen, label="Reading photos", workers=workers):
            self.dropped += drops
            for item in items:
                if self._draw(item, PROVEN_SHUFFLE):
                    self._items.append(item)
                else:
                    self.dropped.append(Drop(item.foreground.name, Reason.NO_REFERENCE, "No light suits it."))
        if not self._items:
            raise InputError(
                f"{work}: the {split} split has no usable foreground. {subjects.why_empty(Split(split))}"
            )

    @property
    def photos(self) -> list[str]:
        """Each sample's photo, as a path from PHOTOS."""
        return [item.photo.name for item in self._items]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        """Return uint8 `real` (3, size, size) and `mask` (1, size, size), and the two lights as tensors."""
        item = self._items[index]
        shuffle = int(torch.randint(2**62, ()))
        drawn = self._draw(item, shuffle) or self._draw(item, PROVEN_SHUFFLE)
        reference = drawn[shuffle % len(drawn)]
        return {
            "real": torch.from_numpy(item.real.transpose(2, 0, 1).copy()),
            "mask": torch.from_numpy(item.foreground.whole_mask()[None]),
            "source": torch.tensor(item.photo.light.measured),
            "target": torch.tensor(reference.light.measured),
            "stops": torch.tensor(reference.light.stops, dtype=torch.float64),
        }

    def relight(
        self, batch: Mapping[str, torch.Tensor], device: torch.device | str | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return a batch's composites, masks and real images on `device`: float32 on 0-1, channels first."""
        real, mask = (batch[name].to(device, non_blocking=True) for name in ("real", "mask"))
        sources, targets = (
            [Light.from_patches(p) for p in batch[name].cpu().numpy()] for name in ("source", "target")
        )
        targets = [
            light.exposed(stops) for light, stops in zip(targets, batch["stops"].tolist(), strict=True)
        ]
        # Relit at 8 bits, so that finer values inside the mask cannot give the foreground away.
        composite = relight_batch(real, sources, targets, mask, self._method)
        return composite / 255, mask / 255, real / 255

    def _draw(self, item: _Item, shuffle: int) -> list[Reference]:
        """Return one suitable reference or, for a photo in standard light, a brighter and a darker one."""
        photo, balanced = item.photo, not item.photo.charts
        draw = Draw(
            photo.light,
            self._plan.pool_for(photo).candidates(photo, CANDIDATES, shuffle),
            self._method,
            balanced,
        )
        pixels = item.foreground.sample(item.real, SAMPLE_PIXELS)
        return [reference for reference, _ in draw.take(2 if balanced else 1, item.foreground.name, pixels)]


def _load(
    subject: Subject, size: int, method: str, limits: ForegroundLimits
) -> tuple[list[_Item], list[Drop]]:
    cropping = cropping_of(subject.photo)
    foregrounds, drops = choose_foregrounds(subject.masks, replace(cropping, size=(size, size)), limits)
    real = subject.real(method, math.ceil(size * max(cropping.size) / min(cropping.size)))
    if isinstance(real, Drop):
        return [], [*drops, real]
    square = to_uint8(resize(real, (size, size)))
    return [_Item(subject.photo, square, foreground) for foreground in foregrounds], drops
