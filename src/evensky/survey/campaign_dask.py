"""A campaign on a Dask cluster. Results return to the client, so workers need no shared folder for them."""

import threading
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from evensky import __version__
from evensky.errors import InputError
from evensky.survey.campaign_workers import WORKER_DIED, Outcome, Task, Worker

_CONNECTION_SECONDS = 10
_QUEUED_PER_THREAD, _LEAST_QUEUED = 3, 256


class _Prepared(WorkerPlugin):
    """Carries the task to every worker, those that join later included. Each thread prepares its own."""

    def __init__(self, task: Task) -> None:
        self.task, self.version = task, __version__
        self.by_thread: dict[int, Worker] = {}


def _run(plugin_name: str, name: str) -> Outcome:
    plugin = get_worker().plugins[plugin_name]
    if plugin.version != __version__:
        raise InputError(f"A Dask worker has evensky {__version__}, not {plugin.version}. Install the same.")
    return plugin.by_thread.setdefault(threading.get_ident(), Worker(plugin.task, threads=1))(name)


def _connect(cluster: str) -> Any:
    is_file = "://" not in cluster
    if is_file and not Path(cluster).is_file():
        raise InputError(f"There is no Dask scheduler file {cluster}. Start the scheduler first.")
    where = {"scheduler_file" if is_file else "address": cluster}
    try:
        return Client(**where, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at {cluster}: {error}. Start it, or set the cluster to "local".'
        ) from error


def on_cluster(task: Task, names: Sequence[str], cluster: str) -> Generator[tuple[str, Outcome]]:
    """Each mock's outcome as it finishes. Dask itself runs again the mocks of a worker that is lost."""
    plugin_name = f"evensky-{uuid.uuid4().hex}"
    waiting = iter(names)
    running: dict[Any, Any] = {}
    with _connect(cluster) as client:
        client.register_plugin(_Prepared(task), name=plugin_name)
        finished = as_completed(loop=client.loop)
        try:
            while True:
                # A bounded queue keeps the memory of the client and the scheduler flat.
                room = max(_QUEUED_PER_THREAD * sum(client.nthreads().values()), _LEAST_QUEUED) - len(running)
                for name in islice(waiting, max(room, 0)):
                    future = client.submit(_run, plugin_name, name, key=f"mock-{uuid.uuid4().hex}")
                    running[future.key] = name
                    finished.add(future)
                if not running:
                    return
                for future in finished.next_batch():
                    yield running.pop(future.key), _outcome(future, cluster)
        finally:
            with suppress(OSError):
                if client.status == "running":
                    client.unregister_worker_plugin(plugin_name)


def _outcome(future: Any, cluster: str) -> Outcome:
    try:
        return future.result()
    except KilledWorker:
        return WORKER_DIED
    except CancelledError as error:
        raise InputError(
            f"The Dask cluster at {cluster} went away. Finished mocks are kept: start it and run again."
        ) from error
    finally:
        future.release()
