"""Random patterns of paint for floors, walls, objects and the chart.

Patterns are irregular on purpose: a feature matcher would take two scenes with the same tiling for one.
Each depends on its generator alone, whatever the size at which it is drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ccbuild.images.pixels import Size, resize
from ccbuild.lights.spectral import load_spectra

COLOURS = (
    "Carrot", "Orange", "Orange Yellow", "Banana", "Green Apple", "Summer Grass", "Bluish Green",
    "Smurf", "Blue Sky", "Lavender", "Purple Cabbage", "Unitary red", "Unitary blue", "Cyan",
)  # fmt: skip
BOARD = (6.7, 4.7)  # the chart's width and height, in steps from one patch to the next
PATCH = 0.84  # a patch's side, in the same steps
FRAME_REFLECTANCE = 0.018


@dataclass(frozen=True, eq=False)
class Texture:
    paints: np.ndarray  # (n, wavelengths) reflectances
    pattern: np.ndarray  # (height, width) uint8, the paint at each point
    grain: np.ndarray | None = None  # (height, width) float32 about 1, which scales the reflectance


Count = int | np.integer
Painter = Callable[[np.random.Generator, Size], Texture]


def plain(reflectance: np.ndarray) -> Texture:
    return Texture(reflectance[None], np.zeros((1, 1), np.uint8))


def paint(name: str) -> np.ndarray:
    return load_spectra().paints[name]


def any_colour(rng: np.random.Generator) -> np.ndarray:
    return paint(COLOURS[rng.integers(len(COLOURS))])


def chart_face(step: int) -> Texture:
    """Return a ColorChecker in its dark frame, with `step` pixels from one patch to the next."""
    across, down = (np.arange(0.5, round(side * step)) / round(side * step) * side for side in BOARD)
    x, y = across - (BOARD[0] - 6) / 2, (down - (BOARD[1] - 4) / 2)[:, None]
    in_column = (x > 0) & (x < 6) & (np.abs(x % 1 - 0.5) < PATCH / 2)
    in_row = (y > 0) & (y < 4) & (np.abs(y % 1 - 0.5) < PATCH / 2)
    chart = load_spectra().chart
    paints = np.vstack([chart, np.full_like(chart[0], FRAME_REFLECTANCE)])
    return Texture(paints, np.where(in_column & in_row, y // 1 * 6 + x // 1, 24).astype(np.uint8))


def planks(rng: np.random.Generator, size: Size) -> Texture:
    wood = _mix(paint("South Asian"), paint("Oriental"), rng.uniform(0.3, 1))
    wood = _mix(_mix(wood, paint("Banana"), 0.2), paint("Gray-70"), rng.uniform(0.1, 0.6))
    shades = np.array([0.45, *np.linspace(0.75, 1.2, 8)])
    pattern = np.zeros(size[::-1], np.uint8)
    edges = _cuts(rng, rng.integers(22, 34), evenness=30)
    for left, right in pairwise(edges):
        ends = _cuts(rng, 4, evenness=2)
        for top, bottom in pairwise(ends):
            corners = [
                (left + 0.0015, top + 0.002),
                (right, top + 0.002),
                (right, bottom),
                (left + 0.0015, bottom),
            ]
            _fill(pattern, np.array(corners), rng.integers(1, len(shades)))
    return Texture(shades[:, None] * wood, pattern, _grain(rng, size, (300, 22), 0.09))


def terrazzo(rng: np.random.Generator, size: Size) -> Texture:
    cement = paint("Gray-70") * rng.uniform(0.85, 1.15)
    chips = [paint("White") * 0.8, paint("Gray-50"), *(_mix(any_colour(rng), cement, 0.5) for _ in range(2))]
    pattern = np.zeros(size[::-1], np.uint8)
    _scatter(rng, pattern, count=700, radii=(0.003, 0.011), corners=5, paints=len(chips))
    return Texture(np.array([cement, *chips]), pattern, _grain(rng, size, (60, 50), 0.035))


def plaster(rng: np.random.Generator, size: Size) -> Texture:
    tone = _wall_paint(rng)
    return Texture(tone[None], np.zeros(size[::-1], np.uint8), _grain(rng, size, (110, 50), 0.018))


def panels(rng: np.random.Generator, size: Size) -> Texture:
    tone = _wall_paint(rng)
    boards = np.searchsorted(_cuts(rng, rng.integers(24, 44), evenness=4), np.linspace(0, 1, size[0]))
    pattern = np.tile((boards % 2).astype(np.uint8), (size[1], 1))
    return Texture(
        np.array([tone, _mix(tone, paint("White"), 0.3)]), pattern, _grain(rng, size, (150, 14), 0.015)
    )


def bands(rng: np.random.Generator, size: Size) -> Texture:
    edges = _cuts(rng, rng.integers(5, 10), evenness=2)
    wave = rng.uniform(0, 0.025) * np.sin(np.linspace(0, rng.uniform(8, 24), size[0]))
    band = np.searchsorted(edges, np.linspace(0, 1, size[1])[:, None] + wave)
    return _glaze(rng, np.where(band % 2, 0, 1 + (band % 6 == 2)).astype(np.uint8))


def spots(rng: np.random.Generator, size: Size) -> Texture:
    pattern = np.zeros(size[::-1], np.uint8)
    _scatter(rng, pattern, count=rng.integers(22, 40), radii=(0.03, 0.09), corners=24, paints=2)
    return _glaze(rng, pattern)


def marble(rng: np.random.Generator, size: Size) -> Texture:
    swirl = _grain(rng, size, (4, 5), 1.0) + _grain(rng, size, (9, 9), 0.2)
    return _glaze(rng, np.array([0, 1, 0, 0, 2, 1], np.uint8)[np.floor(swirl * 2.2).astype(int) % 6])


def poster(rng: np.random.Generator, size: Size) -> Texture:
    pattern = np.zeros(size[::-1], np.uint8)
    for corners in (32, 3, 4):
        _scatter(rng, pattern, count=3, radii=(0.12, 0.36), corners=corners, paints=3)
    rows, columns = (np.abs(np.linspace(-1, 1, side)) for side in pattern.shape)
    border = np.maximum(rows[:, None], columns)
    pattern[border > 0.78], pattern[border > 0.94] = 0, 4
    inks = [_mix(any_colour(rng), paint("White"), 0.08) for _ in range(3)]
    return Texture(np.array([paint("White") * 0.9, *inks, paint("South Asian") * 0.6]), pattern)


FLOORS: tuple[Painter, ...] = (planks, planks, terrazzo)
WALLS: tuple[Painter, ...] = (plaster, panels)
GLAZES: tuple[Painter, ...] = (bands, spots, marble)


def _glaze(rng: np.random.Generator, pattern: np.ndarray) -> Texture:
    """Two colours and a white, which shows the light's colour as a label or a glaze does in life."""
    return Texture(np.array([any_colour(rng), paint("White") * 0.88, any_colour(rng)]), pattern)


