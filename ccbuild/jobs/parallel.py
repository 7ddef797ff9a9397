"""Call a function on many items at once, in worker processes, and hand back the results in order."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import loky
import psutil
from threadpoolctl import threadpool_limits

from ccbuild.errors import CcbuildError
from ccbuild.jobs.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

BYTES_PER_WORKER = 2**30
IDLE_SECONDS = 10  # for which workers wait to serve a command's next step
TASKS_AHEAD_PER_WORKER, TASKS_AHEAD_ON_CLUSTER = 8, 2000
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")

cluster: ContextVar[Executor | None] = ContextVar("cluster", default=None)  # in place of this machine's cores
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


@dataclass(frozen=True)
class LazyList(Sequence[Item]):
    """A list whose members are made on demand, so that a large job's are never all in memory."""

    make: Callable[[Any], Item]
    sources: Sequence[Any]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Item:  # type: ignore[override]
        return self.make(self.sources[index])

    def __iter__(self) -> Iterator[Item]:
        return map(self.make, self.sources)


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default as many as the cores and the free memory allow."""
    if multiprocessing.current_process().daemon:  # such as a DataLoader's worker, which may have no children
        return 1
    return workers or max(1, min(loky.cpu_count(), psutil.virtual_memory().available // BYTES_PER_WORKER))


def available_threads() -> int:
    """Return how many threads a kernel may use: one inside a task, since the other tasks fill the cores."""
    if _inside_task.get():
        return 1
    limits = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    return next((max(int(limit), 1) for limit in limits if limit.isdigit()), None) or loky.cpu_count()


def run_tasks(
    function: Callable[[Item], Result], items: Sequence[Item], *, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. The function, items and results must pickle."""
    if not items:
        return
    count = worker_count(workers)
    if remote := cluster.get():
        results = _in_parallel(function, items, remote, TASKS_AHEAD_ON_CLUSTER, None)
    elif min(count, len(items)) > 1:
        # loky's processes need no `if __name__` guard in the user's script, and take lambdas.
        pool = loky.get_reusable_executor(
            count, timeout=IDLE_SECONDS, env=ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
        )
        results = _in_parallel(function, items, pool, TASKS_AHEAD_PER_WORKER * count, Path.cwd())
    else:
        results = (_call(function, item) for item in items)
    with _one_core(), closing(results):
        yield from track(results, label, len(items))


def _call(function: Callable[[Item], Result], item: Item, folder: Path | None = None) -> Result:
    if folder:  # a worker outlasts the call that started it, and paths may be relative
        os.chdir(folder)
    token = _inside_task.set(True)
    try:
        return function(item)
    finally:
        _inside_task.reset(token)


def _in_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    pool: Executor,
    most_ahead: int,
    folder: Path | None,
) -> Generator[Result, None, None]:
    # Only a few tasks are submitted ahead, so that memory does not grow with the job.
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(_call, function, item, folder))
            if len(ahead) > most_ahead:
                yield ahead[0].result()
                ahead.popleft()
        while ahead:
            yield ahead[0].result()
            ahead.popleft()
    except BrokenExecutor as error:
        raise CcbuildError(
            "A worker died, most likely for want of memory. Finished work is kept: "
            "run the command again, with fewer --workers."
        ) from error
    finally:
        wait([future for future in ahead if not future.cancel()])  # nothing may write after the call ends


@contextmanager
def _one_core() -> Iterator[None]:
    """Stop this process's libraries from starting threads, which would compete with the tasks."""
    with ExitStack() as restore:
        restore.enter_context(threadpool_limits(1, user_api="blas"))
        if opencv := sys.modules.get("cv2"):
            restore.callback(opencv.setNumThreads, opencv.getNumThreads())
            opencv.setNumThreads(1)
        yield


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would write into the next run."""

    def watch() -> None:
        with suppress(psutil.Error):  # Windows gives an orphan no new parent, so ask after the old one
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
        os._exit(1)

    sys.modules.setdefault("OpenImageIO", None)  # type: ignore[arg-type]  # see the command's `run`
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
