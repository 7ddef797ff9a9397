"""What stands where in a scene. The floor is y = 0, and the camera, 1 above it, looks along z."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ccbuild.images.pixels import Size
from ccbuild.samples.solids import Ball, Cube, Drum, Shape, Sheet, Solid, rotation
from ccbuild.samples.textures import (
    BOARD,
    FLOORS,
    GLAZES,
    WALLS,
    Texture,
    any_colour,
    chart_face,
    paint,
    plain,
    poster,
)

GLOSS = 0.45

ChartPlace = Literal["corner", "central"] | None
EYE = np.array([0.0, 1.0, 0.0])
CHART_WIDTH = 0.235  # of the picture: small enough to crop away, large enough to read
PLACING_TRIES = 12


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


@dataclass(frozen=True, eq=False)
class View:
    size: Size
    to_ray: np.ndarray  # (3, 3) from a pixel's (x, y, 1) to its direction in the room

    @property
    def span(self) -> float:
        """The width in pixels of the largest 4:3 frame in the picture, by which things are sized."""
        return min(self.size[0], self.size[1] * 4 / 3)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return the (n, 2) pixels of (3, n) points."""
        pixels = np.linalg.solve(self.to_ray, points - EYE[:, None])
        return (pixels[:2] / pixels[2]).T

    def floor_at(self, across: float, down: float) -> tuple[np.ndarray, float]:
        """Return the floor's point at these shares of the picture, and the length there of one span."""
        ray = self.to_ray @ (across * self.size[0] - 0.5, down * self.size[1] - 0.5, 1)
        depth = -EYE[1] / ray[1]
        return EYE + ray * depth, float(depth * np.linalg.norm(self.to_ray[:, 0]) * self.span)


@dataclass(frozen=True, eq=False)
class Layout:
    view: View
    room: tuple[Solid, ...]  # the floor first, then the wall and what hangs on it
    foregrounds: tuple[Thing, ...]  # the things that get masks
    props: tuple[Thing, ...]
    chart: Thing | None

    @property
    def things(self) -> tuple[Thing, ...]:
        return (*self.foregrounds, *self.props, *([self.chart] if self.chart else []))


def arrange(rng: np.random.Generator, size: Size, chart: ChartPlace) -> Layout:
    """Return a random room with one or two foregrounds that the chart's crop leaves whole."""
    view = _view(rng, size)
    room = _room(rng, view)
    mirrored = rng.random() < 0.5

    def stand(thing: Thing, across: float, down: float, spans: float) -> Thing:
        foot, span = view.floor_at(1 - across if mirrored else across, down)
        return thing.stand(foot, spans * span)

    board = chart_board(rng, step=max(round(view.span / 14), 16))
    lanes = [(0.47, 0.53), (0.78, 0.84)]
    if chart == "central":
        board, lanes = stand(board, 0.5, 0.6, CHART_WIDTH * 1.15), [(0.15, 0.2), (0.8, 0.85)]
    else:
        board = stand(board, 0.158, 0.955, CHART_WIDTH)

    texels = max(round(view.span / 3), 32)
    foregrounds = [
        stand(draw_thing(rng, texels), rng.uniform(*lane), rng.uniform(0.56, 0.63), rng.uniform(0.25, 0.31))
        for lane in rng.permutation(lanes)
    ]
    placed = [*foregrounds, *([board] if chart else [])]
    props = []
    for _ in range(rng.integers(3, 6)):
        prop = draw_thing(rng, texels // 2)
        spots = rng.uniform((0.05, 0.52, 0.09), (0.95, 0.95, 0.19), (PLACING_TRIES, 3))
        tries = (stand(prop, *spot) for spot in spots)
        if free := next((it for it in tries if not any(_overlap(view, it, other) for other in placed)), None):
            placed.append(free)
            props.append(free)
    masked = rng.choice([1, 2], p=[0.25, 0.75])
    return Layout(
        view, room, tuple(foregrounds[:masked]), (*foregrounds[masked:], *props), board if chart else None
    )


def _view(rng: np.random.Generator, size: Size) -> View:
    focal = rng.uniform(1.35, 1.7) * max(size[0], size[1] * 4 / 3)
    centre_x, centre_y = (size[0] - 1) / 2, (size[1] - 1) / 2
    lens = np.array([[1, 0, -centre_x], [0, -1, centre_y], [0, 0, focal]]) / focal
    return View(size, rotation(pitch=rng.uniform(20, 27), roll=rng.uniform(-1, 1)) @ lens)


def _room(rng: np.random.Generator, view: View) -> tuple[Solid, ...]:
    foot, span = view.floor_at(0.5, rng.uniform(0.34, 0.4))
    width = span * view.size[0] / view.span
    facing = rotation(yaw=rng.uniform(-10, 10))
    texels = round(max(view.size) * 1.2)

    def on_wall(
        across: float, up: float, half_axes: tuple[float, float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        return facing * half_axes, foot + facing @ (across, up, 0)

    floor_axes = rotation(yaw=rng.uniform(-60, 60), pitch=90) * (0.62 * width)
    floor_paint = FLOORS[rng.integers(len(FLOORS))](rng, (texels, texels * 2 // 3))
    wall_paint = WALLS[rng.integers(len(WALLS))](rng, (texels // 2, texels // 5))
    solids = [
        Solid(Sheet(), floor_axes, view.floor_at(0.5, 0.55)[0], floor_paint),
        Solid(Sheet(), *on_wall(0, 0.25 * span, (0.7 * width, 0.25 * span, 1)), wall_paint),
        Solid(
            Cube(),
            *on_wall(0, 0.015 * span, (width, 0.015 * span, 0.005 * span)),
            plain(paint("White") * 0.85),
        ),
    ]
    for across in rng.permutation([-0.34, 0, 0.34])[: rng.integers(1, 3)]:
        half_axes = (rng.uniform(0.06, 0.1) * span, rng.uniform(0.06, 0.08) * span, 0.001 * span)
        place = on_wall(
            (across + rng.uniform(-0.06, 0.06)) * width, rng.uniform(0.15, 0.18) * span, half_axes
        )
        solids.append(Solid(Cube(), *place, poster(rng, (texels // 4, texels // 4))))
    return tuple(solids)


def _overlap(view: View, first: Thing, second: Thing) -> bool:
    """Say whether two things' boxes meet in the picture."""
    a, b = view.project(first.hull()), view.project(second.hull())
    return bool((a.min(axis=0) < b.max(axis=0)).all() and (b.min(axis=0) < a.max(axis=0)).all())
