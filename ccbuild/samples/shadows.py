"""The direction of a lamp, and the shadows that things cast from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.samples.things import Thing
from ccbuild.samples.tracing import ROOM, Stage, dot

SILHOUETTE_SIDE = 192  # pixels
SILHOUETTE_FILL = 0.6  # the rest is room for the penumbra
HARD, SOFT = 0.015, 0.7  # a lamp's angular width in radians: the sun, and a large window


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
