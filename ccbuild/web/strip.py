"""A foreground under a few changes, drawn and filtered as make-composites does."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from ccbuild.composites.builder import Builder, Mixture, composites
from ccbuild.composites.edits import EditInputs
from ccbuild.composites.photos import MaskedPhoto, MaskedPhotos
from ccbuild.composites.planning import mix_edits
from ccbuild.curation.work import Photo, Work
from ccbuild.datasets.layout import Split
from ccbuild.datasets.splits import Member, Splits, StoredSplits
from ccbuild.drops import Drops
from ccbuild.images.pixels import Box, shrink, size_of, to_mask
from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.sources import MaskSource
from ccbuild.options.datasets import SPECTRAL, EditChoice, EditOptions
from ccbuild.reports.pages import inline_picture

CHANGES = 6
MOST_PHOTOS = 24  # that lend their lights or objects
SIDE = 320
SURROUNDINGS = 0.3  # of the object's side, to judge it against


def light_strip(
    work: Work,
    photo: Photo,
    picture: np.ndarray,
    mask: np.ndarray,
    *,
    choice: EditChoice | None = None,
    masks: Mapping[str, list[MaskSource]] | None = None,
) -> list[dict[str, str]]:
    """Return captioned pictures: the real one, then its changes. `mask` covers the picture at any size."""
    mask = cv2.resize(mask, size_of(picture))
    if not mask.any():
        return []
    window = Box.around(mask).grown(SURROUNDINGS, size_of(picture))
    real = np.ascontiguousarray(shrink(picture[window.slices], SIDE))
    foreground = Foreground.of_mask(photo.name, to_mask(shrink(mask[window.slices], SIDE) > 127))
    shown = {"as photographed": real}
    if foreground.share:
        chosen = Builder(
            _mixture(work, photo, choice or EditChoice(), masks or {}), photo, Split.TRAIN, CHANGES
        ).choose(real, foreground)
        for pair, pixels in composites(chosen, real, foreground):
            shown[caption := pair.caption] = real.copy()
            shown[caption][foreground.box.slices] = pixels
    return [{"caption": caption, "picture": inline_picture(pixels)} for caption, pixels in shown.items()]


def _mixture(work: Work, photo: Photo, choice: EditChoice, masks: Mapping[str, list[MaskSource]]) -> Mixture:
    """There are no splits yet, so any other scene may lend its light or its objects."""
    others = [p for p in work.photos if p.kept and p.scene != photo.scene]
    charted, masked = [p for p in others if p.charts], [p for p in others if p.name in masks]
    some = list(dict.fromkeys([photo, *_spread(charted), *_spread(masked)]))
    options = EditOptions(**vars(choice.part(EditChoice)), masks=work.folder, test_fraction=0, workers=1)
    if photo.charts and len(charted) < CHANGES and not options.lights and not options.edits:
        options = replace(options, lights=SPECTRAL)
    members = [Member(p.name, p.checksum, str(p.scene), p.id) for p in some]
    splits = Splits(members, (), options, StoredSplits(), StoredSplits())
    lenders = [MaskedPhoto(work.photos_folder / p.name, p, masks.get(p.name, [])) for p in some]
    return mix_edits(
        EditInputs(MaskedPhotos(replace(work, photos=some), lenders, Drops(), []), splits, options, [])
    )


def _spread(photos: list[Photo]) -> list[Photo]:
    return photos[:: max(len(photos) // MOST_PHOTOS, 1)]
