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
from ccbuild.jobs import parallel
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


@pytest.mark.parametrize("count", [0, 1, 600])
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
    monkeypatch.setattr(parallel.loky, "cpu_count", lambda: 64)
    memory = psutil.virtual_memory()._replace(available=3.5 * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert parallel.worker_count(None) == 3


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


def test_workers_serve_later_steps_and_follow_the_working_directory(tmp_path, monkeypatch):
    first = set(parallel.run_tasks(operator.call, [os.getpid] * 60, label="", workers=2))
    monkeypatch.chdir(tmp_path)
    later = dict(parallel.run_tasks(lambda _: (os.getpid(), os.getcwd()), range(4), label="", workers=2))  # noqa: PTH109
    assert os.getpid() not in first
    assert len(first | set(later)) <= 2
    assert set(later.values()) == {str(tmp_path)}
