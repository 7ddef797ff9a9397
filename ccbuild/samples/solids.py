"""The convex solids that sample scenes are built of, and where a ray meets each.

Every shape fills the cube from -1 to 1 in its own space, with y up. Points and rays are (3, ...) arrays.
"""

from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from ccbuild.samples.textures import Texture

ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
RING = np.array([np.cos(ANGLES), np.zeros_like(ANGLES), np.sin(ANGLES)])


class Shape(Protocol):
    def hit(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Return how far along each ray the surface lies; NaN where the ray misses."""

    def surface(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the outward normals, of any length, and the (2, ...) texture coordinates, -1 to 1."""

    def hull(self) -> np.ndarray:
        """Return points whose convex hull is the shape."""


class Sheet:
    """The plane z = 0, facing the negative side. Its texture covers the square from -1 to 1."""

    def hit(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        distance = -origin[2] / rays[2]
        return np.where(distance > 0, distance, np.nan)

    def surface(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.array([0, 0, -1], np.float32).reshape(3, 1, 1), points[:2]

    def hull(self) -> np.ndarray:
        return np.array(list(product((-1, 1), (-1, 1), (0,)))).T


class Cube:
    def hit(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        middle, half = -origin / rays, 1 / np.abs(rays)
        enter, leave = (middle - half).max(axis=0), (middle + half).min(axis=0)
        return np.where(enter < leave, enter, np.nan)

    def surface(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = points
        across, up, deep = np.abs(points)
        position = np.array(
            [np.where(across > np.maximum(up, deep), z, x), np.where(up > np.maximum(across, deep), z, y)]
        )
        rounded_edges = np.sign(points) * np.exp(70 * np.clip(np.abs(points) - 1, -0.5, 0))
        return rounded_edges, position

    def hull(self) -> np.ndarray:
        return np.array(list(product((-1, 1), repeat=3))).T


class Ball:
    def hit(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        a, b, c = (rays * rays).sum(axis=0), (origin * rays).sum(axis=0), (origin * origin).sum() - 1
        return (-b - np.sqrt(b * b - a * c)) / a

    def surface(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return points, np.array([_longitude(points), np.arcsin(points[1].clip(-1, 1)) * (2 / np.pi)])

    def hull(self) -> np.ndarray:
        latitudes = np.linspace(-np.pi / 2, np.pi / 2, 21)
        return np.hstack([_ring(np.cos(latitude), np.sin(latitude)) for latitude in latitudes])


@dataclass(frozen=True)
class Drum:
    """A cylinder or a cut cone, to be seen from above its base."""

    top: float = 1.0  # radii
    bottom: float = 1.0

    def hit(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        (ox, oy, oz), (dx, dy, dz) = origin, rays
        radius, growth = self._radius(oy), self._slope * dy
        a = dx * dx + dz * dz - growth * growth
        b = ox * dx + oz * dz - radius * growth
        c = ox * ox + oz * oz - radius * radius
        side, lid = (-b - np.sqrt(b * b - a * c)) / a, (1 - oy) / dy
        on_lid = (ox + lid * dx) ** 2 + (oz + lid * dz) ** 2 < self.top**2
        return np.fmin(np.where(np.abs(oy + side * dy) < 1, side, np.nan), np.where(on_lid, lid, np.nan))

    def surface(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = points
        side = y < 0.998
        normals = np.array([x * side, np.where(side, -self._slope * self._radius(y), 1), z * side])
        return normals, np.array([np.where(side, _longitude(points), x), np.where(side, y, z)])

    def hull(self) -> np.ndarray:
        return np.hstack([_ring(self.bottom, -1), _ring(self.top, 1)])

    @property
    def _slope(self) -> float:
        return float(self.top - self.bottom) / 2

    def _radius(self, height: np.ndarray) -> np.ndarray:
        return float(self.top + self.bottom) / 2 + self._slope * height


@dataclass(frozen=True, eq=False)
class Solid:
    """A shape, placed and painted."""

    shape: Shape
    axes: np.ndarray  # (3, 3); the columns are the shape's half-axes in the room
    centre: np.ndarray  # (3,)
    texture: Texture
    gloss: float = 0.0  # strength of the highlight

    def place(self, points: np.ndarray) -> np.ndarray:
        """Return the room's coordinates of (3, n) points in the shape's own space."""
        return self.axes @ points + self.centre[:, None]

    def hull(self) -> np.ndarray:
        return self.place(self.shape.hull())


def rotation(yaw: float = 0, pitch: float = 0, roll: float = 0) -> np.ndarray:
    """Return the matrix that rolls about z, tips the top away about x, then turns about y. In degrees."""
    matrix = np.eye(3)
    for degrees, axes in ((yaw, (2, 0)), (pitch, (1, 2)), (roll, (0, 1))):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turn = np.eye(3)
        turn[np.ix_(axes, axes)] = (cos, -sin), (sin, cos)
        matrix = matrix @ turn
    return matrix


def _ring(radius: float, height: float) -> np.ndarray:
    return RING * radius + np.array([[0], [height], [0]])


def _longitude(points: np.ndarray) -> np.ndarray:
    """Runs from -1 to 1 across the front; the texture is mirrored round the back."""
    return np.arctan2(points[0], -points[2]) * (2 / np.pi)
