"""Where a campaign's mocks run: in this process, in one process for each core, or on a Dask cluster."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, field_validator
from threadpoolctl import threadpool_limits

from evensky.errors import InputError
from evensky.io.campaigns import Result
from evensky.libraries import hp
from evensky.resources import memory_limit, thread_count

Outcome = Result | str
"""A mock's arrays, or the reason that it failed."""

WORKER_DIED = "Its worker process died each time, perhaps for lack of memory. Try fewer workers."
_ATTEMPTS = 2
_MEMORY_MARGIN = 1.4


class Task(Protocol):
    """The work to do on each mock. It is pickled and sent to every worker, so it should be small."""

    def prepare(self, threads: int) -> Callable[[str], Mapping[str, ArrayLike]]:
        """Do the expensive set-up, once for each worker, and return the function of a mock's name."""


class Execution(BaseModel):
    """Where mocks run. It never changes their results."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    cluster: str = "local"
    """One of "local", "serial", a Dask scheduler's address (tcp://host:port) and its file (.json)."""
    workers: int | None = Field(default=None, ge=1)
    """Local cores to use. By default all, with a process on each if the memory allows."""

    @field_validator("cluster")
    @classmethod
    def _known(cls, cluster: str) -> str:
        if cluster.lower() in ("local", "serial"):
            return cluster.lower()
        if cluster.startswith(("tcp://", "tls://")) or cluster.lower().endswith(".json"):
            return cluster
        raise ValueError(
            'give "local", "serial", a Dask address "tcp://HOST:PORT" or a scheduler file (.json)'
        )

    def processes(self, worker_bytes: float) -> int:
        """How many mocks this machine analyses at once, if each needs so much memory."""
        affordable = max(int(memory_limit() / (_MEMORY_MARGIN * max(worker_bytes, 1))), 1)
        return 1 if self.cluster == "serial" else self.workers or min(thread_count(), affordable)


class Worker:
    """Prepares a task on first use, and turns an error in one mock into its reason."""

    def __init__(self, task: Task, threads: int) -> None:
        self._task, self._threads = task, threads
        self._analyse: Callable[[str], Mapping[str, ArrayLike]] | None = None

    def __call__(self, name: str) -> Outcome:
        # BLAS rounds its sums differently for each number of threads, and results must not vary so.
        if self._analyse is None:
            with threadpool_limits(1, "blas"):
                self._analyse = self._task.prepare(self._threads)
        try:
            with threadpool_limits(1, "blas"):
                result = {key: np.asarray(value) for key, value in self._analyse(name).items()}
        except Exception as error:
            return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        unstorable = [key for key, array in result.items() if array.dtype.hasobject]
        return f"Its result {unstorable[0]!r} is not an array of numbers or text." if unstorable else result


def outcomes(
    task: Task, names: Sequence[str], execution: Execution, worker_bytes: float
) -> Generator[tuple[str, Outcome]]:
    """Each mock's outcome, as it finishes. An error in the set-up is raised, since no mock could run."""
    if execution.cluster not in ("local", "serial"):
        from evensky.survey.campaign_dask import on_cluster

        yield from on_cluster(task, names, execution.cluster)
        return
    cores, workers = thread_count(), min(execution.processes(worker_bytes), len(names))
    if workers == 1:
        worker = Worker(task, execution.workers or cores)
        yield from ((name, worker(name)) for name in names)
    else:
        yield from _in_processes(task, names, workers, 1 if execution.workers else max(cores // workers, 1))


_worker: Worker


def _start_worker(task: Task, threads: int, parent: int) -> None:
    global _worker
    hp.without = "matplotlib"
    _worker = Worker(task, threads)

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run(name: str) -> Outcome:
    return _worker(name)


def _in_processes(
    task: Task, names: Sequence[str], workers: int, threads: int
) -> Generator[tuple[str, Outcome]]:
    """Each process has a pool of its own, so that a crash names its mock and disturbs no other."""
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor
    from loky.process_executor import TerminatedWorkerError

    def new_pool() -> Any:
        limits = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        arguments = (task, threads, os.getpid())
        return ProcessPoolExecutor(1, initializer=_start_worker, initargs=arguments, env=limits)

    waiting, deaths = deque(names), Counter[str]()
    idle = [new_pool() for _ in range(workers)]
    running: dict[Future[Outcome], tuple[str, Any]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                try:
                    future = idle[-1].submit(_run, waiting[0])
                except TerminatedWorkerError:
                    idle[-1] = new_pool()
                else:
                    running[future] = waiting.popleft(), idle.pop()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name, pool = running.pop(future)
                idle.append(pool)
                if not isinstance(future.exception(), TerminatedWorkerError):
                    yield name, future.result()
                    continue
                deaths[name] += 1
                if deaths[name] < _ATTEMPTS:
                    waiting.appendleft(name)
                else:
                    yield name, WORKER_DIED
    finally:
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown(kill_workers=True)
