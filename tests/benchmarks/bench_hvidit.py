"""make-hvidit: how well it finds shadows, and its speed beside a loop that only decodes and encodes."""

import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.reading import read_photo
from ccbuild.samples.folders import COMPASS, write_sample_scenes
from tests.benchmarks.timing import race, show
from tests.composites.shadow_cases import KELVINS, count_verdicts, room_case, table_case

FIRST_SEED = 5000  # the thresholds were chosen on lower seeds
RENDERED, COPIES = 2, 6


def shadows():
    cases = [(room_case, 30), (table_case, 60)]
    counts = defaultdict(lambda: np.zeros((2, 2), int))
    for case in (make(FIRST_SEED + number) for make, count in cases for number in range(count)):
        verdicts = count_verdicts(case)
        for group in (case.kind, f"{case.kind.split(',')[0]}: all", "~ all"):
            counts[group] += verdicts
    print(f"\n{'Swaps dropped, by known shadow':32}{'wrong swaps':>16}{'good swaps':>16}   precision  recall")
    for group, ((passed, false), (missed, found)) in sorted(counts.items()):
        rates = f"{found / (found + false):12.3f}{found / (found + missed):8.3f}" if "all" in group else ""
        shares = f"{found} of {found + missed}", f"{false} of {false + passed}"
        print(f"  {group.lstrip('~ '):30}{shares[0]:>16}{shares[1]:>16}{rates}")


def write_inputs(folder):
    """Render VIDIT's 40 lights at its size, as PNG and as JPEG, and repeat the scenes under other names."""
    shots, masks = write_sample_scenes(
        folder, RENDERED, size=(1024, 1024), kelvins=KELVINS, directions=COMPASS, suffix=".png"
    )
    for shot in sorted(shots.iterdir()):
        shot.with_suffix(".jpg").write_bytes(encode_jpeg(read_photo(shot)))
    for name, files in (
        ("png", shots.glob("*.png")),
        ("jpg", shots.glob("*.jpg")),
        ("masks", masks.iterdir()),
    ):
        (folder / name).mkdir()
        for file in files:
            for copy in range(COPIES):
                (folder / name / f"{copy}-{file.name}").hardlink_to(file)


def command(shots, masks, output, *options):
    shutil.rmtree(output, ignore_errors=True)
    ccbuild = Path(sys.executable).with_name("ccbuild")
    subprocess.run(
        [ccbuild, "make-hvidit", shots, "--masks", masks, "-o", output, *options],
        check=True,
        capture_output=True,
    )


def plain_loop(shots, masks, output, jpegs, pngs):
    for path in sorted(shots.iterdir()):
        shot = cv2.imread(str(path))
    for path in sorted(masks.iterdir()):
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    for number in range(jpegs):
        cv2.imwrite(str(output / f"{number}.jpg"), shot, [cv2.IMWRITE_JPEG_QUALITY, 95])
    for number in range(pngs):
        cv2.imwrite(str(output / f"{number}.png"), mask)


def speed(folder):
    write_inputs(folder)
    masks, output = folder / "masks", folder / "dataset"
    for kind in ("png", "jpg"):
        build = partial(command, folder / kind, masks, output)
        build()
        jpegs, pngs = (len(list(output.glob(pattern))) for pattern in ("*/*_images/*.jpg", "*/masks/*.png"))
        predictors = {
            "plain OpenCV loop": partial(plain_loop, folder / kind, masks, folder, jpegs, pngs),
            "make-hvidit, start-up included": build,
            "make-hvidit --workers 1": partial(build, "--workers", "1"),
        }
        title = (
            f"{RENDERED * COPIES} scenes of 40 {kind.upper()} shots at 1024 px; {jpegs + pngs} files written"
        )
        show(title, race(predictors, rounds=2), "plain OpenCV loop")


def main():
    shadows()
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))


if __name__ == "__main__":
    main()
