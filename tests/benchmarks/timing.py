"""What every benchmark shares: where the real data lies, and side-by-side timing."""

import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"


def race(contenders, rounds=3, clock=time.perf_counter):
    """Return each contender's best time in seconds. They take turns, so that all meet the same machine."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best


def show(title, seconds, peer):
    """Print each time, and how many times faster it is than the peer's."""
    print(f"\n{title}")
    for name, taken in seconds.items():
        print(f"  {name:44}{taken * 1000:12.2f} ms{seconds[peer] / taken:9.2f}x")
