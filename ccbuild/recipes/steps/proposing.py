"""The proposals for one photo or scene."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ccbuild.curation.photos.real_images import judge_unchanged, read_real
from ccbuild.curation.segmenting.prompts import Guess
from ccbuild.curation.segmenting.proposals import propose
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.scenes import Scene
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size, shrink, size_of, to_float
from ccbuild.images.reading import photo_size, read_photo

PICTURE_SIDE = 2048
SHOTS_COMPARED, COMPARED_SIDE = 12, 128


@dataclass(frozen=True)
class PhotoFile:
    path: Path
    photo: Photo

    @property
    def name(self) -> str:
        return self.photo.name


@dataclass(frozen=True)
class Proposed:
    photo: Photo
    guesses: list[Guess]  # about its crop, best first

    def masks(self) -> Iterator[np.ndarray]:
        """Yield masks of the photo's size, not the crop's, so that they outlast a change of crop."""
        size, crop = self.photo.size, self.photo.crop
        assert size
        assert crop
        for guess in self.guesses:
            mask = np.zeros(size[::-1], np.uint8)
            mask[crop.slices] = guess.mask(crop.size)
            yield mask


@dataclass(frozen=True)
class Proposer:
    model: str
    device: str

    def __call__(self, subject: PhotoFile | Scene) -> Proposed | Drop:
        from ccbuild.models.computing import using_threads
        from ccbuild.models.sam import load_sam

        sam = load_sam(self.model, self.device)
        try:
            file = subject if isinstance(subject, PhotoFile) else _clearest_shot(subject)
            picture = read_real(file.path, file.photo, PICTURE_SIDE)
        except (InputError, MissingExtraError) as error:
            return Drop(subject.name, Reason.UNREADABLE, str(error))
        if isinstance(subject, PhotoFile) and (drop := judge_unchanged(file.path, file.photo)):
            return drop
        with using_threads(1):  # sums differ with the number of threads, and so would the masks
            guesses = propose(picture, sam.encode, _charts_in_crop(file.photo, size_of(picture)))
        if not guesses:
            return Drop(subject.name, Reason.NO_MASK, "No distinct object of a useful size was found.")
        return Proposed(file.photo, guesses)


def _clearest_shot(scene: Scene) -> PhotoFile:
    """Of a few shots, the one with the least in deep shadow or blown out."""
    clarity, failure = {}, None
    for shot in scene.shots[:: -(-len(scene.shots) // SHOTS_COMPARED)]:
        try:
            tones = to_float(shrink(read_photo(shot.path, COMPARED_SIDE), COMPARED_SIDE))
        except (InputError, MissingExtraError) as error:
            failure = error
        else:
            clarity[shot] = float(np.mean(tones * (1 - tones)))
    if failure and not clarity:
        raise failure
    best = max(clarity, key=clarity.__getitem__)
    size = photo_size(best.path)
    return PhotoFile(best.path, Photo(best.name, best.id, size, crop=Box.whole(size)))


def _charts_in_crop(photo: Photo, size: Size) -> np.ndarray:
    """Return a uint8 mask of the charts in the crop, reduced to `size`. A person's crop may hold one."""
    assert photo.crop
    charts = np.zeros(size[::-1], np.uint8)
    for outline in (chart.outline for chart in photo.charts if chart.outline.size):
        points = (outline - photo.crop[:2]) * np.divide(size, photo.crop.size)
        cv2.fillConvexPoly(charts, points.round().astype(np.int32), 255)
    return charts
