"""How we compile numba kernels and run them on several cores, without touching process-wide settings."""

import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

# Infinities, NaN and the order of sums keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
    "_nrt": False,
}
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A small piece of a kernel. It cannot allocate arrays."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))


def outlined[F: Callable[..., Any]](function: F) -> F:
    """A large piece that a kernel calls from several places, where copies would only lengthen compilation."""
    return cast(F, numba.njit(**_INNER)(function))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A loop that Python can call, compiled once and kept on disk.

    It cannot allocate or return arrays: counting their references would cost more than casting a ray.
    """
    return cast(F, numba.njit(cache=True, **_OPTIONS)(_stamped(function)))


def _stamped(function: Any) -> Any:
    # numba sees edits only to a kernel's own file. Cache files are named after the function: that carries the rest.
    function.__qualname__ += f"_{_imported_stamp(function.__module__):08x}"
    return function


@cache
def _imported_stamp(module: str) -> int:
    """A checksum of the files whose compiled functions this module imports, directly or not."""
    compiled = [
        value for value in vars(sys.modules[module]).values() if isinstance(value, numba.core.dispatcher.Dispatcher)
    ]
    stamp = 0
    for home in sorted({function.__module__ for function in compiled} - {module}):
        stamp = zlib.crc32(Path(str(sys.modules[home].__file__)).read_bytes(), stamp ^ _imported_stamp(home))
    return stamp


@contextmanager
def when_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` once, if a kernel is compiled within the block rather than loaded from disk."""

    class Listener(event.Listener):
        told = False

        def on_start(self, started: event.Event) -> None:
            if not self.told and started.data["dispatcher"].__module__.startswith("roomwave"):
                self.told = True
                tell()

        def on_end(self, ended: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def default_threads() -> int:
    return os.process_cpu_count() or 1


_inside = threading.local()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(max(default_threads(), 4), thread_name_prefix="roomwave")


def run_chunks(work: Callable[[int, int], Any], chunks: int, threads: int) -> None:
    """Call `work(chunk, worker)` for each chunk. A worker, below `threads`, does one chunk at a time.

    A call from within a chunk runs on its own thread, since the cores are already busy.
    """
    tickets, failed, nested = count(), threading.Event(), getattr(_inside, "chunk", False)
    workers = 1 if nested else min(threads, chunks)

    def drain(worker: int) -> None:
        _inside.chunk = nested or workers > 1
        try:
            while (chunk := next(tickets)) < chunks and not failed.is_set():
                work(chunk, worker)
        except BaseException:
            failed.set()
            raise
        finally:
            _inside.chunk = nested

    helpers = [_pool(os.getpid()).submit(drain, worker) for worker in range(1, workers)]
    try:
        drain(0)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