def _wall_paint(rng: np.random.Generator) -> np.ndarray:
    return _mix(paint("Gray-80") * rng.uniform(0.85, 1.05), any_colour(rng), rng.uniform(0, 0.22))


def _mix(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    return first + share * (second - first)


def _cuts(rng: np.random.Generator, pieces: Count, evenness: float) -> np.ndarray:
    """Return the edges of random pieces of the range 0-1."""
    return np.append(0, rng.dirichlet(np.full(pieces, evenness)).cumsum())


def _grain(rng: np.random.Generator, size: Size, cells: Size, strength: float) -> np.ndarray:
    noise = 1 + strength * rng.standard_normal(cells[::-1], np.float32)
    if cells[0] > size[0]:
        return resize(noise, size)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def _fill(pattern: np.ndarray, corners: np.ndarray, paint_number: Count) -> None:
    sixteenths = (corners * pattern.shape[::-1] * 16).astype(np.int32)
    cv2.fillPoly(pattern, [sixteenths], (int(paint_number),), shift=4)


def _scatter(
    rng: np.random.Generator,
    pattern: np.ndarray,
    count: Count,
    radii: tuple[float, float],
    corners: int,
    paints: int,
) -> None:
    """Draw ragged polygons, or discs where they have many corners, in paints 1 to `paints`."""
    steps = (
        np.arange(corners) + rng.uniform(-0.3, 0.3, (count, corners)) + rng.uniform(0, corners, (count, 1))
    )
    angles = steps * (2 * np.pi / corners)
    outlines = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * rng.uniform(*radii, (count, 1, 1))
    for number, outline in enumerate(outlines + rng.random((count, 1, 2))):
        _fill(pattern, outline, 1 + number % paints)
