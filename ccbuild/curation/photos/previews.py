"""A linear frame's preview waits for its camera's other frames, and is developed from a small negative."""

from dataclasses import dataclass

import numpy as np

from ccbuild.dataset.work import work_folder as work
from ccbuild.dataset.work.photo import Photo
from ccbuild.images.developing import develop
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.negatives import encode_negative, read_negative
from ccbuild.images.pixels import shrink
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

PREVIEW_SIDE = 480
PREVIEW_QUALITY = 82


def preview_or_negative(photo: Photo, picture: np.ndarray) -> dict[str, bytes]:
    """Return the name and content of the small copy that is kept of a decoded picture."""
    small = shrink(picture, PREVIEW_SIDE)
    if photo.frame:
        return {_negative_name(photo): encode_negative(small, photo.frame.floor, photo.frame.peak)}
    return {work.preview_name(photo.id): encode_jpeg(small, PREVIEW_QUALITY)}


@dataclass(frozen=True)
class PreviewTask:
    photo: Photo

    def key(self) -> object:
        return self.photo.id, self.photo.checksum, self.photo.development

    def run(self, output: Output) -> Done:
        photo, name = self.photo, work.preview_name(self.photo.id)
        assert photo.frame
        negative = read_negative(output.folder / _negative_name(photo), photo.frame.floor, photo.frame.peak)
        preview = develop(negative, photo.development) if photo.development else negative
        output.write(name, encode_jpeg(preview, PREVIEW_QUALITY))
        return Done(None, [name])


def _negative_name(photo: Photo) -> str:
    return f"negatives/{photo.id}.jpg"
