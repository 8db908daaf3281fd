"""Where training runs: the device, the precision, and several processes with DDP on this machine."""

import multiprocessing
import os
import pickle
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment
from lightning_fabric.strategies import DDPStrategy

from roomwave.errors import InputError, unknown
from roomwave.kernel import default_threads


@dataclass(frozen=True, kw_only=True)
class Hardware:
    device: str = "cpu"  # or cuda
    bf16: bool = False  # mixed precision: the weights stay float32
    processes: int = 1  # with cuda, one for each GPU; each draws a batch of its own
    threads: int | None = None  # in each process; by default the cores are shared out

    def __post_init__(self) -> None:
        if self.device not in ("cpu", "cuda"):
            raise unknown("device", self.device, ("cpu", "cuda"))
        if self.processes < 1 or (self.threads is not None and self.threads < 1):
            raise InputError(f"processes is {self.processes} and threads is {self.threads}. Give 1 or more.")
        if self.device == "cuda" and (found := torch.cuda.device_count()) < self.processes:
            raise InputError(f"This needs {self.processes} GPU(s), and PyTorch finds {found}. Use --device cpu.")


def launch[T](hardware: Hardware, first: Callable[[Fabric], T], others: Callable[[Fabric], Any]) -> T:
    """Run `first` in this process, and `others` in each further one."""
    with tempfile.TemporaryDirectory() as folder:
        meeting = Path(folder) / "meeting"
        # Plain pickling copies the model; multiprocessing's own would share its memory between the processes.
        work = pickle.dumps(others) if hardware.processes > 1 else b""
        spawn = multiprocessing.get_context("spawn")
        helpers = [
            spawn.Process(target=_help, args=(hardware, rank, meeting, work), daemon=True)
            for rank in range(1, hardware.processes)
        ]
        for helper in helpers:
            helper.start()
        try:
            return _on_fabric(hardware, 0, meeting, first)
        finally:
            for helper in helpers:
                helper.terminate()
                helper.join()


def _help(hardware: Hardware, rank: int, meeting: Path, work: bytes) -> None:
    _on_fabric(hardware, rank, meeting, pickle.loads(work))


class _StartedByUs(LightningEnvironment):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return self.rank


def _on_fabric[T](hardware: Hardware, rank: int, meeting: Path, work: Callable[[Fabric], T]) -> T:
    threads, environment = torch.get_num_threads(), dict(os.environ)
    torch.set_num_threads(hardware.threads or max(1, min(threads, default_threads() // hardware.processes)))
    try:
        strategy: Any = "auto"
        if hardware.processes > 1:
            # The processes meet in a file and talk over loopback: PyTorch's own meeting point listens to everyone.
            loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
            os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
            backend = "nccl" if hardware.device == "cuda" else "gloo"
            torch.distributed.init_process_group(backend, meeting.as_uri(), world_size=hardware.processes, rank=rank)
            strategy = DDPStrategy(cluster_environment=_StartedByUs(rank), find_unused_parameters=True)
        precision: Any = "bf16-mixed" if hardware.bf16 else "32-true"
        fabric = Fabric(accelerator=hardware.device, devices=hardware.processes, strategy=strategy, precision=precision)
        fabric.launch()
        result = work(fabric)
        fabric.barrier()
        return result
    finally:
        if hardware.processes > 1 and torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        torch.set_num_threads(threads)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
