"""Scenes whose shadows are known, from two unrelated renderers, for the tests and the benchmark."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from ccbuild.composites.swaps.checks import judge_swap
from ccbuild.composites.swaps.crops import crop_object, frame
from ccbuild.lights.spectral import Capture
from ccbuild.samples.scenes import build_stage, shoot
from ccbuild.samples.shading import Beam, photograph, shade

MOVED_SHARE = 0.05  # a swap is wrong when shadow comes or goes over this share of the object's area
KELVINS = (2500, 3500, 4500, 5500, 6500)
TINTS = ((1, 0.42, 0.07), (1, 0.6, 0.28), (1, 0.75, 0.52), (1, 0.88, 0.78), (1, 1, 1))  # linear, of those


@dataclass(frozen=True)
class Case:
    kind: str
    mask: np.ndarray
    shots: list
    shadows: list  # for each shot, the share of the lamp that is hidden by the object or from it

    def truths(self):
        """Say for each pair of shots whether swapping the object contradicts a shadow."""
        least = MOVED_SHARE * np.count_nonzero(self.mask)
        return {
            (a, b): np.count_nonzero(np.abs(self.shadows[a] - self.shadows[b]) > 0.5) > least
            for a, b in combinations(range(len(self.shots)), 2)
        }


def count_verdicts(case):
    """Return counts of the case's pairs, indexed by [truly wrong, dropped for any reason]."""
    framing = frame(case.mask)
    crops = [crop_object(shot, framing, (0, 0)) for shot in case.shots]
    counts = np.zeros((2, 2), int)
    for (a, b), wrong in case.truths().items():
        drop = judge_swap("", crops[a], crops[b], framing)
        counts[int(wrong), int(bool(drop))] += 1
    return counts


def room_case(seed, size=(400, 300), directions=4):
    """The package's own ray-cast room, from some of eight directions, each under two temperatures."""
    rng = np.random.default_rng(seed)
    kind, softness = [("hard", 0.015), ("soft", 0.35), ("shading only", None)][seed % 3]
    stage, elevation = build_stage(seed, size), rng.uniform(30, 55)
    shots, shadows = [], []
    for azimuth in rng.choice(8, directions, replace=False) * 45:
        beam = Beam(azimuth, elevation, softness or 0)
        for kelvins in rng.choice(KELVINS, 2, replace=False):
            capture = Capture(float(kelvins), stops=rng.uniform(-0.5, 0.5), balance=0.2)
            if softness:
                scene = shoot(stage, capture, beam, rng)
                shots.append(scene.photo)
                shadows.append(np.maximum(scene.mask_shadows[0], scene.shadow * (stage.owners == 0)))
            else:
                shadows.append(np.zeros(size[::-1], np.float32))
                shots.append(photograph(shade(stage, beam, capture, shadows[-1]), capture, rng))
    return Case(f"room, {kind}", (stage.owners == 0) * np.uint8(255), shots, shadows)


def table_case(seed, side=256, directions=4):
    """A dome or a pyramid seen from above on patterned ground, with clipping, noise and JPEG damage."""
    rng = np.random.default_rng(seed)
    kind = ("hard", "soft", "shading only", "passing shadow", "shadow on the object")[seed % 5]
    radius = side * rng.uniform(0.1, 0.2)
    y, x = (np.mgrid[:side, :side].astype(np.float32) - side * rng.uniform(0.4, 0.6, (2, 1, 1))) / radius
    inside, normals = _dome(x, y) if rng.random() < 0.6 else _pyramid(x, y)
    albedo = np.where(inside[..., None], _pattern(rng, side), _pattern(rng, side))
    ambient, elevation, exposure = rng.uniform(0.08, 0.45), rng.uniform(0.55, 0.95), rng.uniform(0.5, 1.8)
    blur = radius * (0.15 if kind == "soft" else 0.015)
    shots, shadows = [], []
    for angle in rng.choice(8, directions, replace=False) * np.pi / 4:
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        if kind == "passing shadow":
            hidden = (np.abs(along - rng.uniform(-0.3, 1.2)) < 0.6) & (rng.random() < 0.5)
        elif kind == "shadow on the object":
            hidden = (along > rng.uniform(-0.4, 0.3)) & inside & (rng.random() < 0.5)
            angle = 0  # the lamp stays, so that nothing else betrays the shadow
        else:
            length = 1 / np.tan(elevation)
            hidden = (np.hypot((along + length * 0.7) / (0.6 + length * 0.7), across) < 1) & ~inside
        shadow = cv2.GaussianBlur(np.float32(hidden & (kind != "shading only")), (0, 0), blur)
        shadow *= ~inside | ("shadow" in kind)
        lamp = (np.cos(angle) * np.cos(elevation), np.sin(angle) * np.cos(elevation), np.sin(elevation))
        shadow *= normals @ lamp > 0.1  # nothing is lost where the lamp hardly reaches
        falloff = 1 + 0.25 * along * radius / side * 2
        direct = np.maximum(normals @ lamp, 0) * (1 - shadow) * falloff
        for tint in rng.choice(TINTS, 2, replace=False):
            sky = tint if seed % 2 else np.array([0.7, 0.8, 1])
            linear = albedo * (direct[..., None] * tint + ambient * sky) * exposure * rng.uniform(0.7, 1.4)
            noisy = 255 * linear.clip(0, 1) ** (1 / 2.2) + rng.normal(0, 1.5, linear.shape)
            shots.append(cv2.imdecode(cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8))[1], 1))
            shadows.append(shadow)
    return Case(f"table, {kind}", inside * np.uint8(255), shots, shadows)


def _dome(x, y):
    inside = np.hypot(x, y) < 1
    x, y = x * inside, y * inside
    return inside, np.dstack([x, y, np.sqrt(1 - x * x - y * y)])


def _pyramid(x, y):
    inside, sideways = np.maximum(abs(x), abs(y)) < 0.9, abs(x) > abs(y)
    normals = np.dstack([np.sign(x) * sideways * inside, np.sign(y) * ~sideways * inside, np.ones_like(x)])
    return inside, normals / np.linalg.norm(normals, axis=2, keepdims=True)


def _pattern(rng, side):
    """Return plain, chequered or blotchy reflectances."""
    cells = int(rng.integers(8, 48))
    style = rng.integers(3)
    if style == 2:
        mix = cv2.resize(rng.random((cells, cells, 3)), (side, side), interpolation=cv2.INTER_CUBIC).clip(
            0, 1
        )
    else:
        squares = np.indices((side, side)) * cells // 2 // side
        mix = squares.sum(axis=0)[..., None] % 2 * style
    first, second = rng.uniform(0.08, 0.8, (2, 3))
    return first + mix * (second - first)
