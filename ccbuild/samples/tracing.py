"""Cast one ray for each pixel, and keep what it meets. None of this depends on the light."""

from dataclasses import dataclass

import numpy as np

from ccbuild.samples.layout import EYE, Layout, View
from ccbuild.samples.solids import Sheet, Solid

Window = tuple[slice, slice]
ROOM = -1  # the owner of pixels that show no thing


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
