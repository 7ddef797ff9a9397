"""Results for a user study, in which a picture's grey tells its method."""

from PIL import Image

LEVELS = {"images": 120, "Ours": 200, "DoveNet": 60}
NAMES = {"images": "{}.jpg", "Ours": "{}.png", "DoveNet": "{}_harmonized.jpg"}


def write_results(root):
    """Return the folders of four composites and of two methods' results."""
    for method, level in LEVELS.items():
        (root / method).mkdir()
        for picture in ("1", "2", "=a,b", "é &amp; #"):
            Image.new("RGB", (64, 48), (level,) * 3).save(root / method / NAMES[method].format(picture))
    return [root / method for method in LEVELS]
