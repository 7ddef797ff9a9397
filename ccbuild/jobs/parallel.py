"""Call a function on many items at once, and hand back the results in order."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

BYTES_PER_WORKER = 2**30
# A process takes a second to start, and threads wait for each other on Python's lock. Processes pay
# off once tasks times workers reaches this.
PROCESS_BREAK_EVEN = 300
TASKS_AHEAD_PER_WORKER, TASKS_AHEAD_ON_CLUSTER = 8, 2000
THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


@dataclass
class _KeptWorkers:
    cleanup: ExitStack
    processes: Executor | None = None


_kept: ContextVar[_KeptWorkers | None] = ContextVar("kept", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
_cluster: ContextVar[Executor | None] = ContextVar("cluster", default=None)


@cache
def _cores() -> int:
    from loky import cpu_count  # honours affinity and container quotas, unlike os.cpu_count

    return cpu_count()


def available_threads() -> int:
    """Return how many threads a kernel may use: one inside a task, since the other tasks fill the cores."""
    if _inside_task.get():
        return 1
    limits = (os.environ.get(name, "") for name in THREAD_VARIABLES[:2])
    return next((max(int(limit), 1) for limit in limits if limit.isdigit()), None) or _cores()


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default as many as the cores and the free memory allow."""
    if workers is None:
        from psutil import virtual_memory

        return max(1, min(_cores(), virtual_memory().available // BYTES_PER_WORKER))
    if workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    return workers


@contextmanager
def running_on(cluster: Executor) -> Iterator[None]:
    """Make `run_tasks` use `cluster` inside the block, in place of this machine's cores."""
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


@contextmanager
def keeping_workers() -> Iterator[None]:
    """Let the worker processes that one step of the block has started serve its later steps too."""
    with ExitStack() as cleanup:
        cleanup.callback(_kept.reset, _kept.set(_KeptWorkers(cleanup)))
        yield


def run_tasks(
    function: Callable[[Item], Result], items: Sequence[Item], *, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. The function, items and results must pickle."""
    count = min(worker_count(workers), len(items))
    if cluster := _cluster.get():
        results = _in_parallel(function, items, nullcontext(cluster), TASKS_AHEAD_ON_CLUSTER)
    elif count > 1:
        results = _in_parallel(function, items, _pool(count, len(items)), TASKS_AHEAD_PER_WORKER * count)
    else:
        results = (_call(function, item) for item in items)
    if not items:
        return
    # A task's matrices are small, and BLAS's idle threads would spin on the cores that other tasks need.
    with threadpool_limits(1, user_api="blas"):
        yield from track(results, label, len(items))


def _call(function: Callable[[Item], Result], item: Item) -> Result:
    token = _inside_task.set(True)
    try:
        return function(item)
    finally:
        _inside_task.reset(token)


def _in_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    opening: AbstractContextManager[Executor],
    most_ahead: int,
) -> Iterator[Result]:
    # Only a few tasks are submitted ahead, so that memory does not grow with the job.
    ahead: deque[Future[Result]] = deque()
    with opening as pool:
        try:
            for item in items:
                ahead.append(pool.submit(_call, function, item))
                if len(ahead) > most_ahead:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        except BrokenExecutor as error:
            raise CcbuildError(
                "A worker died, most likely for want of memory. Finished work is kept: "
                "run the command again, with fewer --workers."
            ) from error
        finally:
            for future in ahead:
                future.cancel()


@contextmanager
def _pool(workers: int, tasks: int) -> Iterator[Executor]:
    kept = _kept.get()
    if kept and kept.processes:
        yield kept.processes
    elif tasks * workers < PROCESS_BREAK_EVEN:
        with ThreadPoolExecutor(workers) as threads:
            yield threads
    elif kept:
        kept.processes = kept.cleanup.enter_context(_processes(workers))
        yield kept.processes
    else:
        with _processes(workers) as processes:
            yield processes


def _processes(workers: int) -> Executor:
    from loky import ProcessPoolExecutor  # needs no `if __name__` guard in the user's script

    one_thread = dict.fromkeys(THREAD_VARIABLES, "1")
    return ProcessPoolExecutor(workers, env=one_thread, initializer=_serve, initargs=(os.getpid(),))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would write into the next run."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
