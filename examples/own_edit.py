"""Mix an edit of your own with the built-in ones: python examples/own_edit.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

import ccbuild
from ccbuild.samples.folders import write_sample_photos


def side_light(image, mask, rng):
    """A lamp from one side brightens that side of the object."""
    across = np.linspace(-1, 1, image.shape[1], dtype=np.float32)
    ramp = (across - across[mask.any(axis=0)].mean()) * rng.choice([-3, 3]) + rng.uniform(-0.3, 0.3)
    return image * np.exp2(ramp.clip(-0.6, 0.6))[:, None]  # ccbuild keeps the background and clips to 0-1


folder = Path(sys.argv[1])
photos, masks = write_sample_photos(folder, 8)  # or your own two folders
ccbuild.extract_checkers(photos, folder / "work")
summary = ccbuild.make_composites(
    folder / "work", folder / "dataset", masks=masks, edits=[side_light, "camera:2"]
)
print(summary.written, summary.report)
