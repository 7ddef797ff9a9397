"""A foreground under a few reference lights, much as make-composites will relight it."""

from functools import cache

import cv2
import numpy as np

from ccbuild import defaults
from ccbuild.curation.pairing.references import Draw, Pool
from ccbuild.dataset.references import Reference, spectral_references
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import Work
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import shrink, size_of
from ccbuild.lights.relighting import relight
from ccbuild.reports.pages import inline_picture

LIGHTS = 6
CANDIDATES = 4 * LIGHTS
SIDE = 320
SURROUNDINGS = 0.3  # of the object's side, to judge it against


def light_strip(work: Work, photo: Photo, picture: np.ndarray, mask: np.ndarray) -> list[dict[str, str]]:
    """Return captioned pictures: the real one, then the relit ones. `mask` covers the picture at any size."""
    mask = cv2.resize(mask, size_of(picture))
    if not mask.any():
        return []
    window = Box.around(mask).grown(SURROUNDINGS, size_of(picture))
    real = np.ascontiguousarray(shrink(picture[window.slices], SIDE))
    mask = np.ascontiguousarray(shrink(mask[window.slices], SIDE))
    shown = {"as photographed": real}
    if (mask > 127).any() and (not photo.charts or photo.charts[0].usable.any()):
        draw = Draw(photo.light, _candidates(work, photo), "default", balanced=not photo.charts)
        for reference, _ in draw.take(LIGHTS, photo.name, real[mask > 127][None]):
            shown[reference.name] = relight(real, photo.light, reference.light, mask)
    return [{"caption": caption, "picture": inline_picture(pixels)} for caption, pixels in shown.items()]


def _candidates(work: Work, photo: Photo) -> list[Reference]:
    """Lights of other scenes, then rendered ones if those are few."""
    others = [p for p in work.photos if photo.charts and p.kept and p.charts and p.scene != photo.scene]
    spread = others[:: max(len(others) // CANDIDATES, 1)]
    own = Pool([Reference.of_photo(other) for other in spread], defaults.SEED).candidates(photo, CANDIDATES)
    return own if len(own) >= LIGHTS else own + _rendered_lights().candidates(photo, CANDIDATES)


@cache
def _rendered_lights() -> Pool:
    return Pool(spectral_references(defaults.SEED), defaults.SEED).centred()
