"""Turn a photo's masks into the foregrounds that are worth a composite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import cv2
import numpy as np

from ccbuild import defaults
from ccbuild.curation.photos.real_images import Cropping
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.dataset.masks.sources import MaskSource
from ccbuild.errors import InputError, MissingExtraError, cause_of
from ccbuild.images.boxes import Box
from ccbuild.images.decoding import UnreadableError
from ccbuild.images.masks import resize_mask
from ccbuild.images.pixels import Size, size_of

MIN_INSIDE_CROP = 0.5


@dataclass(frozen=True)
class ForegroundLimits:
    min_share: float = defaults.MIN_FOREGROUND
    max_share: float = defaults.MAX_FOREGROUND
    max_count: int = defaults.FOREGROUNDS_PER_PHOTO

    def __post_init__(self) -> None:
        if not 0 <= self.min_share < self.max_share <= 1:
            raise InputError(
                "--min-foreground and --max-foreground must rise in that order, between 0 and 1."
            )
        if self.max_count < 1:
            raise InputError(f"--foregrounds-per-photo must be 1 or more, not {self.max_count}.")


def choose_foregrounds(
    sources: Sequence[MaskSource], cropping: Cropping, limits: ForegroundLimits
) -> tuple[list[Foreground], list[Drop]]:
    """Return the usable foregrounds in the masks' order, the largest if there are too many, and the drops."""
    kept: list[Foreground] = []
    drops = []
    for found in chain.from_iterable(_read(source, cropping, limits) for source in sources):
        if isinstance(found, Drop):
            drops.append(found)
            continue
        kept.append(found)
        if len(kept) > limits.max_count:
            smallest = min(reversed(kept), key=lambda foreground: foreground.share)
            kept.remove(smallest)
            detail = f"The photo has {limits.max_count} larger foregrounds (--foregrounds-per-photo)."
            drops.append(Drop(smallest.name, Reason.TOO_MANY, detail, round(smallest.share, 5)))
    return kept, drops


def _read(source: MaskSource, cropping: Cropping, limits: ForegroundLimits) -> Iterator[Foreground | Drop]:
    try:
        if (size := source.size()) not in (cropping.photo_size, cropping.crop.size):
            yield Drop(source.name, Reason.WRONG_SIZE, _sizes(size, cropping))
            return
        objects = source.objects()
        first = list(islice(objects, 2))
        for number, mask in enumerate(chain(first, objects), 1):
            name = f"{source.name} #{number}" if len(first) > 1 else source.name
            if isinstance(mask, UnreadableError):
                yield Drop(name, Reason.UNREADABLE_MASK, mask.cause)
                continue
            found = _fit(name, mask, cropping, limits)
            yield found if isinstance(found, Drop) else replace(found, maker=source.maker())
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
    mask = resize_mask(mask, cropping.size)
    box = Box.around(mask)
    share = cv2.countNonZero(mask[box.slices]) / mask.size if box.area else 0.0
    covers = f"It covers {share:.2%} of the crop"
    if share < limits.min_share or not share:
        return Drop(
            name, Reason.TOO_SMALL, f"{covers}; --min-foreground is {limits.min_share:.2%}.", round(share, 5)
        )
    if share > limits.max_share:
        return Drop(
            name, Reason.TOO_LARGE, f"{covers}; --max-foreground is {limits.max_share:.0%}.", round(share, 5)
        )
    return Foreground(name, cropping.size, box, mask[box.slices].copy(), share)
