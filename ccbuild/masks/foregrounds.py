"""Turn a photo's masks into the foregrounds that are worth a composite."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import cv2
import numpy as np

from ccbuild.curation.crops import Cropping
from ccbuild.drops import Drop, Reason, UnusableError
from ccbuild.errors import MissingExtraError, cause_of
from ccbuild.images.pixels import Box, Size, size_of
from ccbuild.images.reading import UnreadableError
from ccbuild.masks.categories import judge_category
from ccbuild.masks.labelling import Maker, is_accepted
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.shapes import MarkedObject
from ccbuild.masks.sources import MaskSource
from ccbuild.options.datasets import ForegroundLimits

MIN_INSIDE_CROP = 0.5
SAME_OBJECT = 0.8  # masks whose intersection is this share of their union


@dataclass(frozen=True, eq=False)
class Foreground:
    """Only the object's own box is held, so that a small object in a large photo costs little."""

    name: str  # of its mask in MASKS
    size: Size  # of the real image
    box: Box  # tight, in the real image
    mask: np.ndarray  # uint8 of the box's size, 0 and 255
    share: float  # of the real image's pixels
    maker: Maker | None = None  # if ccbuild made its mask
    accepted: bool = False  # whether a person has approved its mask
    category: str | None = None
    licence: str | None = None  # of its photo, where an annotation file gives it
    source: str | None = None  # likewise, the photo's address

    @classmethod
    def of_mask(cls, name: str, mask: np.ndarray) -> "Foreground":
        """`mask` is uint8 of the real image's size, 0 and 255."""
        box = Box.around(mask)
        share = cv2.countNonZero(mask[box.slices]) / mask.size if box.area else 0.0
        return cls(name, size_of(mask), box, mask[box.slices].copy(), share)

    def whole_mask(self) -> np.ndarray:
        mask = np.zeros(self.size[::-1], np.uint8)
        mask[self.box.slices] = self.mask
        return mask

    def sample(self, count: int) -> tuple[np.ndarray, ...]:
        """Return the rows and columns, in the box, of about `count` of the object's pixels."""
        stride = max(int((self.share * self.size[0] * self.size[1] / count) ** 0.5), 1)
        for step in (stride, 1):  # a thin object can fall between the strides
            rows, columns = self.mask[::step, ::step].nonzero()
            if len(rows) * 4 > count:
                break
        return rows * step, columns * step

    def overlap(self, other: "Foreground") -> float:
        """Return their intersection as a share of their union."""
        if not (box := self.box.shared_with(other.box)).area:
            return 0.0
        both = cv2.countNonZero(
            self.mask[box.within(self.box).slices] & other.mask[box.within(other.box).slices]
        )
        return both / (cv2.countNonZero(self.mask) + cv2.countNonZero(other.mask) - both)

    def record(self) -> dict[str, Any]:
        """Return its fields of a Pair."""
        return {
            "mask_source": self.name,
            "mask_labelling": self.maker and self.maker.labelling,
            "mask_tool": self.maker and self.maker.tool,
            "mask_accepted": self.accepted or None,
            "category": self.category,
            "licence": self.licence,
            "source": self.source,
            "foreground_share": round(self.share, 5),
        }


def choose_foregrounds(
    sources: Sequence[MaskSource],
    cropping: Cropping,
    limits: ForegroundLimits,
    other_sizes: Collection[Size] = (),
) -> tuple[list[Foreground], list[Drop]]:
    """Return the usable foregrounds in the masks' order, the largest if there are too many, and the drops.

    `other_sizes` are those of a scene's slightly larger shots, whose middle part counts as the photo.
    """
    kept: list[Foreground] = []
    drops = []
    for found in chain.from_iterable(_read(source, cropping, limits, other_sizes) for source in sources):
        if isinstance(found, Drop):
            drops.append(found)
            continue
        overlap, repeated = max(((found.overlap(other), other.name) for other in kept), default=(0.0, ""))
        if overlap > SAME_OBJECT:
            detail = f"It marks the same object as {repeated}, which it overlaps by {overlap:.0%}."
            drops.append(Drop(found.name, Reason.DUPLICATE, detail, round(overlap, 3)))
            continue
        kept.append(found)
        if len(kept) > limits.foregrounds_per_photo:
            smallest = min(reversed(kept), key=lambda foreground: foreground.share)
            kept.remove(smallest)
            detail = (
                f"The photo has {limits.foregrounds_per_photo} larger foregrounds (--foregrounds-per-photo)."
            )
            drops.append(Drop(smallest.name, Reason.TOO_MANY, detail, round(smallest.share, 5)))
    return kept, drops


def _read(
    source: MaskSource, cropping: Cropping, limits: ForegroundLimits, other_sizes: Collection[Size]
) -> Iterator[Foreground | Drop]:
    try:
        if (size := source.size()) in other_sizes:
            cropping = cropping.centred_in(size)
        elif size not in (cropping.photo_size, cropping.crop.size):
            yield Drop(source.name, Reason.WRONG_SIZE, _sizes(size, cropping))
            return
        objects, labels = source.objects(), source.labels()
        about: dict[str, Any] = {
            "maker": source.maker(),
            "accepted": is_accepted(source.path, source.content()),
            "licence": source.licence,
            "source": source.source,
        }
        first = list(islice(objects, 2))
        for number, mask in enumerate(chain(first, objects), 1):
            name = f"{source.name} #{number}" if len(first) > 1 else source.name
            label = labels[number - 1] if labels else MarkedObject([])
            if isinstance(mask, UnreadableError):
                yield Drop(name, Reason.UNREADABLE_MASK, mask.cause)
                continue
            found = judge_category(name, label, limits.categories) or _fit(name, mask, cropping, limits)
            yield found if isinstance(found, Drop) else replace(found, category=label.category, **about)
    except UnusableError as error:
        yield Drop(source.name, error.reason, error.cause)
    except (UnreadableError, MissingExtraError) as error:
        yield Drop(source.name, Reason.UNREADABLE_MASK, cause_of(error))


def _sizes(size: Size, cropping: Cropping) -> str:
    mask, photo, crop = (
        f"{width} x {height}" for width, height in (size, cropping.photo_size, cropping.crop.size)
    )
    wanted = photo if photo == crop else f"{photo} and its crop {crop}"
    return f"The mask is {mask}, but the photo is {wanted}. Export the mask at the photo's size."


def _fit(name: str, mask: np.ndarray, cropping: Cropping, limits: ForegroundLimits) -> Foreground | Drop:
    """Crop and reduce a mask with its photo."""
    marked = cv2.countNonZero(mask)
    if not marked:
        return Drop(name, Reason.EMPTY_MASK, "The mask marks nothing.")
    if size_of(mask) != cropping.crop.size:
        mask = mask[cropping.crop.slices]
        if (inside := cv2.countNonZero(mask) / marked) < MIN_INSIDE_CROP:
            return Drop(
                name, Reason.OUTSIDE_CROP, f"Only {inside:.0%} of it lies inside the crop.", round(inside, 3)
            )
    foreground = Foreground.of_mask(name, resize_mask(mask, cropping.size))
    share = foreground.share
    covers = f"It covers {share:.2%} of the crop"
    if share < limits.min_foreground or not share:
        return Drop(
            name,
            Reason.TOO_SMALL,
            f"{covers}; --min-foreground is {limits.min_foreground:.2%}.",
            round(share, 5),
        )
    if share > limits.max_foreground:
        return Drop(
            name,
            Reason.TOO_LARGE,
            f"{covers}; --max-foreground is {limits.max_foreground:.0%}.",
            round(share, 5),
        )
    return foreground
