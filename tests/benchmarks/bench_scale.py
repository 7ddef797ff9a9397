"""Large jobs: reruns, two workers against one, and ten times the photos."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.inputs import write_photos, write_scenes
from tests.benchmarks.timing import CCBUILD, fresh, peak_memory, race, show

LARGE, LARGE_SIZE = 200, (4000, 3000)
SHOTS = 4
SMALL, SMALL_SIZE = (1000, 10_000), (256, 192)


def write_inputs(folder, count, size):
    """As many shots as photos."""
    return write_scenes(write_photos(folder, count, size), SHOTS, count // SHOTS)


def commands(folder):
    work, dataset, swapped = folder / "work", folder / "dataset", folder / "swapped"
    return {
        work: [CCBUILD, "extract-checkers", folder / "photos", "-o", work],
        dataset: [CCBUILD, "make-composites", work, "--masks", folder / "labels", "-o", dataset],
        swapped: [CCBUILD, "make-hvidit", folder / "scenes", "--masks", folder / "labels", "-o", swapped],
    }


def run(command):
    subprocess.run(command, check=True, capture_output=True)


def clear(output):
    fresh(output)
    os.sync()  # or this run would pay for the last one's writes


def reruns_and_workers(folder):
    for output, command in commands(folder).items():
        runs = {f"{n} worker{'s' * (n > 1)}": partial(run, [*command, f"--workers={n}"]) for n in (1, 2)}
        seconds = race(runs, rounds=2, before=partial(clear, output))
        seconds["rerun, nothing changed"] = race({"": partial(run, command)})[""]
        show(f"{command[1]}, {LARGE} photos of 12 MP", seconds, "1 worker")
        share = seconds["rerun, nothing changed"] / seconds["2 workers"]
        print(f"  the rerun takes {share:.3f} of the first run")


def measure(command):
    """Return the wall time, the CPU time of all its processes, and the megabytes of the largest."""
    before = os.times()
    peak = peak_memory(command)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]), peak / 2**20


def growth(scratch):
    costs = {}
    for count in SMALL:
        for command in commands(write_inputs(scratch / str(count), count, SMALL_SIZE)).values():
            costs.setdefault(command[1], []).append(measure(command))
        pairs = len(list(scratch.glob(f"{count}/dataset/*/composite_images/*")))
        print(f"\n{count} photos of {SMALL_SIZE[0]} px gave {pairs} pairs")
    for name, (few, many) in costs.items():
        print(f"\n{name}")
        for what, small, large in zip(("seconds", "CPU seconds", "MB"), few, many, strict=True):
            print(f"  {what:12}{small:8.1f}{large:8.1f}{large / small:8.2f}x")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        reruns_and_workers(write_inputs(Path(scratch), LARGE, LARGE_SIZE))
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))


if __name__ == "__main__":
    main()
