"""This machine's workers: how many there are, and whether they are threads or processes."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

from threadpoolctl import threadpool_limits

from ccbuild.errors import InputError

BYTES_PER_WORKER = 2**30
# A new process must import everything again, and threads wait for each other on Python's lock. New
# processes pay off once tasks times workers reaches this.
PROCESS_BREAK_EVEN = 200
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")


@dataclass
class _KeptWorkers:
    cleanup: ExitStack
    processes: Executor | None = None


_kept: ContextVar[_KeptWorkers | None] = ContextVar("kept", default=None)


@cache
def cores() -> int:
    from loky import cpu_count  # honours affinity and container quotas, unlike os.cpu_count

    return cpu_count()


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default as many as the cores and the free memory allow."""
    if workers is None:
        from psutil import virtual_memory

        return max(1, min(cores(), virtual_memory().available // BYTES_PER_WORKER))
    if workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    return workers


@contextmanager
def one_core_each() -> Iterator[None]:
    """Stop libraries from starting threads, which would compete with the other tasks."""
    with ExitStack() as restore:
        restore.enter_context(threadpool_limits(1, user_api="blas"))
        if opencv := sys.modules.get("cv2"):
            restore.callback(opencv.setNumThreads, opencv.getNumThreads())
            opencv.setNumThreads(1)
        yield


@cache
def reuse_freed_memory() -> None:
    """Make glibc keep freed blocks. It otherwise hands each array back, and faults the next one in.

    It raises its threshold for that to the largest block yet freed, up to 32 MB.
    """
    bytes(31 * 2**20)


@contextmanager
def keeping_workers() -> Iterator[None]:
    """Let the worker processes that one step of the block has started serve its later steps too."""
    with ExitStack() as cleanup:
        cleanup.callback(_kept.reset, _kept.set(_KeptWorkers(cleanup)))
        yield


@contextmanager
def open_workers(workers: int, tasks: int) -> Iterator[Executor]:
    """Yield the kind of pool that finishes so many tasks soonest."""
    kept = _kept.get()
    if kept and kept.processes:
        yield kept.processes
    elif not (forked := _can_fork()) and tasks * min(workers, tasks) < PROCESS_BREAK_EVEN:
        with ThreadPoolExecutor(workers) as threads:
            yield threads
    elif kept:
        kept.processes = kept.cleanup.enter_context(_processes(workers, forked=forked))
        yield kept.processes
    else:
        with _processes(min(workers, tasks), forked=forked) as processes:
            yield processes


def _can_fork() -> bool:
    """A fork starts at once with everything imported, but is safe only while there is no other thread."""
    from psutil import Process

    may_have_children = not multiprocessing.current_process().daemon
    return sys.platform == "linux" and may_have_children and Process().num_threads() == 1


def _processes(workers: int, *, forked: bool) -> Executor:
    if forked:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _serve, (os.getpid(),))
        pool.submit(int)  # they all fork now, before a progress bar starts its thread
        return pool
    import loky  # needs no `if __name__` guard in the user's script

    return loky.ProcessPoolExecutor(workers, env=ONE_THREAD, initializer=_serve, initargs=(os.getpid(),))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would write into the next run."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    os.environ.update(ONE_THREAD)  # for the libraries that a fork has yet to load
    # rawpy fears the OpenMP threads of a fork's parent, and ours had none.
    warnings.filterwarnings("ignore", "rawpy is being used in a process", RuntimeWarning)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
