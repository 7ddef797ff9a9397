"""Stop a command at random moments, and check that running it again ends with the bytes of an unbroken run.

Run as a program: each attempt is a fork of this process, which saves loading the libraries forty times.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import ccbuild
from tests.files import contents

KILLS = 20


def start(command, arguments, output):
    if child := os.fork():
        return child
    try:
        getattr(ccbuild, command)(output=output, **arguments)
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def check_lists(root):
    """At any moment, the lists name whole files only."""
    for listing in root.glob("IHD_*.txt"):
        assert all((root / line).read_bytes().endswith(b"\xff\xd9") for line in listing.read_text().split())


def main(command, scratch, arguments, earlier):
    getattr(ccbuild, command)(output=scratch / "earlier", **{**arguments, **earlier, "workers": 1})
    began = time.perf_counter()
    assert finish(start(command, arguments, scratch / "unbroken")) == 0
    duration, expected = time.perf_counter() - began, contents(scratch / "unbroken")
    moments, output, kills = random.Random(0), scratch / "stopped", 0
    while kills < KILLS:
        shutil.rmtree(output, ignore_errors=True)
        if moments.random() < 0.5:  # over a finished run that had other options
            shutil.copytree(scratch / "earlier", output)
        for stop in (signal.SIGKILL, moments.choice([signal.SIGKILL, signal.SIGINT])):
            child = start(command, arguments, output)
            time.sleep(moments.uniform(0.02, duration))
            os.kill(child, stop)
            kills += finish(child) == -signal.SIGKILL
            check_lists(output)
        assert finish(start(command, arguments, output)) == 0
        found = contents(output)
        assert found == expected, [name for name in found | expected if found.get(name) != expected.get(name)]
    sys.stdout.write(str(kills))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *map(json.loads, sys.argv[3:]))
