"""From a scene to a photo: a ray for each pixel, then shadows, paint, lens and sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.lights.spectral import Capture
from ccbuild.samples.layout import EYE, Layout, Thing, View
from ccbuild.samples.solids import Sheet, Solid

Window = tuple[slice, slice]
ROOM = -1  # the owner of pixels that show no thing

SILHOUETTE_SIDE = 192  # pixels
SILHOUETTE_FILL = 0.6  # the rest is room for the penumbra
HARD, SOFT = 0.015, 0.7  # a lamp's angular width in radians: the sun, and a large window

DIRECT, AMBIENT = 0.92, 0.28  # a chart that roughly faces the lamp gets 1 in all
SHININESS = 60
CONTACT_DARKENING, CONTACT_REACH = 0.45, 2.0  # light lost beside a thing, and how many radii out
LENS_BLUR = 0.65  # pixels
SHOT_NOISE = 0.003  # on the square root of linear light, where it is even
TONE_STEPS, TONE_RANGE = 4096, 2.0  # the tone table covers square roots up to this


@dataclass(frozen=True, eq=False)
class Fragment:
    """The part of the picture in which one solid was nearest when it was drawn. Later ones cover it."""

    solid: Solid
    window: Window
    visible: np.ndarray  # bool, the window's size
    texels: np.ndarray  # (2, height, width) float32, x and y in the solid's texture


@dataclass(frozen=True, eq=False)
class Stage:
    layout: Layout
    fragments: tuple[Fragment, ...]
    points: np.ndarray  # (3, height, width) float32, in the room
    normals: np.ndarray  # the same, of unit length
    owners: np.ndarray  # (height, width) int8: an index into layout.things, or ROOM


def trace(layout: Layout) -> Stage:
    width, height = layout.view.size
    depth = np.full((height, width), np.inf, np.float32)
    normals = np.zeros((3, height, width), np.float32)
    owners = np.full((height, width), ROOM, np.int8)
    solids = [(ROOM, solid) for solid in layout.room]
    solids += [(owner, solid) for owner, thing in enumerate(layout.things) for solid in thing.solids]
    fragments = []
    for owner, solid in solids:
        window = _window(layout.view, solid)
        to_own = np.linalg.inv(solid.axes)
        origin = (to_own @ (EYE - solid.centre)).astype(np.float32).reshape(3, 1, 1)
        rays = _rays(to_own @ layout.view.to_ray, window)
        with np.errstate(invalid="ignore", divide="ignore"):  # a miss is NaN
            distance = solid.shape.hit(origin, rays)
        visible = distance < depth[window]
        if not visible.any():
            continue
        own_normals, position = solid.shape.surface(origin + rays * np.where(visible, distance, 0))
        np.copyto(depth[window], distance, where=visible)
        np.copyto(normals[:, *window], _to_room(solid, own_normals), where=visible)
        owners[window][visible] = owner
        fragments.append(Fragment(solid, window, visible, _texels(solid, position)))
    points = _rays(layout.view.to_ray, (slice(0, height), slice(0, width))) * depth
    points[1] += EYE[1]
    return Stage(layout, tuple(fragments), points, normals, owners)


def window_around(view: View, points: np.ndarray) -> Window:
    """Return the rows and columns of the picture that hold these (3, n) points."""
    pixels = view.project(points)
    left, top = np.floor(pixels.min(axis=0)).clip(0, view.size).astype(int)
    right, bottom = np.ceil(pixels.max(axis=0) + 2).clip(0, view.size).astype(int)
    return slice(top, bottom), slice(left, right)


def dot(vector: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Return the float32 product of a (3,) vector with a (3, ...) field."""
    return np.einsum("i,i...->...", vector.astype(np.float32), field)


def _window(view: View, solid: Solid) -> Window:
    if isinstance(solid.shape, Sheet):  # it has no edge
        return slice(0, view.size[1]), slice(0, view.size[0])
    return window_around(view, solid.hull())


def _rays(matrix: np.ndarray, window: Window) -> np.ndarray:
    y, x = (np.arange(side.start, side.stop, dtype=np.float32) for side in window)
    along_x, along_y, offset = matrix.astype(np.float32).T[..., None, None]
    return along_x * x + (along_y * y[:, None] + offset)


