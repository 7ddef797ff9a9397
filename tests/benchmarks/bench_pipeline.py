"""The headline: photos to finished dataset from the shell, beside a script of the paper's steps."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from ccbuild.jobs.parallel import worker_count
from tests.benchmarks.inputs import write_photos
from tests.benchmarks.timing import CCBUILD, fresh, race, show

PHOTOS = 200
SIZES = {"1 MP": (1152, 864), "12 MP": (4000, 3000)}


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def compare(title, folder):
    photos, masks, peer, work, dataset, common = (
        folder / name for name in ("photos", "labels", "peer", "work", "dataset", "common")
    )
    script = partial(
        run, sys.executable, "-m", "tests.benchmarks.paper_script", photos, masks, peer, worker_count(None)
    )
    theirs = race({"": script}, rounds=1)[""]  # it takes minutes
    peer_name = f"script: {sum(not (photos / path.name).exists() for path in peer.glob('*.jpg'))} pairs"

    # The script misses some charts. For equal work, ccbuild gets only the masks that the script uses.
    common.mkdir()
    for path in peer.glob("*.png"):
        shutil.copy(masks / path.name, common)

    def commands():
        run(CCBUILD, "extract-checkers", photos, "-o", work)
        run(CCBUILD, "make-composites", work, "--masks", common, "-o", dataset)

    ours = race({"": commands}, rounds=2, before=lambda: (fresh(work), fresh(dataset)))[""]
    pairs = len(list(dataset.glob("*/composite_images/*")))
    show(title, {peer_name: theirs, f"ccbuild: {pairs} pairs": ours}, peer_name)


def main(chosen=()):
    for name, size in SIZES.items():
        if name in chosen or not chosen:
            with tempfile.TemporaryDirectory() as scratch:
                compare(f"Photos to dataset, {PHOTOS} of {name}", write_photos(Path(scratch), PHOTOS, size))


if __name__ == "__main__":
    main(sys.argv[1:])
