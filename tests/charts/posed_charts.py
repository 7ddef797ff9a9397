"""Flat charts, and grids that only look like one, photographed under any pose, light, blur and noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.charts.chart import GRID, cells_between, project
from ccbuild.images.pixels import Size, linear_to_srgb, srgb_to_linear
from ccbuild.lights.light import STANDARD_PATCHES

FRAME = 0.02  # the reflectance of a board between its patches
TEXELS = 40  # to a pitch, at most


@dataclass(frozen=True, eq=False)
class Board:
    """Square patches on a plain board. Lengths are in pitches, from the centre of the dark-skin patch."""

    cells: np.ndarray  # (N, 2) centres of the patches
    reflectances: np.ndarray  # (N, 3) linear RGB
    box: tuple[float, float, float, float] = (-0.65, -0.7, 5.65, 3.8)  # left, top, right, bottom
    patch_width: float = 0.87

    @property
    def corners(self) -> np.ndarray:
        """(4, 2) of the whole board."""
        left, top, right, bottom = self.box
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _boards() -> dict[str, Board]:
    patches = srgb_to_linear(STANDARD_PATCHES)
    rng = np.random.default_rng(0)
    tints = cells_between((0, -6), (5, -3))
    around = [cell for cell in cells_between((-2, -2), (7, 5)) if not (cell == GRID).all(axis=1).any()]
    with_tints = np.vstack([patches, rng.uniform(0.3, 0.8, (len(tints), 3))])
    with_more = np.vstack([patches, rng.uniform(0.05, 0.8, (len(around), 3))])
    return {
        "classic": Board(GRID, patches),
        "mini": Board(GRID, patches, (-1.1, -0.8, 6.1, 3.8), 0.78),
        "passport": Board(np.vstack([GRID, tints]), with_tints, (-1.6, -6.8, 6.6, 4.2), 0.78),
        "keypad": Board(GRID, np.full((len(GRID), 3), 0.6)),
        "palette": Board(GRID, rng.permutation(patches)),
        "spyder": Board(GRID, patches[np.r_[5:-1:-1, 6:12, 17:11:-1, 18:24]]),
        "larger-target": Board(np.vstack([GRID, around]), with_more, (-2.8, -2.8, 7.8, 5.8), 0.8),
    }


BOARDS = _boards()
CHARTS = ("classic", "mini", "passport")
DECOYS = tuple(name for name in BOARDS if name not in CHARTS)


def pose(
    middle: tuple[float, float], pitch: float, turn: float = 0, tilt: float = 0, mirrored: bool = False
) -> np.ndarray:
    """Return the homography of a chart tilted back about its long axis and then turned, in degrees."""
    distance = 15  # pitches from the camera: close enough for strong perspective
    centred = np.array([[-1 if mirrored else 1, 0, 2.5 if mirrored else -2.5], [0, 1, -1.5], [0, 0, 1]])
    lean = np.radians(tilt)
    tilted = np.array([[1, 0, 0], [0, np.cos(lean), 0], [0, -np.sin(lean) / distance, 1]])
    placed = np.vstack([cv2.getRotationMatrix2D((0, 0), turn, pitch), (0, 0, 1)])
    placed[:2, 2] = middle
    return placed @ tilted @ centred


def clutter(size: Size, seed: int = 0) -> np.ndarray:
    """Return a float32 linear background of coloured boxes on a mottled wall."""
    rng = np.random.default_rng(seed)
    scene = cv2.resize(rng.uniform(0.1, 0.5, (6, 8, 3)).astype(np.float32), size)
    for _ in range(40):
        corner = rng.uniform(0, size)
        far = corner + rng.uniform(0.01, 0.12, 2) * size[0]
        colour = rng.uniform(0.02, 0.7, 3).tolist()
        cv2.rectangle(scene, corner.astype(int).tolist(), far.astype(int).tolist(), colour, cv2.FILLED)
    return scene


def place(scene: np.ndarray, board: Board, homography: np.ndarray) -> np.ndarray:
    """Draw a board into a float32 linear scene, in place, and return the scene."""
    pitch = np.linalg.norm(np.diff(project(homography, GRID[:2]), axis=0))
    origin, extent = board.corners[0], board.corners[2] - board.corners[0]
    texture = np.full((*np.round(extent[::-1] * TEXELS).astype(int), 3), FRAME, np.float32)
    for cell, reflectance in zip(board.cells, board.reflectances, strict=True):
        left, top = np.round((cell - origin - board.patch_width / 2) * TEXELS).astype(int)
        side = round(board.patch_width * TEXELS)
        texture[top : top + side, left : left + side] = reflectance
    # A pixel averages the board over its own area.
    texture = cv2.GaussianBlur(texture, (0, 0), max(0.35 * TEXELS / float(pitch), 0.1))
    to_cells = np.vstack([np.column_stack([np.eye(2) / TEXELS, origin + 0.5 / TEXELS]), (0, 0, 1)])
    size = scene.shape[1], scene.shape[0]
    return cv2.warpPerspective(texture, homography @ to_cells, size, scene, borderMode=cv2.BORDER_TRANSPARENT)


@dataclass(frozen=True)
class Camera:
    """How a scene becomes a file."""

    gains: tuple[float, float, float] = (1, 1, 1)  # the light's colour and strength
    black_level: float = 0
    linear: bool = False
    blur: float = 0  # standard deviation in pixels
    noise: float = 0  # standard deviation on 0-1

    def photograph(self, scene: np.ndarray, seed: int = 0) -> np.ndarray:
        """Return the float32 photo, on 0-1, of a linear scene."""
        lit = scene * np.array(self.gains, np.float32)
        if self.blur:
            lit = cv2.GaussianBlur(lit, (0, 0), self.blur)
        photo = (lit if self.linear else linear_to_srgb(lit)) + self.black_level
        if self.noise:
            photo += self.noise * np.random.default_rng(seed).standard_normal(photo.shape, np.float32)
        return photo.clip(0, 1)


def random_photo(seed: int, board: str, size: Size = (800, 600)) -> tuple[np.ndarray, np.ndarray]:
    """Return a float32 photo of one of `BOARDS`, and the homography from the board to its pixels."""
    rng = np.random.default_rng(seed)
    pitch = np.exp(rng.uniform(np.log(7), np.log(min(size) / 8)))
    middle = rng.uniform(3.5 * pitch, np.subtract(size, 3.5 * pitch))
    tilt = rng.uniform(0, np.degrees(np.arccos(max(6 / pitch, 0.5))))  # to 60 degrees, where size allows
    homography = pose(tuple(middle), pitch, rng.uniform(0, 360), tilt, mirrored=rng.random() < 0.5)
    linear = rng.random() < 0.3
    gains = rng.uniform(0.3, 1, 3) * rng.uniform(0.3, 1.3)
    camera = Camera(
        gains=tuple(gains),
        black_level=rng.uniform(0, 0.12) * linear,
        linear=linear,
        blur=rng.uniform(0, 0.08) * pitch,
        noise=rng.uniform(0, 0.03) * gains.max(),
    )
    return camera.photograph(place(clutter(size, seed), BOARDS[board], homography), seed), homography
