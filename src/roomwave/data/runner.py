"""Filling a store, scene by scene, in this process or on a Dask cluster."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

from roomwave.data.store import Shard, Store
from roomwave.errors import InputError, require
from roomwave.models.stored import difference

type Labeller = Callable[[Any], Shard]


class Outcome(NamedTuple):
    labelled: list[str]
    kept: list[str]  # there already
    failed: dict[str, str]  # the reason for each


def fill(
    store: Store,
    label: Labeller,  # for a cluster, it must pickle: a module's function, or a `partial` of one
    jobs: Mapping[str, Any],  # for each scene's name, the JSON value that `label` is given
    *,
    workers: int = 0,  # processes of a local cluster; 0 works in this process
    scheduler: str | None = None,  # the address of a running Dask scheduler, instead
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Label the scenes that the store lacks. One that fails is listed, and the others go on."""
    present = set(store.names())
    outcome = Outcome([], [name for name in jobs if name in present], {})
    for name in outcome.kept:
        if other := difference(store.job(name), jobs[name], "source"):
            raise InputError(f"{store.folder} already has a scene {name!r}, made from {other}. Use another folder.")
    left = {name: job for name, job in jobs.items() if name not in present}
    progress(len(outcome.kept), len(jobs))
    if left and (workers or scheduler):
        results = _on_cluster(label, left, min(workers, len(left)), scheduler)
    else:
        results = ((name, _attempt(label, job)) for name, job in left.items())
    with closing(results):
        for name, result in results:
            if isinstance(result, str):
                outcome.failed[name] = result
            else:
                store.write(name, result, jobs[name])
                outcome.labelled.append(name)
            progress(sum(map(len, outcome)), len(jobs))
    return outcome


def _attempt(label: Labeller, job: Any) -> Shard | str:
    try:
        return label(job)
    except Exception as error:  # whatever one scene raises, the others are worth labelling
        reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return " ".join(reason.split())


def _on_cluster(
    label: Labeller, jobs: Mapping[str, Any], workers: int, scheduler: str | None
) -> Generator[tuple[str, Shard | str]]:
    """Results come back to this process, which alone writes: workers need no shared disk for them."""
    distributed = require("distributed", "learn")
    with _client(workers, scheduler) as client:
        names: dict[Any, str] = {}  # of the futures
        waiting, running = iter(jobs), distributed.as_completed(loop=client.loop)
        while True:
            # A few tasks a worker keep it busy, and keep finished shards from piling up in memory.
            room = 2 * max(workers, sum(client.nthreads().values()), 1) - len(names)
            for name in islice(waiting, max(room, 0)):
                future = client.submit(_attempt, label, jobs[name], pure=False)
                names[future] = name
                running.add(future)
            if not names:
                return
            future = next(running)
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = "It killed every worker that tried it, perhaps for want of memory."
            yield names.pop(future), result


@contextmanager
def _client(workers: int, scheduler: str | None) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    if scheduler:
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}. Give it as tcp://HOST:PORT.") from error
        with client:
            yield client
        return
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=None,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
