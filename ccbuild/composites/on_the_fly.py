"""Train with no composite files: give each sample a fresh change, on the training device."""

import inspect
import math
import os
import pickle
import shutil
import tempfile
import warnings
import weakref
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
import torch
from torch.utils.data import Dataset

from ccbuild.composites.builder import Builder
from ccbuild.composites.edits import Change
from ccbuild.composites.photos import MaskedPhoto, find_masked_photos
from ccbuild.composites.planning import plan_dataset
from ccbuild.datasets.layout import Split
from ccbuild.datasets.splits import StoredSplits
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.pixels import to_uint8
from ccbuild.jobs.files import write_atomically
from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.refining import refine
from ccbuild.options import QUALITY
from ccbuild.options.datasets import OnTheFlyOptions

SAMPLE_PIXELS = 250
CHOICES = 2  # of which one is used: where an edit balances, a brighter and a darker one
ROUTINE = (Reason.TOO_MANY, Reason.TOO_SMALL, Reason.TOO_LARGE)  # what the options ask for needs no warning


class RelightingDataset(Dataset[dict[str, torch.Tensor]]):
    """The foregrounds of one split of a WORK, each with a change that is drawn anew whenever it is fetched.

    The options and the rules for masks, splits and references are those of `make_composites`; `dataset` is
    a DATASET whose splits it must keep. torch's seed decides the changes. Pass each batch to `relight`.

    A photo is read when it is first fetched, and then kept at `size` in a temporary folder. One that proves
    unusable gives a warning, and the next sample takes its place.
    """

    __signature__ = inspect.signature(OnTheFlyOptions)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        options = self._options = OnTheFlyOptions(*arguments, **keywords)
        plan = plan_dataset(
            find_masked_photos(options.work, options), options, options.dataset, None, StoredSplits()
        )
        self._mixture, self._split = plan.mixture, Split(options.split)
        self._masked = [masked for masked in plan.masked if plan.split_of(masked) == self._split]
        if not self._masked:
            raise InputError(
                f"{options.work}: the {self._split} split is empty. {plan.why_empty(self._split)}"
            )
        self.dropped = [drop for drops in plan.drops.values() for drop in drops]
        self._counts = [
            min(sum(len(mask.labels()) or 1 for mask in masked.masks), options.foregrounds_per_photo)
            for masked in self._masked
        ]
        self._starts = np.cumsum([0, *self._counts])
        self._cache = Path(tempfile.mkdtemp(prefix="ccbuild-"))
        weakref.finalize(self, _remove, self._cache, os.getpid())

    @property
    def photos(self) -> list[str]:
        """Each sample's photo, as a path from PHOTOS."""
        return [
            masked.photo.name
            for masked, count in zip(self._masked, self._counts, strict=True)
            for _ in range(count)
        ]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        """Return uint8 `real` (3, size, size) and `mask` (1, size, size), and numbers for the `change`."""
        index, shuffle = range(len(self))[index], int(torch.randint(2**62, ()))
        for offset in range(len(self)):
            if sample := self._sample((index + offset) % len(self), shuffle):
                return sample
        cause = f" {self.dropped[-1].name}: {self.dropped[-1].detail}"
        raise InputError(f"{self._options.work}: the {self._split} split has no usable foreground.{cause}")

    def changes(self, batch: Mapping[str, torch.Tensor]) -> list[Change]:
        """Return the change that each sample of a batch has drawn."""
        drawn, edits = [], list(self._mixture.edits.items())
        for photo, number, shuffle, edit, position in batch["change"].tolist():
            category = self._read(photo)[1][number].category if edits[edit][1].goes_by_category else None
            drawn.append(self._builder(photo, shuffle).changes(edits[edit][0], category)[position])
        return drawn

    def relight(
        self, batch: Mapping[str, torch.Tensor], device: torch.device | str | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return a batch's composites, masks and real images on `device`: float32 on 0-1, channels first."""
        device, real, mask = str(device or batch["real"].device), batch["real"].cpu(), batch["mask"].cpu()
        by_edit: dict[type, list[int]] = defaultdict(list)
        for row, change in enumerate(changes := self.changes(batch)):
            by_edit[type(change)].append(row)
        # Changed at 8 bits, so that finer values inside the mask cannot give the foreground away.
        if len(by_edit) == 1:
            composite = changes[0].apply_batch(changes, real, mask, device)
        else:
            composite = torch.empty_like(real, device=device)
            for rows in by_edit.values():
                some = [changes[row] for row in rows]
                composite[rows] = some[0].apply_batch(some, real[rows], mask[rows], device)
        composite, mask, real = (each.to(device).float().div_(255) for each in (composite, mask, real))
        return composite, mask, real

    def _sample(self, index: int, shuffle: int) -> dict[str, torch.Tensor] | None:
        photo = int(np.searchsorted(self._starts, index, "right")) - 1
        jpeg, foregrounds = self._read(photo)
        if not foregrounds:
            return None
        # How many objects a photo's masks hold is known only now.
        is_as_counted = len(foregrounds) == self._counts[photo]
        number = int(index - self._starts[photo]) if is_as_counted else shuffle // CHOICES % len(foregrounds)
        real, foreground = simplejpeg.decode_jpeg(jpeg, fastdct=True), foregrounds[number]
        if not (chosen := self._builder(photo, shuffle).choose(real, foreground, SAMPLE_PIXELS)):
            self._note([Drop(foreground.name, Reason.NO_REFERENCE, "No change suits it.")])
            return None
        candidate = chosen[shuffle % len(chosen)]
        edit = list(self._mixture.edits).index(candidate.pair.edit)
        return {
            "real": torch.from_numpy(real.transpose(2, 0, 1).copy()),
            "mask": torch.from_numpy(foreground.whole_mask()[None]),
            "change": torch.tensor([photo, number, shuffle, edit, candidate.position]),
        }

    def _builder(self, photo: int, shuffle: int) -> Builder:
        return Builder(self._mixture, self._masked[photo].photo, self._split, CHOICES, shuffle)

    def _read(self, photo: int) -> tuple[bytes, list[Foreground]]:
        """The folder is this user's alone, and a DataLoader's workers share it."""
        path = self._cache / str(photo)
        with suppress(FileNotFoundError):
            jpeg, foregrounds = pickle.loads(path.read_bytes())
            return jpeg, pickle.loads(zlib.decompress(foregrounds))
        drops = Drops()
        jpeg, foregrounds = _reduced(self._masked[photo], self._options, drops)
        self._note([drop for dropped in drops.values() for drop in dropped])
        with suppress(CcbuildError):  # a full disk costs only time
            write_atomically(path, pickle.dumps((jpeg, zlib.compress(pickle.dumps(foregrounds), 1))))
        return jpeg, foregrounds

    def _note(self, drops: list[Drop]) -> None:
        for drop in drops:
            if drop.reason in ROUTINE or drop not in self.dropped:
                self.dropped.append(drop)
                if drop.reason not in ROUTINE:
                    warnings.warn(f"{drop.name}: {drop.reason}. {drop.detail}", stacklevel=2)


def _reduced(masked: MaskedPhoto, options: OnTheFlyOptions, drops: Drops) -> tuple[bytes, list[Foreground]]:
    """Return the square real image as a JPEG, and its foregrounds."""
    assert masked.photo.crop
    size = masked.photo.crop.size
    if not (
        read := masked.read(
            options, drops, math.ceil(options.size * max(size) / min(size)), (options.size,) * 2
        )
    ):
        return b"", []
    real, foregrounds = np.ascontiguousarray(to_uint8(read[0])), read[1]
    if options.refine_masks:
        foregrounds = [refine(real, foreground) for foreground in foregrounds]
    return simplejpeg.encode_jpeg(real, quality=QUALITY, colorsubsampling="420"), foregrounds


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker has a copy of the dataset, but not of its folder
        shutil.rmtree(folder, ignore_errors=True)
