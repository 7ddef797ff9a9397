"""Train with no composite files: give each sample a fresh change, on the training device."""

import inspect
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from ccbuild.composites.builder import Builder, Candidate
from ccbuild.composites.edits import Change
from ccbuild.composites.photos import MaskedPhoto, find_masked_photos
from ccbuild.composites.planning import plan_dataset
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.datasets.splits import StoredSplits
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import InputError
from ccbuild.images.pixels import to_uint8
from ccbuild.jobs.parallel import run_tasks
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import OnTheFlyOptions

PROVEN_SHUFFLE = 0  # a foreground is kept only if this order of the changes holds one that suits it
SAMPLE_PIXELS = 400
CHOICES = 2  # of which one is used: where an edit balances, a brighter and a darker one


@dataclass(frozen=True)
class _Item:
    photo: Photo
    real: np.ndarray  # (size, size, 3) uint8, shared by the photo's foregrounds
    foreground: Foreground


class RelightingDataset(Dataset[dict[str, torch.Tensor]]):
    """The foregrounds of one split of a WORK, each with a change that is drawn anew whenever it is fetched.

    The options and the rules for masks, splits and references are those of `make_composites`; `dataset` is
    a DATASET whose splits it must keep. torch's seed decides the changes. Pass each batch to `relight`.
    """

    __signature__ = inspect.signature(OnTheFlyOptions)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        options = OnTheFlyOptions(*arguments, **keywords)
        photos = find_masked_photos(options.work, options)
        plan = plan_dataset(photos, options, options.dataset, None, StoredSplits())
        self._mixture, self._split = plan.mixture, Split(options.split)
        self._items: list[_Item] = []
        self.dropped = [drop for drops in plan.drops.values() for drop in drops]

        chosen = [masked for masked in plan.masked if plan.split_of(masked) == self._split]
        for items, drops in run_tasks(
            partial(_load, options), chosen, label="Reading photos", workers=options.workers
        ):
            self.dropped += drops
            for item in items:
                if self._choose(item, PROVEN_SHUFFLE):
                    self._items.append(item)
                else:
                    self.dropped.append(
                        Drop(item.foreground.name, Reason.NO_REFERENCE, "No change suits it.")
                    )
        if not self._items:
            why = plan.why_empty(self._split)
            raise InputError(f"{options.work}: the {self._split} split has no usable foreground. {why}")

    @property
    def photos(self) -> list[str]:
        """Each sample's photo, as a path from PHOTOS."""
        return [item.photo.name for item in self._items]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        """Return uint8 `real` (3, size, size) and `mask` (1, size, size), and numbers for the `change`."""
        item, shuffle = self._items[index], int(torch.randint(2**62, ()))
        pick = shuffle
        if not (chosen := self._choose(item, shuffle)):
            chosen, shuffle = self._choose(item, PROVEN_SHUFFLE), PROVEN_SHUFFLE
        candidate = chosen[pick % len(chosen)]
        edit = list(self._mixture.edits).index(candidate.pair.edit)
        return {
            "real": torch.from_numpy(item.real.transpose(2, 0, 1).copy()),
            "mask": torch.from_numpy(item.foreground.whole_mask()[None]),
            "change": torch.tensor([index, shuffle, edit, candidate.position]),
        }

    def changes(self, batch: Mapping[str, torch.Tensor]) -> list[Change]:
        """Return the change that each sample of a batch has drawn."""
        drawn = []
        for index, shuffle, edit, position in batch["change"].tolist():
            item = self._items[index]
            builder = Builder(self._mixture, item.photo, self._split, CHOICES, shuffle)
            drawn.append(builder.changes(list(self._mixture.edits)[edit], item.foreground.category)[position])
        return drawn

    def relight(
        self, batch: Mapping[str, torch.Tensor], device: torch.device | str | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return a batch's composites, masks and real images on `device`: float32 on 0-1, channels first."""
        device, real, mask = str(device or batch["real"].device), batch["real"].cpu(), batch["mask"].cpu()
        by_edit: dict[type, dict[int, Change]] = defaultdict(dict)
        for row, change in enumerate(self.changes(batch)):
            by_edit[type(change)][row] = change
        # Changed at 8 bits, so that finer values inside the mask cannot give the foreground away.
        composite = torch.empty_like(real, device=device)
        for drawn in by_edit.values():
            rows, changes = list(drawn), list(drawn.values())
            composite[rows] = changes[0].apply_batch(changes, real[rows], mask[rows], device)
        real, mask = real.to(device), mask.to(device)
        return composite / 255, mask / 255, real / 255

    def _choose(self, item: _Item, shuffle: int) -> list[Candidate]:
        return Builder(self._mixture, item.photo, self._split, CHOICES, shuffle).choose(
            item.real, item.foreground, SAMPLE_PIXELS
        )


def _load(options: OnTheFlyOptions, masked: MaskedPhoto) -> tuple[list[_Item], list[Drop]]:
    assert masked.photo.crop
    drops, size = Drops(), masked.photo.crop.size
    read = masked.read(options, drops, math.ceil(options.size * max(size) / min(size)), (options.size,) * 2)
    items = [_Item(masked.photo, to_uint8(read[0]), foreground) for foreground in read[1]] if read else []
    return items, [drop for dropped in drops.values() for drop in dropped]
