"""What every benchmark shares: where the real data lies, and side-by-side timing."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
CCBUILD = Path(sys.executable).with_name("ccbuild")


def race(predictors, rounds=3, clock=time.perf_counter, before=lambda: None, patience=float("inf")):
    """Return each contender's best time in seconds. They take turns, so that all meet the same machine.

    `before` is called, untimed, before each turn. No round starts after `patience` seconds.
    """
    best, began = dict.fromkeys(predictors, float("inf")), clock()
    for _ in range(rounds):
        for name, run in predictors.items():
            before()
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
        if clock() - began > patience:
            break
    return best


def show(title, seconds, peer):
    """Print each time, and how many times faster it is than the peer's."""
    print(f"\n{title}")
    for name, taken in seconds.items():
        print(f"  {name:44}{taken * 1000:12.2f} ms{seconds[peer] / taken:9.2f}x")


def peak_memory(command):
    """Run a command, and return the most bytes that any one of its processes held."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def fresh(folder):
    """Return the path of an output that does not exist yet."""
    shutil.rmtree(folder, ignore_errors=True)
    return folder
