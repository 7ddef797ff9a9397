"""Lay shadows, pools of light and glare over a photo's chart, in linear light and in many shapes."""

import cv2
import numpy as np

from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear, to_float, to_uint8

SKY, LAMP = np.array([0.8, 1, 1.35]), np.array([1.2, 1, 0.65])


def shadow(photo, centres, rng, stops=(1.5, 3)):
    tint = SKY ** rng.choice([0, rng.uniform(0.3, 1)])
    return _lit(photo, _cover(photo, centres, rng), 2 ** -rng.uniform(*stops) * tint)


def faint_shadow(photo, centres, rng):
    return shadow(photo, centres, rng, (1, 1.5))


def partial_shadow(photo, centres, rng):
    share = _ramp(_across(photo, centres, rng) - rng.uniform(-0.2, 0.2), rng.uniform(0.02, 0.3))
    near = _cover(photo, centres, rng) if rng.random() < 0.5 else 1
    return _lit(photo, share * near, 2 ** -rng.uniform(1.2, 2.5))


def gradient(photo, centres, rng):
    share = np.clip(_across(photo, centres, rng) + 0.5, 0, 1) * _cover(photo, centres, rng)
    return _lit(photo, share, 2 ** -rng.uniform(1.5, 2.5))


def pool(photo, centres, rng):
    """The camera may expose for the pool, for the rest, or in between."""
    stops, tint = rng.uniform(1.5, 3), LAMP ** rng.choice([0, rng.uniform(0.3, 1)])
    return _lit(photo, _cover(photo, centres, rng), 2**stops * tint, 2 ** -(stops * rng.uniform(0.3, 1)))


def other_lamp(photo, centres, rng):
    tint = np.array([1.5, 1, 0.45]) ** (rng.choice([-1, 1]) * rng.uniform(0.9, 1.4))
    return _lit(photo, _cover(photo, centres, rng), tint / tint.max() * 1.2)


def glare(photo, centres, rng):
    x, y = _offsets(photo, centres, centres[rng.choice([7, 8, 9, 10, 13, 14, 15, 16])])
    spot = np.exp(-((np.hypot(x, y) / rng.uniform(0.25, 0.6)) ** rng.uniform(2, 5)))
    linear = srgb_to_linear(to_float(photo))
    white = linear[round(centres[18, 1]), round(centres[18, 0])]
    return to_uint8(linear_to_srgb(linear + (spot * rng.uniform(0.35, 1.2))[..., None] * white))


SPOILERS = (shadow, faint_shadow, partial_shadow, gradient, pool, other_lamp, glare)


def _lit(photo, share, gain, exposure=1):
    gains = (1 + share[..., None] * (np.float32(gain) - 1)) * np.float32(exposure)
    return to_uint8(linear_to_srgb(srgb_to_linear(to_float(photo)) * gains))


def _offsets(photo, centres, origin):
    """Return each pixel's place relative to `origin`, in chart widths."""
    width = 1.2 * np.linalg.norm(centres[5] - centres[0])
    y, x = np.indices(photo.shape[:2], np.float32)
    return (x - float(origin[0])) / float(width), (y - float(origin[1])) / float(width)


def _across(photo, centres, rng):
    x, y = _offsets(photo, centres, centres.mean(axis=0))
    angle = rng.uniform(0, 2 * np.pi)
    return x * float(np.cos(angle)) + y * float(np.sin(angle))


def _ramp(distance, softness):
    share = np.clip(0.5 + distance / softness, 0, 1)
    return share * share * (3 - 2 * share)


def _cover(photo, centres, rng):
    """Return 0-1 over the whole chart and beyond it: the board's shape, a box, blob, polygon or band."""
    middle, width = centres.mean(axis=0), 1.2 * np.linalg.norm(centres[5] - centres[0])
    board = middle + (centres[[0, 5, 23, 18]] - middle) * 1.35
    softness = rng.uniform(0.02, 0.4) * width
    margin = softness / 2 + rng.uniform(0, 0.7) * min(width, min(photo.shape[:2]) / 4)
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
    further = [
        np.zeros(1),
        np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) * 0.55,
        np.exp(2j * np.pi * np.arange(20) / 20) * 0.65,
        np.exp(2j * np.pi * rng.random(5)) * rng.uniform(0.5, 1.2, 5),
        np.array([0, 8 * turn]),
    ][rng.integers(5)] * width
    points = np.vstack([board, middle + np.column_stack([further.real, further.imag])])
    outside = np.ones(photo.shape[:2], np.uint8)
    cv2.fillConvexPoly(outside, cv2.convexHull(points.astype(np.int32)), 0)
    return _ramp(margin - cv2.distanceTransform(outside, cv2.DIST_L2, 5), softness)
