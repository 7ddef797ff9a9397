import operator
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import psutil
import pytest

from ccbuild import CcbuildError
from ccbuild.jobs import parallel, workers
from ccbuild.jobs.journal import Done, Journal
from ccbuild.jobs.output import claim_output


@dataclass(frozen=True)
class Write:
    name: str
    text: str

    def key(self):
        return self.name, self.text

    def run(self, output):
        if self.text == "stop":
            raise KeyboardInterrupt
        output.write(self.name, self.text)
        return Done(self.text, [self.name])


@pytest.mark.parametrize("count", [0, 30, 600], ids=["none", "threads", "processes"])
def test_results_come_in_order(count):
    assert list(parallel.run_tasks(abs, range(0, -count, -1), label="", workers=2)) == list(range(count))


def test_a_dead_worker_is_a_clear_error():
    with pytest.raises(CcbuildError, match="A worker died"):
        list(parallel.run_tasks(os._exit, [1] * 600, label="", workers=2))


def test_workers_end_with_their_parent():
    code = "import time; from ccbuild.jobs.parallel import run_tasks\n"
    code += "for _ in run_tasks(time.sleep, [0.2] * 600, label='', workers=2): print(flush=True)"
    with psutil.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        parent.stdout.readline()
        children = parent.children()
        parent.send_signal(signal.SIGKILL)
    assert len(children) >= 2
    for _ in range(300):
        if not (children := [w for w in children if _is_alive(w)]):
            break
        time.sleep(0.1)
    assert not children


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_default_number_of_workers_respects_memory(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 64)
    memory = psutil.virtual_memory()._replace(available=3.5 * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert workers.worker_count(None) == 3


def test_a_second_run_on_one_output_is_refused(tmp_path):
    with (
        claim_output(tmp_path, "WORK"),
        pytest.raises(CcbuildError, match="another ccbuild run"),
        claim_output(tmp_path, "WORK"),
    ):
        pass


def test_an_unwritable_output_is_named(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(CcbuildError, match="file/out: cannot be written"),
        claim_output(tmp_path / "file/out", "WORK"),
    ):
        pass


def test_a_stopped_run_with_other_options_is_not_taken_for_the_earlier_one(tmp_path):
    with claim_output(tmp_path, "WORK") as output:
        Journal(output, "j", [Write("a", "old")]).finish("", 1)
        with pytest.raises(KeyboardInterrupt):
            Journal(output, "j", [Write("a", "new"), Write("b", "stop")]).finish("", 1)
        Journal(output, "j", [Write("a", "old")]).finish("", 1)
    assert (tmp_path / "a").read_text() == "old"


def test_a_ledger_cannot_delete_outside_its_folder(tmp_path):
    (tmp_path / "precious").touch()
    with claim_output(tmp_path / "out", "WORK") as output:
        (output.state / "written.log").write_text(f'"../precious"\n"{tmp_path}/precious"\n"torn')
        output.keep_only([])
    assert (tmp_path / "precious").exists()


def test_kept_workers_serve_later_steps_and_end_with_the_block():
    with workers.keeping_workers():
        first, later = (
            set(parallel.run_tasks(operator.call, [os.getpid] * n, label="", workers=2)) for n in (600, 4)
        )
    assert os.getpid() not in first | later
    assert len(first | later) <= 2
    assert not any(map(psutil.pid_exists, first))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("other_thread", [False, True])
def test_a_small_job_forks_only_while_there_is_no_other_thread(other_thread):
    code = f"""
import operator, os, threading
from ccbuild.jobs.parallel import run_tasks
if {other_thread}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(os.getpid() in run_tasks(operator.call, [os.getpid] * 4, label="", workers=2))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(other_thread)
