"""The objects that stand in a sample scene, each a few solids on one spot of the floor."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ccbuild.samples.solids import Ball, Cube, Drum, Shape, Solid, rotation
from ccbuild.samples.textures import BOARD, GLAZES, Texture, any_colour, chart_face, paint, plain

GLOSS = 0.45


@dataclass(frozen=True, eq=False)
class Thing:
    solids: tuple[Solid, ...]
    foot: np.ndarray  # (3,) the middle of its base
    radius: float  # of the floor that it covers

    def hull(self) -> np.ndarray:
        return np.hstack([solid.hull() for solid in self.solids])

    def stand(self, foot: np.ndarray, scale: float) -> "Thing":
        """Return the thing scaled, and moved to `foot`."""
        solids = tuple(
            replace(solid, axes=solid.axes * scale, centre=foot + (solid.centre - self.foot) * scale)
            for solid in self.solids
        )
        return Thing(solids, foot, self.radius * scale)


def draw_thing(rng: np.random.Generator, texels: int) -> Thing:
    """Return a random object about 1 high at the origin, with a texture `texels` wide."""
    glaze = GLAZES[rng.integers(len(GLAZES))](rng, (texels, texels))
    return MAKERS[rng.integers(len(MAKERS))](rng, glaze)


def chart_board(rng: np.random.Generator, step: int) -> Thing:
    """Return a chart 1 wide that leans back at the origin, with `step` texels from patch to patch."""
    half_axes = np.array([1, BOARD[1] / BOARD[0], 0.012]) / 2
    axes = rotation(yaw=rng.uniform(-16, 16), pitch=rng.uniform(12, 26)) * half_axes
    return Thing((Solid(Cube(), axes, axes[:, 1], chart_face(step)),), np.zeros(3), 0.3)


def _ball(rng: np.random.Generator, glaze: Texture) -> Thing:
    axes = rotation(rng.uniform(-30, 30), rng.uniform(-10, 25), rng.uniform(-50, 50)) * 0.38
    return _thing(0.26, Solid(Ball(), axes, np.array([0, 0.38, 0]), glaze, GLOSS))


def _vase(rng: np.random.Generator, glaze: Texture) -> Thing:
    belly, neck = rng.uniform(0.3, 0.38), plain(glaze.paints[0])
    return _thing(
        0.24,
        _upright(Ball(), belly, -0.05, 0.76, glaze),
        _upright(Drum(bottom=0.6), belly / 2, 0.7, 1, neck),
        _upright(Drum(), belly * 0.4, 1, 1.003, plain(glaze.paints[0] * 0.12)),
    )


def _bottle(rng: np.random.Generator, glaze: Texture) -> Thing:
    radius, glass = rng.uniform(0.2, 0.26), plain(glaze.paints[0])
    return _thing(
        radius,
        _upright(Drum(), radius, 0, 0.62, glaze),
        _upright(Ball(), radius * 1.012, 0.42, 0.82, glass),
        _upright(Drum(top=0.75), radius * 0.42, 0.78, 1.02, glass),
        _upright(Drum(), radius * 0.38, 1.02, 1.09, plain(paint("White") * 0.88)),
    )


def _jar(rng: np.random.Generator, glaze: Texture) -> Thing:
    radius, height, lid = rng.uniform(0.28, 0.36), rng.uniform(0.55, 0.75), plain(any_colour(rng))
    return _thing(
        radius * 0.9,
        _upright(Drum(bottom=rng.uniform(0.75, 1)), radius, 0, height, glaze),
        _upright(Drum(), radius * 1.03, height, height + 0.06, lid),
        _upright(Ball(), 0.07, height + 0.04, height + 0.17, lid),
    )


def _cone(rng: np.random.Generator, glaze: Texture) -> Thing:
    radius = rng.uniform(0.32, 0.42)
    tip = _upright(Ball(), 0.08, 0.87, 1.03, plain(glaze.paints[2]))
    return _thing(radius, _upright(Drum(top=0.1), radius, 0, 0.9, glaze), tip)


def _boxes(rng: np.random.Generator, glaze: Texture) -> Thing:
    side, height = rng.uniform(0.24, 0.3), rng.uniform(0.4, 0.52)
    swapped = replace(glaze, paints=glaze.paints[::-1], pattern=glaze.pattern.T)
    lower = _upright(Cube(), side, 0, height, glaze)
    upper = _upright(Cube(), side * 0.62, height, height + side * 1.2, swapped)
    turned = (
        replace(box, axes=rotation(rng.uniform(15, 75)) @ box.axes, gloss=0.1) for box in (lower, upper)
    )
    return _thing(side * 1.15, *turned)


MAKERS: tuple[Callable[[np.random.Generator, Texture], Thing], ...] = (
    _ball,
    _vase,
    _bottle,
    _jar,
    _cone,
    _boxes,
)


def _upright(shape: Shape, radius: float, bottom: float, top: float, texture: Texture) -> Solid:
    axes = np.diag([radius, (top - bottom) / 2, radius])
    return Solid(shape, axes, np.array([0, (top + bottom) / 2, 0]), texture, GLOSS)


def _thing(radius: float, *solids: Solid) -> Thing:
    return Thing(solids, np.zeros(3), radius)
