"""Run tasks on a Dask cluster whose workers share a file system with this machine."""

import io
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle

from ccbuild import __version__
from ccbuild.errors import CcbuildError, InputError, import_extra
from ccbuild.jobs.parallel import cluster
from ccbuild.jobs.progress import progress

CONNECT_SECONDS = 10


@contextmanager
def using_scheduler(address: str | None, *shared: Path) -> Iterator[None]:
    """Send the block's tasks to the scheduler, if there is one. Its workers must see the `shared` paths."""
    if address is None:
        yield
        return
    dask = import_extra("distributed", "cluster", "--scheduler")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there. Give its address as tcp://HOST:PORT."
        ) from error
    with client:
        remote = _Cluster(client.get_executor(pure=False))
        token = cluster.set(remote)
        try:
            with progress("Waiting for a Dask worker"):
                remote.submit(_check_worker, __version__, shared).result()
            yield
        except (dask.KilledWorker, dask.comm.CommClosedError, CancelledError) as error:
            raise CcbuildError(
                f"{address}: the scheduler was lost, or a task killed its workers. Finished work is kept: "
                "run the command again."
            ) from error
        finally:
            cluster.reset(token)


class _Cluster(Executor):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        packed = io.BytesIO()
        _WithAbsolutePaths(packed).dump((function, args, kwargs))
        return self._executor.submit(_unpack_and_call, packed.getvalue())


class _WithAbsolutePaths(cloudpickle.Pickler):
    """A worker has another working directory."""

    def reducer_override(self, value: Any) -> Any:
        return (
            (Path, (str(value.absolute()),)) if isinstance(value, Path) else super().reducer_override(value)
        )


def _unpack_and_call(packed: bytes) -> Any:
    function, args, kwargs = pickle.loads(packed)
    return function(*args, **kwargs)


def _check_worker(version: str, shared: tuple[Path, ...]) -> None:
    if version != __version__:
        raise CcbuildError(
            f"The Dask workers have ccbuild {__version__}, not {version}. Install the same there."
        )
    for path in shared:
        if not path.exists():
            raise InputError(
                f"{path}: the Dask workers cannot see it. Put it on a file system that they share."
            )
