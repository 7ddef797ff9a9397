"""Read the charts of two photos, and move an object from the first one's light to the second one's.

python examples/relight_one_photo.py FOLDER
"""

import sys
from pathlib import Path

from PIL import Image

import ccbuild
from ccbuild.samples.folders import write_sample_photos

folder = Path(sys.argv[1])
photos, masks = write_sample_photos(folder, 2)  # or your own two folders

photo = ccbuild.read_photo(photos / "room-000.jpg")
mask = ccbuild.read_mask(masks / "room-000_1.png")
here = ccbuild.find_charts(photo)[0].light
there = ccbuild.find_charts(ccbuild.read_photo(photos / "room-001.jpg"))[0].light

composite = ccbuild.relight(photo, here, there, mask=mask)
Image.fromarray(composite).save(folder / "composite.png")
print(f"{there.exposure - here.exposure:+.1f} stops brighter, {there.warmth - here.warmth:+.1f} stops warmer")
