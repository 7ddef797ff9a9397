"""What saving as a JPEG does to a picture, for scoring scripts that pass their results through files."""

import cv2
import numpy as np

from ccbuild.images.writing import encode_jpeg


def through_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    """Return uint8 RGB as it reads back from a 4:2:0 JPEG."""
    return np.asarray(cv2.imdecode(np.frombuffer(encode_jpeg(rgb, quality), np.uint8), cv2.IMREAD_COLOR_RGB))
