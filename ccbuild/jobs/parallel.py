"""Call a function on many items at once, and hand back the results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from ccbuild.errors import CcbuildError
from ccbuild.jobs.progress import track
from ccbuild.jobs.workers import cores, one_core_each, open_workers, reuse_freed_memory, worker_count

Item = TypeVar("Item")
Result = TypeVar("Result")

TASKS_AHEAD_PER_WORKER, TASKS_AHEAD_ON_CLUSTER = 8, 2000

_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
_cluster: ContextVar[Executor | None] = ContextVar("cluster", default=None)


def available_threads() -> int:
    """Return how many threads a kernel may use: one inside a task, since the other tasks fill the cores."""
    if _inside_task.get():
        return 1
    limits = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    return next((max(int(limit), 1) for limit in limits if limit.isdigit()), None) or cores()


@contextmanager
def running_on(cluster: Executor) -> Iterator[None]:
    """Make `run_tasks` use `cluster` inside the block, in place of this machine's cores."""
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


def run_tasks(
    function: Callable[[Item], Result], items: Sequence[Item], *, label: str, workers: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. The function, items and results must pickle."""
    count = worker_count(workers)
    if not items:
        return
    reuse_freed_memory()
    with ExitStack() as running:
        running.enter_context(one_core_each())
        if cluster := _cluster.get():
            results = _in_parallel(function, items, cluster, TASKS_AHEAD_ON_CLUSTER)
        elif min(count, len(items)) > 1:
            pool = running.enter_context(open_workers(count, len(items)))
            results = _in_parallel(function, items, pool, TASKS_AHEAD_PER_WORKER * count)
        else:
            results = (_call(function, item) for item in items)
        yield from track(running.enter_context(closing(results)), label, len(items))


def _call(function: Callable[[Item], Result], item: Item) -> Result:
    token = _inside_task.set(True)
    try:
        return function(item)
    finally:
        _inside_task.reset(token)


def _in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], pool: Executor, most_ahead: int
) -> Generator[Result, None, None]:
    # Only a few tasks are submitted ahead, so that memory does not grow with the job.
    ahead: deque[Future[Result]] = deque()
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
