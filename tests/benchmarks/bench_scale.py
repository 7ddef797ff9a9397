"""Large jobs: reruns, two workers against one, and ten times the photos."""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.inputs import write_photos
from tests.benchmarks.timing import CCBUILD, fresh, peak_memory, show

LARGE, LARGE_SIZE = 200, (4000, 3000)
SMALL, SMALL_SIZE = (1000, 10_000), (256, 192)


def commands(folder):
    work, dataset = folder / "work", folder / "dataset"
    return {
        work: [CCBUILD, "extract-checkers", folder / "photos", "-o", work],
        dataset: [CCBUILD, "make-composites", work, "--masks", folder / "labels", "-o", dataset],
    }


def reruns_and_workers(folder):
    for output, command in commands(folder).items():
        seconds = {}
        for name, options in (("1 worker", ["--workers=1"]), ("2 workers", ["--workers=2"])):
            fresh(output)
            os.sync()  # or this run would pay for the last one's writes
            seconds[name] = measure([*command, *options])[0]
        seconds["rerun, nothing changed"] = measure(command)[0]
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
        for command in commands(write_photos(scratch / str(count), count, SMALL_SIZE)).values():
            costs.setdefault(command[1], []).append(measure(command))
        pairs = len(list(scratch.glob(f"{count}/dataset/*/composite_images/*")))
        print(f"\n{count} photos of {SMALL_SIZE[0]} px gave {pairs} pairs")
    for name, (few, many) in costs.items():
        print(f"\n{name}")
        for what, small, large in zip(("seconds", "CPU seconds", "MB"), few, many, strict=True):
            print(f"  {what:12}{small:8.1f}{large:8.1f}{large / small:8.2f}x")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        reruns_and_workers(write_photos(Path(scratch), LARGE, LARGE_SIZE))
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))


if __name__ == "__main__":
    main()
