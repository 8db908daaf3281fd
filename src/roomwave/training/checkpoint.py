"""All that a run needs to resume exactly, in one safetensors file whose header holds the settings as JSON."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from roomwave.errors import InputError
from roomwave.files import written_whole
from roomwave.models.stored import difference, document, parse_document

VERSION = 1
CHECKPOINT = "checkpoint.safetensors"

type Curves = dict[str, np.ndarray]  # each figure's value at every step; NaN where a step did not give it


def save_checkpoint(
    folder: Path,
    settings: Mapping[str, Any],
    steps_done: int,
    model: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    curves: Curves,
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"curve/{name}": torch.from_numpy(values) for name, values in curves.items()}
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    fields = {"settings": settings, "steps_done": steps_done, "crc32": _checksum(tensors)}
    with written_whole(folder / CHECKPOINT) as draft:
        save_file(tensors, draft, {"roomwave": document("checkpoint", VERSION, fields)})


def load_checkpoint(
    folder: Path,
    settings: Mapping[str, Any],
    model: torch.nn.Module | None = None,  # None only checks that the checkpoint is this run's
    optimizers: Sequence[torch.optim.Optimizer] = (),
) -> tuple[int, Curves]:
    """The steps done and the curves so far; none if there is no checkpoint."""
    path = folder / CHECKPOINT
    if not path.exists():
        return 0, {}
    damaged = InputError(f"The checkpoint {path} is damaged. Restore it from a copy, or train in a new folder.")
    try:
        with safe_open(path, "pt") as file:
            keys = {"settings": dict, "steps_done": int, "crc32": int}
            fields = parse_document((file.metadata() or {}).get("roomwave", ""), path, "checkpoint", VERSION, keys)
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 - not a dict
    except SafetensorError as error:
        raise damaged from error
    if other := difference(fields["settings"], settings):
        raise InputError(f"The checkpoint {path} is of a run with {other}. Use its settings, or another folder.")
    if _checksum(tensors) != fields["crc32"]:
        raise damaged
    if model is not None:
        model.load_state_dict(_under("model", tensors))
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in _under(f"optimizer{number}", tensors).items():
            parameter, name = key.split("/")
            state.setdefault(int(parameter), {})[name] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return fields["steps_done"], {name: values.numpy() for name, values in _under("curve", tensors).items()}


def _under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {key.partition("/")[2]: tensor for key, tensor in tensors.items() if key.startswith(f"{prefix}/")}


def _checksum(tensors: Mapping[str, torch.Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum
