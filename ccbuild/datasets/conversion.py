"""Turn pairs into an export's files: copied where nothing changes, and otherwise resized and encoded."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ccbuild.datasets.naming import Named
from ccbuild.datasets.pairs import Pair, read_pair_records
from ccbuild.drops import Drop, Reason, UnusableError, drop_for
from ccbuild.errors import FileError
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Size, fit_within, resize, size_of
from ccbuild.images.png import encode_png
from ccbuild.images.reading import UnreadableError, blaming
from ccbuild.images.stored import Header, bare_jpeg, bare_png, read_binary_mask, read_header, read_stored_rgb
from ccbuild.jobs.files import stamp
from ccbuild.jobs.journal import Done
from ccbuild.masks.pictures import read_mask, require_same_size, resize_mask
from ccbuild.options.datasets import Encoding

# A JPEG decodes quicker reduced, by up to 8. A side that this does not divide comes out a little long;
# at twice the size needed, it is still within half a pixel of its mask.
MOST_REDUCTION, OVERSAMPLING = 8, 2


@dataclass(frozen=True)
class Conversion:
    encoding: Encoding
    size: int | None  # the side of a square
    with_png: bool = False

    def target(self, size: Size) -> Size:
        return (self.size, self.size) if self.size else fit_within(size, self.encoding.max_size)


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    png: bytes  # empty unless the conversion asks for it


@dataclass(frozen=True)
class Triple:
    pair: Named
    composite: Picture
    mask: bytes  # a PNG of 0 and 255
    real: Picture
    is_copied: bool


def convert(pairs: Iterable[Named], conversion: Conversion) -> Iterator[Triple | Drop]:
    """Yield each pair's files, or why it has none. Neighbours share the work on a real image or mask."""
    for _, group in groupby(pairs, key=lambda pair: pair.source.real):
        sharing, photo = list(group), None
        for pair in sharing:
            try:
                photo = photo or _Photo(sharing, conversion)
                yield photo.triple(pair)
            except FileError as error:
                yield drop_for(pair.source.name, error, f"{error.path.name}: {error.cause}")


def source_stamps(pairs: Iterable[Named]) -> list[object]:
    """Return what changes when a pair's files or names do."""
    stamped = lru_cache(maxsize=4)(stamp)
    return [
        (pair.key, pair.split, *map(stamped, (pair.source.composite, pair.source.mask, pair.source.real)))
        for pair in pairs
    ]


class _Photo:
    """A real image and its composites: all are copied or all encoded, so that artefacts give no clue."""

    def __init__(self, pairs: Sequence[Named], conversion: Conversion) -> None:
        self._conversion, real = conversion, pairs[0].source.real
        self._headers = {real: read_header(real)}
        self._size = self._headers[real].size
        self._target = conversion.target(self._size)
        for pair in pairs:
            with suppress(UnreadableError):  # that pair is dropped when its turn comes
                self._headers[pair.source.composite] = read_header(pair.source.composite)
        plain = all(_is_plain(header, "JPEG") for header in self._headers.values())
        self._is_copied = plain and self._target == self._size
        is_exact = not any(side % MOST_REDUCTION for side in self._size)
        scale = (1 if is_exact else OVERSAMPLING) * max(np.divide(self._target, self._size))
        self._at_least = math.ceil(scale * max(self._size)) if plain else None
        self._real = self._picture(real)
        self._masks: dict[Path, bytes] = {}

    def triple(self, pair: Named) -> Triple:
        composite, mask = pair.source.composite, pair.source.mask
        require_same_size(
            composite, (self._headers.get(composite) or read_header(composite)).size, self._size
        )
        if mask not in self._masks:
            self._masks[mask] = self._mask(mask)
        return Triple(pair, self._picture(composite), self._masks[mask], self._real, self._is_copied)

    def _picture(self, path: Path) -> Picture:
        with_png = self._conversion.with_png
        if self._is_copied:
            return Picture(_copy_of_jpeg(path), encode_png(read_stored_rgb(path)[0]) if with_png else b"")
        pixels = _resized(read_stored_rgb(path, self._at_least)[0], self._target)
        jpeg = encode_jpeg(pixels, self._conversion.encoding.quality)
        return Picture(jpeg, encode_png(pixels) if with_png else b"")

    def _mask(self, path: Path) -> bytes:
        binary, header = read_binary_mask(path)
        require_same_size(path, header.size, self._size)
        # Any other kind of mask is read as make-composites would read it.
        is_sound = binary is not None and _is_plain(header, "PNG")
        mask = resize_mask(binary if binary is not None and is_sound else read_mask(path), self._target)
        if not cv2.hasNonZero(mask):
            raise UnusableError(path, "It marks no pixel at {}x{}.".format(*self._target), Reason.EMPTY_MASK)
        return bare_png(path.read_bytes()) if is_sound and self._target == self._size else encode_png(mask)


def _is_plain(header: Header, kind: str) -> bool:
    """Whether every trainer reads the file alike, as it is."""
    return header.format == kind and header.mode in ("L", "RGB") and not header.is_turned


def _copy_of_jpeg(path: Path) -> bytes:
    with blaming(path):
        if copy := bare_jpeg(path.read_bytes()):
            return copy
    raise UnreadableError(path, "The file is truncated.")


def _resized(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Average over areas along a side that shrinks, and interpolate along one that grows."""
    width, height = size_of(pixels)
    shrunk = resize(pixels, (min(width, size[0]), min(height, size[1])))
    return shrunk if size_of(shrunk) == size else cv2.resize(shrunk, size, interpolation=cv2.INTER_CUBIC)


@dataclass
class Outcome:
    """Of one task, or of all."""

    drops: list[Drop] = field(default_factory=list)
    copied: int = 0  # pairs whose JPEGs were not encoded again

    @classmethod
    def of_results(cls, results: list[dict[str, Any]]) -> "Outcome":
        drops = [Drop.from_json(row) for result in results for row in result["drops"]]
        return cls(sorted(drops, key=lambda drop: drop.name), sum(result["copied"] for result in results))

    def keep(self, converted: Iterable[Triple | Drop]) -> Iterator[Triple]:
        """Yield the triples, and note the rest."""
        for each in converted:
            if isinstance(each, Drop):
                self.drops.append(each)
            else:
                self.copied += each.is_copied
                yield each

    def done(self, files: Iterable[str]) -> Done:
        # A read error may pass, so a task that dropped a pair is tried again.
        return Done(asdict(self), list(files), lasting=not self.drops)


def described(pairs: Iterable[Named]) -> Iterator[tuple[Named, Pair]]:
    """Yield each pair once, with its line of pairs.jsonl. Where the source has none, a photo is a scene."""
    by_folder: dict[Path, dict[str, Named]] = defaultdict(dict)
    for pair in pairs:
        by_folder[pair.source.folder][pair.source.file] = pair
    for folder, left in by_folder.items():
        for record in read_pair_records(folder):
            if found := left.pop(record.file, None):
                yield found, _record(found, record)
        yield from ((pair, _record(pair, Pair())) for pair in left.values())


def _record(pair: Named, source: Pair) -> Pair:
    composite, mask, real = pair.files.values()
    record = replace(
        source, composite=composite, mask=mask, real=real, split=pair.split, scene=source.scene or pair.photo
    )
    return replace(record, renamed_from=pair.source.name) if pair.is_renamed else record
