"""Recognise a photo that a model has trained on, under any name, size or JPEG quality."""

import base64
from collections.abc import Mapping

import cv2
import numpy as np

SIDE = 8
# Two thumbnails are one photo when they differ by less than this share of their own contrast. Resizing
# and compression stay well below it, and two shots of one scene under different light well above.
TOLERANCE = 0.05
ROUNDING = 1.0  # levels, which even a flat picture may move


def thumbnail(picture: np.ndarray) -> str:
    """Return a uint8 RGB picture's 8 x 8 mean colours, as text."""
    return base64.b64encode(
        cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA).tobytes()
    ).decode()


def find_seen(photos: Mapping[str, str], seen: Mapping[str, str]) -> dict[str, str]:
    """Return, for each of `photos` that is among `seen`, its name there. Both map names to thumbnails."""
    names, known = list(seen), np.array([_pixels(text) for text in seen.values()])
    brightness = known.mean(1)
    found = {}
    for name, text in photos.items():
        pixels = _pixels(text)
        limit = max(TOLERANCE * pixels.reshape(-1, 3).std(0).mean(), ROUNDING)
        near = np.flatnonzero(abs(brightness - pixels.mean()) <= limit)  # a mean moves less than the pixels
        distances = np.sqrt(np.square(known[near] - pixels).mean(1))
        if distances.min(initial=np.inf) <= limit:
            found[name] = names[near[distances.argmin()]]
    return found


def _pixels(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), np.uint8).astype(np.float32)
