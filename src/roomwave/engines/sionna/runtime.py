"""The one module that imports Sionna RT: as `rt`, with Mitsuba as `mi` and Dr.Jit as `dr`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from roomwave.engines.sionna import llvm
from roomwave.errors import InputError, require

dr: Any = require("drjit", "sionna")


def _start_llvm() -> bool:
    # Dr.Jit reads the variable when it first looks for the library, and would take the oldest one that it can load.
    if (library := llvm.find_llvm()) is None:
        return False
    os.environ[llvm.VARIABLE] = str(library)
    return bool(dr.has_backend(dr.JitBackend.LLVM)) and dr.detail.llvm_version()[0] >= llvm.OLDEST


if not _start_llvm() and not dr.has_backend(dr.JitBackend.CUDA):
    raise InputError(f"Sionna RT needs LLVM {llvm.OLDEST} or later, and found none that it can load. {llvm.WAY_OUT}")

mi: Any = require("mitsuba", "sionna")
rt: Any = require("sionna.rt", "sionna")

_running = threading.RLock()


@contextmanager
def running(threads: int) -> Iterator[None]:
    """Use Sionna from one thread at a time, on this many cores, and leave its settings as they were."""
    with _running:
        before = dr.thread_count()
        dr.set_thread_count(threads)
        try:
            yield
        finally:
            dr.set_thread_count(before)
