import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import ccbuild
from ccbuild.jobs import parallel as workers
from ccbuild.samples.folders import write_sample_scenes
from tests.files import contents

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ("extract_checkers", "make_composites", "make_hvidit")


@pytest.fixture(scope="module")
def jobs(samples, tmp_path_factory):
    """Each command's arguments, and other options for an earlier run of it."""
    scenes, masks = write_sample_scenes(tmp_path_factory.mktemp("multi-light"), 4)
    return {
        "extract_checkers": ({"photos": str(samples / "photos"), "write_crops": True}, {"min_crop": 0.7}),
        "make_composites": (
            {"work": str(samples / "work"), "masks": str(samples / "masks"), "references": 3},
            {"references": 4},
        ),
        "make_hvidit": ({"scenes": str(scenes), "masks": str(masks)}, {"quality": 80}),
    }


@pytest.fixture(scope="module")
def unbroken(jobs, tmp_path_factory):
    folders = {command: tmp_path_factory.mktemp("unbroken") / "out" for command in COMMANDS}
    for command, folder in folders.items():
        getattr(ccbuild, command)(output=folder, workers=1, **jobs[command][0])
    return {command: contents(folder) for command, folder in folders.items()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("command", COMMANDS)
def test_twenty_kills_at_random_moments_change_no_byte(jobs, command, tmp_path):
    program = [
        sys.executable,
        "-m",
        "tests.recipes.stops",
        command,
        tmp_path,
        *map(json.dumps, jobs[command]),
    ]
    one_thread = os.environ | workers.ONE_THREAD
    result = subprocess.run(program, cwd=ROOT, env=one_thread, capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) >= 20


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_named_and_the_rerun_finishes(jobs, unbroken, command, tmp_path, monkeypatch):
    writes, write_bytes = count(), Path.write_bytes

    def fill_up(path, data):
        if next(writes) < 14:
            return write_bytes(path, data)
        write_bytes(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", fill_up)
        with pytest.raises(ccbuild.CcbuildError, match=r"out.*No space left"):
            getattr(ccbuild, command)(output=tmp_path / "out", workers=1, **jobs[command][0])
    getattr(ccbuild, command)(output=tmp_path / "out", **jobs[command][0])
    assert contents(tmp_path / "out") == unbroken[command]


@pytest.mark.parametrize("command", COMMANDS)
def test_worker_processes_give_the_same_bytes(jobs, unbroken, command, tmp_path):
    getattr(ccbuild, command)(output=tmp_path / "out", workers=2, **jobs[command][0])
    assert contents(tmp_path / "out") == unbroken[command]


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler on loopback, and two worker processes in another working directory."""
    dask = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with dask.LocalCluster(n_workers=0, **options) as local:
        program = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            local.scheduler_address,
            "--host=127.0.0.1",
        ]
        program += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        elsewhere = tmp_path_factory.mktemp("workers")
        nodes = [subprocess.Popen(program, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, nodes
        finally:
            for worker in nodes:
                worker.kill()
                worker.wait()


def test_dask_gives_the_same_bytes_though_a_worker_is_killed_midway(
    jobs, unbroken, cluster, tmp_path, monkeypatch
):
    address, nodes = cluster
    monkeypatch.chdir(tmp_path)
    finished = threading.Event()

    def kill_the_first_to_write():
        while not finished.is_set():
            for worker in nodes:
                if any(tmp_path.glob(f"make_composites/*/.ccbuild/written-*-{worker.pid}.log")):
                    return worker.kill()
            time.sleep(0.002)
        return None

    threading.Thread(target=kill_the_first_to_write).start()
    try:
        for command in COMMANDS:
            getattr(ccbuild, command)(output=command, scheduler=address, **jobs[command][0])
            assert contents(tmp_path / command) == unbroken[command]
    finally:
        finished.set()
    assert [worker.poll() for worker in nodes].count(None) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="signals a process group")
def test_ctrl_c_twice_ends_the_command_and_its_workers(jobs, unbroken, tmp_path):
    photos, output = jobs["extract_checkers"][0]["photos"], tmp_path / "out"
    command = [
        Path(sys.executable).with_name("ccbuild"),
        "extract-checkers",
        photos,
        "-o",
        output,
        "--workers=2",
        "--write-crops",
    ]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heed
    ) as process:
        assert process.stderr.readline() == "Reading photos ...\n"
        for _ in range(2):
            os.killpg(process.pid, signal.SIGINT)
            time.sleep(0.005)
        assert "Traceback" not in process.communicate(timeout=30)[1]  # the workers hold the pipe too
    assert process.returncode
    subprocess.run(command, check=True, capture_output=True)
    assert contents(output) == unbroken["extract_checkers"]
