"""A foreground under a few changes, drawn and filtered as make-composites does."""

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
from ccbuild.options.datasets import SPECTRAL, EditOptions
from ccbuild.reports.pages import inline_picture

CHANGES = 6
MOST_PHOTOS = 40  # that lend their lights or objects
SIDE = 320
SURROUNDINGS = 0.3  # of the object's side, to judge it against


def light_strip(work: Work, photo: Photo, picture: np.ndarray, mask: np.ndarray) -> list[dict[str, str]]:
    """Return captioned pictures: the real one, then its changes. `mask` covers the picture at any size."""
    mask = cv2.resize(mask, size_of(picture))
    if not mask.any():
        return []
    window = Box.around(mask).grown(SURROUNDINGS, size_of(picture))
    real = np.ascontiguousarray(shrink(picture[window.slices], SIDE))
    foreground = Foreground.of_mask(photo.name, to_mask(shrink(mask[window.slices], SIDE) > 127))
    shown = {"as photographed": real}
    if foreground.share:
        chosen = Builder(_mixture(work, photo), photo, Split.TRAIN, CHANGES).choose(real, foreground)
        for pair, pixels in composites(chosen, real, foreground):
            shown[pair.reference] = real.copy()
            shown[pair.reference][foreground.box.slices] = pixels
    return [{"caption": caption, "picture": inline_picture(pixels)} for caption, pixels in shown.items()]


def _mixture(work: Work, photo: Photo) -> Mixture:
    """There are no splits yet, so any other scene may lend its light; if too few do, they are rendered."""
    others = [p for p in work.photos if p.kept and p.charts and p.scene != photo.scene]
    some = [photo, *others[:: max(len(others) // MOST_PHOTOS, 1)]]
    options = EditOptions(
        masks=work.folder, test_fraction=0, lights=SPECTRAL if len(others) < CHANGES else None
    )
    members = [Member(p.name, p.checksum, str(p.scene), p.id, lends_light=True) for p in some]
    splits = Splits(members, (), options, StoredSplits(), StoredSplits())
    photos = MaskedPhotos(
        replace(work, photos=some), [MaskedPhoto(work.photos_folder / photo.name, photo, [])], Drops(), []
    )
    return mix_edits(EditInputs(photos, splits, options, []))
