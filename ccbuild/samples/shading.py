"""From what each pixel sees to a photo: paint, light, lens and sensor."""

import cv2
import numpy as np

from ccbuild.lights.spectral import Capture
from ccbuild.samples.layout import EYE
from ccbuild.samples.shadows import Beam, floor_distance
from ccbuild.samples.tracing import ROOM, Fragment, Stage, dot, window_around

DIRECT, AMBIENT = 0.92, 0.28  # a chart that roughly faces the lamp gets 1 in all
SHININESS = 60
CONTACT_DARKENING, CONTACT_REACH = 0.45, 2.0  # light lost beside a thing, and how many radii out
LENS_BLUR = 0.65  # pixels
SHOT_NOISE = 0.003  # on the square root of linear light, where it is even
TONE_STEPS, TONE_RANGE = 4096, 2.0  # the tone table covers square roots up to this


def irradiance(normals: np.ndarray, beam: Beam, unshadowed: np.ndarray | float = 1.0) -> np.ndarray:
    """Return the light that falls on surfaces with (3, ...) unit normals."""
    facing = np.maximum(dot(beam.frame()[2], normals), 0)
    return DIRECT * facing * unshadowed + AMBIENT * (1 + 0.25 * normals[1])


def shade(stage: Stage, beam: Beam, capture: Capture, shadow: np.ndarray) -> np.ndarray:
    """Return (height, width, 3) float32 linear sRGB. `shadow` is the share of the lamp that is hidden."""
    light = irradiance(stage.normals, beam, 1 - shadow)
    _darken_contacts(stage, light)
    colours = cv2.merge([light] * 3)
    linear = np.zeros_like(colours)
    for fragment in stage.fragments:
        window = fragment.window
        lit = _paint(fragment, capture) * colours[window]
        if fragment.solid.gloss:
            lamp_colour = capture.expose(np.ones_like(fragment.solid.texture.paints[0])).astype(np.float32)
            lit += (_highlight(stage, fragment, beam) * (1 - shadow[window]))[..., None] * lamp_colour
        cv2.copyTo(lit, fragment.visible.view(np.uint8), linear[window])
    return linear


def photograph(linear: np.ndarray, capture: Capture, rng: np.random.Generator) -> np.ndarray:
    """Return uint8 sRGB for linear light, with a lens's blur and a sensor's noise."""
    roots = cv2.sqrt(np.maximum(cv2.GaussianBlur(linear, (3, 3), LENS_BLUR), 0))
    roots = roots + (rng.random(roots.shape, np.float32) - 0.5) * (SHOT_NOISE * 12**0.5)
    tones = np.rint(255 * capture.develop(np.linspace(0, TONE_RANGE, TONE_STEPS) ** 2)).astype(np.uint8)
    return tones.take((roots * ((TONE_STEPS - 1) / TONE_RANGE) + 0.5).astype(np.intp), mode="clip")


def _paint(fragment: Fragment, capture: Capture) -> np.ndarray:
    texture = fragment.solid.texture
    colours = capture.expose(texture.paints).astype(np.float32).take(texture.pattern, axis=0)
    if texture.grain is not None:
        colours *= cv2.merge([texture.grain] * 3)
    smooth = cv2.GaussianBlur(colours, (3, 3), 0.7)
    return cv2.remap(
        smooth, fragment.texels[0], fragment.texels[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


def _highlight(stage: Stage, fragment: Fragment, beam: Beam) -> np.ndarray:
    to_eye = EYE - fragment.solid.centre
    halfway = to_eye / np.linalg.norm(to_eye) + beam.frame()[2]
    alignment = dot(halfway / np.linalg.norm(halfway), stage.normals[:, *fragment.window])
    return fragment.solid.gloss * np.exp(SHININESS * np.maximum(alignment - 1, -0.5))


def _darken_contacts(stage: Stage, light: np.ndarray) -> None:
    """Take light from the floor round each thing, which is what makes it seem to stand there."""
    square = np.array([[-1, 1, 1, -1], [0, 0, 0, 0], [-1, -1, 1, 1]])
    for thing in (*stage.layout.foregrounds, *stage.layout.props):
        reach = CONTACT_REACH * thing.radius
        window = window_around(stage.layout.view, thing.foot[:, None] + square * reach)
        points = stage.points[:, *window]
        on_floor = (stage.owners[window] == ROOM) & (points[1] < 1e-4)
        closeness = np.clip((reach - floor_distance(points, thing)) / (reach - 0.85 * thing.radius), 0, 1)
        light[window] *= 1 - CONTACT_DARKENING * closeness**3 * on_floor