def _to_room(solid: Solid, normals: np.ndarray) -> np.ndarray:
    turned = np.array([dot(row, normals) for row in np.linalg.inv(solid.axes).T])
    return turned / np.sqrt((turned * turned).sum(axis=0) + 1e-30)


def _texels(solid: Solid, position: np.ndarray) -> np.ndarray:
    height, width = solid.texture.pattern.shape
    return np.array(
        [(1 + position[0]) * (width / 2) - 0.5, (1 - position[1]) * (height / 2) - 0.5], np.float32
    )


@dataclass(frozen=True)
class Beam:
    azimuth: float  # degrees: 0 is from behind the camera, 90 from its right, 180 from behind the wall
    elevation: float = 42.0  # degrees above the floor
    softness: float = 0.1  # the lamp's angular width in radians

    def frame(self) -> np.ndarray:
        """Return three unit vectors as rows: level across the beam, up across it, and towards the lamp."""
        azimuth, elevation = np.radians([self.azimuth, self.elevation])
        across = np.array([np.cos(azimuth), 0, np.sin(azimuth)])
        level = np.array([np.sin(azimuth), 0, -np.cos(azimuth)])
        towards = level * np.cos(elevation) + (0, np.sin(elevation), 0)
        return np.array([across, np.cross(across, towards), towards])


def cast_shadows(stage: Stage, beam: Beam) -> np.ndarray:
    """Return (things, height, width) float32: the share of the lamp that each thing hides from each pixel."""
    frame = beam.frame()
    across, up = dot(frame[0], stage.points), dot(frame[1], stage.points)
    things = stage.layout.things
    nearness = np.array([thing.foot @ frame[2] for thing in things])
    shadows = np.zeros((len(things), *across.shape), np.float32)
    for number, thing in enumerate(things):
        distances, corner, side = _silhouette(thing, frame[:2])
        x, y = across - np.float32(corner[0]), up - np.float32(corner[1])
        left, top, width, height = cv2.boundingRect(
            ((x > 0) & (x < side) & (y > 0) & (y < side)).view(np.uint8)
        )
        if not width:
            continue
        window, scale = np.s_[top : top + height, left : left + width], SILHOUETTE_SIDE / side
        inside = cv2.remap(
            distances, x[window] * scale, y[window] * scale, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        # The penumbra widens with the distance from what casts it.
        gap = np.maximum(floor_distance(stage.points[:, *window], thing) - thing.radius / 2, 0)
        penumbra = np.minimum(gap * (beam.softness * scale) + 1.5, SILHOUETTE_SIDE * (1 - SILHOUETTE_FILL))
        share = np.clip(0.5 + inside / penumbra, 0, 1)
        receives = np.append(nearness < nearness[number], True)  # the last entry answers for ROOM
        receives[ROOM - 1] &= stage.layout.chart is None  # a shaded chart would misreport the light
        shadows[number][window] = share * share * (3 - 2 * share) * receives[stage.owners[window]]
    return shadows


def floor_distance(points: np.ndarray, thing: Thing) -> np.ndarray:
    """Return how far (3, ...) points are from the upright line through the thing's foot."""
    return cv2.magnitude(points[0] - float(thing.foot[0]), points[2] - float(thing.foot[2]))


def _silhouette(thing: Thing, plane: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the distances inside the outline that the lamp sees, and that square's corner and side."""
    outlines = [(plane @ solid.hull()).T for solid in thing.solids]
    low, high = np.vstack(outlines).min(axis=0), np.vstack(outlines).max(axis=0)
    side = float((high - low).max() / SILHOUETTE_FILL)
    corner = (low + high - side) / 2
    covered = np.zeros((SILHOUETTE_SIDE, SILHOUETTE_SIDE), np.uint8)
    for outline in outlines:
        sixteenths = ((outline - corner) * (16 * SILHOUETTE_SIDE / side)).astype(np.int32, order="C")
        cv2.fillConvexPoly(covered, cv2.convexHull(sixteenths), (1,), shift=4)
    inside, outside = (cv2.distanceTransform(region, cv2.DIST_L2, 5) for region in (covered, 1 - covered))
    return cv2.GaussianBlur(inside - outside, (0, 0), 1.2), corner, side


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
