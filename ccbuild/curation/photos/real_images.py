"""Turn a kept photo into its real image: decode, crop, develop if it is linear, and reduce if asked."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.names import fold, without_suffix
from ccbuild.dataset.work.photo import Photo
from ccbuild.images.boxes import Box
from ccbuild.images.developing import develop
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Size, fit_within, resize, size_of
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import checksum
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

# A JPEG decodes quicker reduced. At twice the size needed, the crop's edge is off by a quarter pixel at most.
OVERSAMPLING = 2


@dataclass(frozen=True)
class Cropping:
    """How a photo becomes a real image."""

    photo_size: Size
    crop: Box
    size: Size  # the crop's, or less


def cropping_of(photo: Photo, max_size: int | None = None) -> Cropping:
    assert photo.size
    assert photo.crop
    return Cropping(photo.size, photo.crop, fit_within(photo.crop.size, max_size))


def judge_unchanged(path: Path, photo: Photo) -> Drop | None:
    """Return a drop if the file is no longer the one that was measured."""
    if checksum(path) == photo.checksum:
        return None
    detail = "It has changed since its chart was read. Run extract-checkers again."
    return Drop(photo.name, Reason.CHANGED, detail)


def read_real(path: Path, photo: Photo, max_size: int | None = None) -> np.ndarray:
    """Return the photo's crop as sRGB, uint8 or uint16, with no side above `max_size`."""
    cropping = cropping_of(photo, max_size)
    picture = read_photo(
        path,
        math.ceil(OVERSAMPLING * max(cropping.photo_size) * max(cropping.size) / max(cropping.crop.size)),
    )
    scale = np.tile(np.divide(size_of(picture), cropping.photo_size), 2)
    x, y, width, height = np.rint(np.multiply(cropping.crop, scale)).astype(int).tolist()
    crop = picture[Box(x, y, max(width, 1), max(height, 1)).slices]
    return resize(develop(crop, photo.development) if photo.development else crop, cropping.size)


@dataclass(frozen=True)
class CropTask:
    """Saves a crop for labelling."""

    path: Path
    photo: Photo
    name: str

    def key(self) -> object:
        return self.name, self.photo.checksum, self.photo.crop, self.photo.development

    def run(self, output: Output) -> Done:
        output.write(self.name, encode_jpeg(read_real(self.path, self.photo)))
        return Done(None, [self.name])


def crop_tasks(folder: Path, photos: Sequence[Photo]) -> list[CropTask]:
    """A crop keeps its photo's subfolder and stem, so that a mask named after it finds the photo."""
    taken = Counter(fold(without_suffix(photo.name)) for photo in photos)
    stems = {p.name: without_suffix(p.name) for p in photos if taken[fold(without_suffix(p.name))] == 1}
    return [CropTask(folder / p.name, p, f"crops/{stems.get(p.name, p.name)}.jpg") for p in photos if p.kept]
