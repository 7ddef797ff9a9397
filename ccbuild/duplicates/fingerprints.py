"""What is kept of a photo in order to recognise its scene: under 60 kB, whatever the photo's size."""

import base64
import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import cv2
import numpy as np
from PIL import Image

from ccbuild.duplicates.features import DESCRIPTOR_LENGTH, Features, find_features
from ccbuild.errors import InputError
from ccbuild.images.arrays import as_picture
from ccbuild.images.pixels import Size, halve_towards, resize, resize_quickly, size_of, to_uint8, white_level

WORKING_PIXELS = 400 * 300  # more finds no further scenes
PLAIN_BELOW = 60  # features
SKETCH_REDUCTION = 4
SWATCH_SIDE, THUMBNAIL_SIDE = 16, 8
TOE = 0.03  # added before the logarithm, as a share of the bright tones, so that shadow noise stays small

_FORMAT = b"ccF1"
_HEADER = struct.Struct("<4s16sQ5H")


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Charts are blanked in `sketch` and `features`. The rest tells copies, and sees the whole photo."""

    digest: bytes  # equal for equal pictures
    picture_hash: int  # imagehash's 64-bit difference hash
    swatch: np.ndarray  # (SWATCH_SIDE, SWATCH_SIDE, 3) uint8 RGB
    size: Size  # of the reduced picture in which the features lie
    sketch: np.ndarray  # that picture's tones, reduced further, as uint8; 0 where blanked
    features: Features

    def mirrored(self) -> "Fingerprint":
        """Return the fingerprint of the photo flipped left to right, but for its digest and hash."""
        swatch, sketch = (cv2.flip(picture, 1) for picture in (self.swatch, self.sketch))
        return replace(self, swatch=swatch, sketch=sketch, features=self.features.mirrored(self.size[0]))

    def hashes(self) -> list[int]:
        """Return its hash, and those of its turns and flips if it has few features."""
        if len(self.features) >= PLAIN_BELOW:
            return [self.picture_hash]
        return sorted({self.picture_hash, *map(_hash, orientations(self.swatch)[1:])})

    def to_bytes(self) -> bytes:
        features = self.features
        header = _HEADER.pack(
            _FORMAT, self.digest, self.picture_hash, *self.size, *self.sketch.shape, len(features)
        )
        frames = np.stack([features.points, features.axes]).astype("<c8")
        nibbles = features.descriptors[:, : DESCRIPTOR_LENGTH // 2] << 4
        nibbles |= features.descriptors[:, DESCRIPTOR_LENGTH // 2 :]
        return b"".join([header, *(part.tobytes() for part in (frames, nibbles, self.swatch, self.sketch))])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Fingerprint":
        """Return what `to_bytes` wrote. Raises ValueError if the bytes are cut short or of another format."""
        if len(stored) < _HEADER.size or not stored.startswith(_FORMAT):
            raise ValueError("Not a fingerprint of this version of ccbuild.")
        _, digest, picture_hash, width, height, rows, columns, count = _HEADER.unpack_from(stored)
        ends = np.cumsum([16 * count, DESCRIPTOR_LENGTH // 2 * count, 3 * SWATCH_SIDE**2])
        if len(stored) != _HEADER.size + ends[-1] + rows * columns:
            raise ValueError("The fingerprint is cut short.")
        frames, nibbles, swatch, sketch = np.split(np.frombuffer(stored[_HEADER.size :], np.uint8), ends)
        points, axes = frames.view("<c8").reshape(2, count)
        nibbles = nibbles.reshape(count, DESCRIPTOR_LENGTH // 2)
        return cls(
            digest=digest,
            picture_hash=picture_hash,
            swatch=swatch.reshape(SWATCH_SIDE, SWATCH_SIDE, 3),
            size=(width, height),
            sketch=sketch.reshape(rows, columns),
            features=Features(points, axes, np.hstack([nibbles >> 4, nibbles & 15])),
        )


@dataclass(frozen=True)
class FingerprintFile(Sequence[Fingerprint]):
    """Fingerprints that wait in a file, so that memory does not grow with their number."""

    file: IO[bytes]
    bounds: list[int] = field(default_factory=lambda: [0])

    def add(self, stored: bytes) -> None:
        self.file.seek(self.bounds[-1])
        self.bounds.append(self.bounds[-1] + self.file.write(stored))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> Fingerprint:  # type: ignore[override]
        start, end = self.bounds[index], self.bounds[index + 1]
        self.file.seek(start)
        return Fingerprint.from_bytes(self.file.read(end - start))


@contextmanager
def temporary_fingerprints() -> Iterator[FingerprintFile]:
    with TemporaryFile() as file:
        yield FingerprintFile(file)


def read_stored(path: Path) -> Fingerprint:
    """Return a fingerprint of a WORK."""
    try:
        return Fingerprint.from_bytes(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: is missing or damaged. Run extract-checkers again.") from error


def fingerprint(picture: np.ndarray, outlines: Iterable[np.ndarray] = ()) -> Fingerprint:
    """Return the fingerprint of an upright RGB picture, encoded or linear, with `outlines` blanked.

    Each outline is an (n, 2) polygon of (x, y) in the picture's pixels.
    """
    picture = as_picture(picture)
    size = _scaled(size_of(picture), (WORKING_PIXELS / picture[..., 0].size) ** 0.5)
    small = resize_quickly(halve_towards(picture, size), size)
    blanked = np.zeros(small.shape[:2], np.uint8)
    for outline in outlines:
        cv2.fillPoly(
            blanked, [np.rint(np.multiply(outline, size) / size_of(picture)).astype(np.int32)], [255]
        )
    tones = _log_tones(small)
    sketch_size = _scaled(size, 1 / SKETCH_REDUCTION)
    sketch = np.clip(resize_quickly(tones, sketch_size), 1, 255).astype(np.uint8)
    if cv2.hasNonZero(blanked):
        sketch[resize(blanked, sketch_size) > 0] = 0
    swatch = to_uint8(resize_quickly(small, (SWATCH_SIDE, SWATCH_SIDE)))
    return Fingerprint(
        digest=hashlib.sha256(repr(size).encode() + small.tobytes()).digest()[:16],
        picture_hash=_hash(swatch),
        swatch=swatch,
        size=size,
        sketch=sketch,
        features=find_features(tones, blanked > 0),
    )


def orientations(picture: np.ndarray) -> np.ndarray:
    """Return a square picture in all 8 turns and flips, first as it is."""
    flips = [picture, picture[::-1], picture[:, ::-1], picture[::-1, ::-1]]
    return np.array([*flips, *(each.swapaxes(0, 1) for each in flips)])


def _hash(swatch: np.ndarray) -> int:
    import imagehash  # machines that only train often lack it

    return int(np.packbits(imagehash.dhash(Image.fromarray(swatch)).hash).view(">u8")[0])


def _scaled(size: Size, scale: float) -> Size:
    """Return `size` scaled down, never up."""
    width, height = (max(round(side * min(scale, 1)), 1) for side in size)
    return width, height


def _log_tones(picture: np.ndarray) -> np.ndarray:
    """Return the grey picture's logarithm, on about 0-200.

    Exposure and white balance then only add a constant, and a tone curve nearly only scales it.
    """
    grey = cv2.cvtColor(picture.astype(np.float32), cv2.COLOR_RGB2GRAY)
    sample = np.sort(grey[::4, ::4], axis=None)
    bright = max(float(sample[int(0.99 * len(sample))]), 1e-3 * white_level(picture))
    return 40 * cv2.log(1 + np.maximum(grey, 0) / (TOE * bright))


def thumbnail(picture: np.ndarray) -> str:
    """Return a uint8 RGB picture's 8 x 8 mean colours as text: all that a RUN keeps of a photo."""
    small = cv2.resize(picture, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return base64.b64encode(small.tobytes()).decode()


def thumbnail_pixels(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)
