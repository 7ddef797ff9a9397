"""Write the pictures of a subset, and record each pair. Both constructions write through here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ccbuild.dataset.drops import Drop
from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.errors import InputError
from ccbuild.images.change import Change
from ccbuild.images.pixels import to_uint8
from ccbuild.images.png import encode_png
from ccbuild.images.sheets import Sheet
from ccbuild.images.splicing import SplicedJpeg
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

MIN_SIDE = 16


@dataclass(frozen=True)
class Encoding:
    quality: int
    max_size: int | None

    def __post_init__(self) -> None:
        if not 1 <= self.quality <= 100:
            raise InputError(f"--quality must lie between 1 and 100, not {self.quality}.")
        if self.max_size is not None and self.max_size < MIN_SIDE:
            raise InputError(f"--max-size must be {MIN_SIDE} or more, not {self.max_size}.")


@dataclass(frozen=True)
class Origin:
    """Where a real image comes from."""

    photo: str  # path from PHOTOS or SCENES
    id: str
    scene: str
    split: Split


@dataclass
class Batch:
    """All that one task writes and drops."""

    output: Output
    encoding: Encoding
    with_sheets: bool
    files: list[str] = field(default_factory=list)
    pairs: list[dict[str, Any]] = field(default_factory=list)  # the lines of pairs.jsonl
    drops: dict[str, list[Drop]] = field(default_factory=dict)  # by kind of input: photos, masks, references
    sheets: dict[str, Sheet] = field(default_factory=dict)
    _masks: dict[Foreground, bytes] = field(default_factory=dict)  # a scene's shots share their masks

    def write(self, name: str, content: bytes) -> None:
        self.output.write(name, content)
        self.files.append(name)

    def write_mask(self, name: str, foreground: Foreground) -> None:
        if foreground not in self._masks:
            self._masks[foreground] = encode_png(foreground.whole_mask())
        self.write(name, self._masks[foreground])

    def drop(self, kind: str, *drops: Drop) -> None:
        self.drops.setdefault(kind, []).extend(drops)

    def done(self, *, lasting: bool = True, **more: Any) -> Done:
        for name, sheet in self.sheets.items():
            self.write(name, sheet.encode())
        drops = {kind: [vars(drop) for drop in dropped] for kind, dropped in self.drops.items()}
        result = {"pairs": self.pairs, "drops": drops, **more}
        return Done(result, self.files, lasting)


class RealWriter:
    """Writes the triples of one real image. The real image and a mask appear with their first composite."""

    def __init__(self, batch: Batch, origin: Origin, real: np.ndarray) -> None:
        self._batch, self._origin, self._real = batch, origin, to_uint8(real)
        self._jpeg: SplicedJpeg | None = None
        self._composites: dict[Foreground, int] = {}  # how many each has so far

    def add(
        self,
        foreground: Foreground,
        pixels: np.ndarray,
        change: Change,
        *,
        reference: str,
        method: str,
        **more: Any,
    ) -> None:
        """Write a composite: `pixels` is its RGB inside the foreground's box, background included.

        Whatever `more` holds goes into the pair's line of pairs.jsonl.
        """
        batch, photo_id, pixels = self._batch, self._origin.id, to_uint8(pixels)
        if self._jpeg is None:
            self._jpeg = SplicedJpeg(self._real, batch.encoding.quality)
            batch.write(layout.real_name(photo_id), self._jpeg.data)
        number = self._composites[foreground] = self._composites.get(foreground, 0) + 1
        mask_number = list(self._composites).index(foreground) + 1
        mask, sheet = layout.mask_name(photo_id, mask_number), layout.sheet_name(photo_id, mask_number)
        if number == 1:
            batch.write_mask(mask, foreground)
            if batch.with_sheets and mask_number == 1:
                batch.sheets[sheet] = Sheet(self._real, foreground.box, foreground.mask)
        if sheet in batch.sheets:
            batch.sheets[sheet].add(pixels)
            more["sheet"] = sheet
        composite = layout.composite_name(photo_id, mask_number, number)
        batch.write(composite, self._jpeg.edited(foreground.box, foreground.mask, pixels))
        batch.pairs.append(
            {
                "composite": composite,
                "mask": mask,
                "real": layout.real_name(photo_id),
                "split": self._origin.split,
                "scene": self._origin.scene,
                "photo": self._origin.photo,
                "reference": reference,
                "method": method,
                "mask_source": foreground.name,
                "mask_labelling": foreground.maker and foreground.maker.labelling,
                "mask_tool": foreground.maker and foreground.maker.tool,
                "foreground_share": round(foreground.share, 5),
                **vars(change),
                **more,
            }
        )
