"""iHarmony4's edit: give the foreground the colour statistics of another object."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ccbuild.composites.edits import Change, Edit, EditInputs, Pool, random_for
from ccbuild.composites.edits.tables import OWN_COLOURS, ColourChange, colours_of
from ccbuild.composites.photos import MaskedPhoto
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.drops import Drops
from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear, to_float, to_uint8
from ccbuild.jobs.files import checksum_of, digest
from ccbuild.jobs.parallel import LazyList, run_tasks
from ccbuild.options.datasets import ForegroundLimits

MOST_PHOTOS = 4000  # that lend their objects in each split
READ_SIZE = 256
COLOURS = 256  # kept of each object
DARK = 0.02  # added before a logarithm
NOISE = 0.01  # a spread of colours that every object is granted, so that a flat one's is not stretched
MAX_STRETCH = 3.0
QUANTILES = np.linspace(0.02, 0.98, 9)

# Reinhard et al. (2001): from RGB to cone responses, and from their logarithms to decorrelated axes.
TO_LMS = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]], np.float32)
TO_AXES = (np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])).astype(np.float32)
FROM_LMS = np.linalg.inv(TO_LMS)


def reinhard(colours: np.ndarray, original: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Match the mean and spread on each axis of Ruderman's logarithmic colour space."""
    colours, original, reference = (
        np.log(c @ TO_LMS.T + DARK) @ TO_AXES.T for c in (colours, original, reference)
    )
    (start, before), (end, after) = _moments(original), _moments(reference)
    stretch = np.sqrt(after.diagonal() / before.diagonal()).clip(max=MAX_STRETCH)
    return (np.exp((colours @ np.diag(stretch) + (end - start * stretch)) @ TO_AXES) - DARK) @ FROM_LMS.T


def covariance(colours: np.ndarray, original: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Match the mean and covariance in linear RGB, moving colours least (Pitié and Kokaram, 2007)."""
    (start, before), (end, after) = (_moments(srgb_to_linear(each)) for each in (original, reference))
    root, inverse = _roots(before)
    matrix = inverse @ _roots(root @ after @ root)[0] @ inverse
    return linear_to_srgb(srgb_to_linear(colours) @ matrix + (end - start @ matrix))


def histogram(colours: np.ndarray, original: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Match each channel's histogram at nine quantiles, which keeps the curves smooth."""
    before, after = (
        np.sort(each.T)[:, (QUANTILES * len(each)).astype(int)] for each in (original, reference)
    )
    before = before + NOISE * (2 * QUANTILES - 1)  # so that it rises strictly
    curves = zip(colours.T, before, after, strict=True)
    return np.stack([np.interp(c, [-DARK, *old, 1 + DARK], [0, *new, 1]) for c, old, new in curves], axis=1)


TRANSFERS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "reinhard": reinhard,
    "covariance": covariance,
    "histogram": histogram,
}


@dataclass(frozen=True, eq=False)
class ReferenceObject:
    name: str  # of its mask
    photo: str
    checksum: str | None
    scene: str
    category: str | None
    colours: np.ndarray  # (n, 3) uint8


@dataclass(frozen=True, eq=False)
class Transfer(ColourChange):
    reference: ReferenceObject
    method: str

    def record(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "reference": self.reference.photo,
            "reference_checksum": self.reference.checksum,
            "parameters": {"reference_mask": self.reference.name},
        }

    def key(self) -> object:
        return self.record(), checksum_of([self.reference.colours.tobytes()])

    def map_colours(self, colours: np.ndarray, original: np.ndarray) -> np.ndarray:
        return TRANSFERS[self.method](colours, original, to_float(self.reference.colours))


class TransferEdit(Edit):
    goes_by_category = True
    sample_pixels = OWN_COLOURS

    def __init__(self, inputs: EditInputs) -> None:
        options, objects = inputs.options, defaultdict(list)
        self._seed, read = options.seed, partial(_objects, options.part(ForegroundLimits))
        for split in Split:
            photos = [
                each for each in inputs.photos.masked if inputs.splits.by_photo[each.photo.name] == split
            ]
            photos = sorted(photos, key=lambda each: digest(options.seed, each.photo.name))[:MOST_PHOTOS]
            for found in run_tasks(read, photos, label=f"Reading {split} objects", workers=options.workers):
                for each in found:
                    for category in {None, each.category}:
                        objects[split, category].append(each)
        self._pools = {key: Pool(some, options.seed) for key, some in objects.items()}

    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        pool = self._pools.get((split, category))
        references = pool.draw(photo, count, shuffle) if pool else []
        methods = random_for(self._seed, photo, shuffle).choice(list(TRANSFERS), count).tolist()
        return LazyList(lambda number: Transfer(references[number], methods[number]), range(len(references)))

    def describe(self) -> str:
        return (
            "The foreground takes the colour statistics of an object from another scene of its split, and of "
            "its category if known, as in iHarmony4: by Reinhard's transfer, covariance or histograms."
        )


def _objects(limits: ForegroundLimits, masked: MaskedPhoto) -> list[ReferenceObject]:
    photo, objects = masked.photo, []
    real, foregrounds = masked.read(limits, Drops(), READ_SIZE) or (np.empty(0), [])
    for foreground in foregrounds:
        colours = colours_of(real, foreground)
        some = to_uint8(colours[:: -(-len(colours) // COLOURS)])
        objects.append(
            ReferenceObject(
                foreground.name, photo.name, photo.checksum, str(photo.scene), foreground.category, some
            )
        )
    return objects


def _moments(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = np.full(len(colours), 1 / len(colours), np.float32) @ colours
    centred = colours - mean
    return mean, centred.T @ centred / len(colours) + NOISE**2 * np.eye(3, dtype=np.float32)


def _roots(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a covariance's square root, and the inverse of that."""
    sizes, axes = np.linalg.eigh(matrix)
    roots = np.sqrt(np.maximum(sizes, 1e-12))
    return axes * roots @ axes.T, axes / roots @ axes.T
