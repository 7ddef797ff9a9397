"""Look at one real image with its masks and composites, decoding each file once."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from ccbuild.charts.finding import find_charts
from ccbuild.datasets.backgrounds import Background, Mismatch
from ccbuild.datasets.changed_cells import RealJpeg
from ccbuild.datasets.faults import DatasetFault, Rule, fault_in
from ccbuild.datasets.layout import ListedPair
from ccbuild.duplicates.fingerprints import fingerprint
from ccbuild.images.pixels import to_mask
from ccbuild.images.reading import UnreadableError
from ccbuild.images.stored import Header, read_binary_mask, read_stored_rgb

Pixels = TypeVar("Pixels")


@dataclass
class Inspection:
    root: Path
    faults: list[DatasetFault] = field(default_factory=list)
    fingerprint: bytes | None = None  # of the real image, if wanted and readable

    def add_fault(self, path: Path, rule: Rule, detail: str) -> None:
        self.faults.append(fault_in(self.root, path, rule, detail))


def inspect_photo(root: Path, pairs: Sequence[ListedPair], *, with_fingerprint: bool) -> Inspection:
    """`pairs` share a real image. What one fault keeps from being judged is not reported as well."""
    found = Inspection(root)
    real, header = _read(found, pairs[0].real, read_stored_rgb) or (None, None)
    if real is not None:
        charts = find_charts(real)
        for x, y in (chart.centres.mean(axis=0) for chart in charts):
            detail = f"A colour chart near x={x:.0f}, y={y:.0f} gives the light away."
            found.add_fault(pairs[0].real, Rule.CHART_IN_VIEW, detail)
        if with_fingerprint:
            found.fingerprint = fingerprint(real, [chart.outline for chart in charts]).to_bytes()
    jpeg, by_mask = None, defaultdict(list)
    if header and header.format == "JPEG" and not header.is_turned:
        with suppress(OSError, ValueError):
            jpeg = RealJpeg(pairs[0].real.read_bytes())
    for pair in pairs:
        by_mask[pair.mask].append(pair)
    for path, sharing in by_mask.items():
        mask = _usable_mask(found, path, header)
        background = (
            None if real is None or header is None or mask is None else Background(real, header, mask)
        )
        for pair in sharing:
            with suppress(
                OSError, ValueError
            ):  # in any doubt the whole file is decoded, which names the fault
                if jpeg and background and background.is_kept(*jpeg.changes_in(pair.composite.read_bytes())):
                    continue
            composite = _read(found, pair.composite, read_stored_rgb)
            if composite and _fits(found, pair.composite, composite[1], header) and background:
                _judge_background(found, pair, background.mismatch(*composite))
    return found


def _judge_background(found: Inspection, pair: ListedPair, mismatch: Mismatch | None) -> None:
    if mismatch:
        x, y, width, height = mismatch.box
        detail = (
            f"{100 * mismatch.share:.3g}% of the background differs from {pair.real.name}, by up to "
            f"{mismatch.levels:.0f} levels, within {width}x{height} pixels from x={x}, y={y}."
        )
        found.add_fault(pair.composite, Rule.BACKGROUND_DIFFERS, detail)


def _usable_mask(found: Inspection, path: Path, real: Header | None) -> np.ndarray | None:
    """Return the mask, or what its maker meant by it, if it can tell the background."""
    if not (stored := _read(found, path, read_binary_mask)):
        return None
    mask, header = stored
    if mask is None:
        found.add_fault(path, Rule.MASK_NOT_BINARY, "It holds values other than 0 and 255.")
        # A soft edge blends the composite wherever the mask is not black.
        mask = to_mask(read_stored_rgb(path)[0].max(axis=2) > 0)
    elif not cv2.hasNonZero(mask):
        found.add_fault(path, Rule.EMPTY_MASK, "It marks no foreground.")
    elif mask.min():
        found.add_fault(path, Rule.FULL_MASK, "It leaves no background to harmonize with.")
    return mask if _fits(found, path, header, real) and cv2.hasNonZero(mask) else None


def _read(
    found: Inspection, path: Path, read: Callable[[Path], tuple[Pixels, Header]]
) -> tuple[Pixels, Header] | None:
    try:
        pixels, header = read(path)
    except UnreadableError as error:
        found.add_fault(path, Rule.UNREADABLE if os.path.lexists(path) else Rule.MISSING, error.cause)
        return None
    if header.is_turned:
        found.add_fault(
            path, Rule.TURNED, "An EXIF tag turns it, which some trainers obey and others ignore."
        )
    return pixels, header


def _fits(found: Inspection, path: Path, header: Header, real: Header | None) -> bool:
    if real and header.size != real.size:
        detail = "It is {}x{}, but its real image is {}x{}.".format(*header.size, *real.size)
        found.add_fault(path, Rule.WRONG_SIZE, detail)
        return False
    return True
