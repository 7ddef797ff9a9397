"""Turn a kept photo into its real image: decode, crop, develop if it is linear, and reduce if asked."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ccbuild.curation.pairing.foregrounds import Frame
from ccbuild.dataset.names import fold, without_suffix
from ccbuild.dataset.work.photo import Photo
from ccbuild.images.boxes import Box
from ccbuild.images.developing import develop
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import fit_within, resize, size_of
from ccbuild.images.reading import read_photo
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

# A JPEG decodes quicker reduced. At twice the size needed, the crop's edge is off by a quarter pixel at most.
OVERSAMPLING = 2


def frame_of(photo: Photo, max_size: int | None = None) -> Frame:
    assert photo.size
    assert photo.crop
    return Frame(photo.size, photo.crop, fit_within(photo.crop.size, max_size))


def read_real(path: Path, photo: Photo, max_size: int | None = None) -> np.ndarray:
    """Return the photo's crop as sRGB, uint8 or uint16, with no side above `max_size`."""
    frame = frame_of(photo, max_size)
    picture = read_photo(
        path, math.ceil(OVERSAMPLING * max(frame.photo_size) * max(frame.size) / max(frame.crop.size))
    )
    scale = np.tile(np.divide(size_of(picture), frame.photo_size), 2)
    x, y, width, height = np.rint(np.multiply(frame.crop, scale)).astype(int).tolist()
    crop = picture[Box(x, y, max(width, 1), max(height, 1)).slices]
    return resize(develop(crop, photo.development) if photo.development else crop, frame.size)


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
