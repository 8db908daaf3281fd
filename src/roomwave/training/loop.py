"""The one loop that trains every model."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from roomwave.errors import InputError
from roomwave.training.checkpoint import CHECKPOINT, Curves, load_checkpoint, save_checkpoint
from roomwave.training.curves import save_curves
from roomwave.training.hardware import Hardware, launch

CHECKPOINT_EVERY_S = 60.0


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int
    frozen: tuple[str, ...] = ()  # the names of submodules that stay as they are


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The learning rate rises, holds, and falls in a line to zero, once over all the phases."""

    phases: tuple[Phase, ...]
    learning_rate: float = 1e-3
    warmup_share: float = 0.03
    decay_share: float = 0.6
    weight_decay: float = 0.01  # of matrices and kernels only
    clip_norm: float = 1.0
    muon: bool = False  # Muon for the hidden linear layers, in place of AdamW
    seed: int = 0

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    def rate_at(self, step: int) -> float:
        rise = (step + 1) / max(self.warmup_share * self.steps, 1)
        fall = (self.steps - step) / max(self.decay_share * self.steps, 1)
        return self.learning_rate * min(rise, 1.0, fall)


class Step(NamedTuple):
    number: int
    phase: str
    rng: np.random.Generator  # follows from the seed, the index and the process: draw the batch from it alone
    device: torch.device


# Returns the loss, or a mapping with the key "loss" and any other figures to plot.
type LossFunction = Callable[[Any, Step], Tensor | Mapping[str, Tensor]]


@dataclass(frozen=True, kw_only=True)
class Watch:
    """What looks on, in the calling process only."""

    progress: Callable[[int, int], None] = field(default=lambda done, total: None)
    validate: Callable[[Any], Mapping[str, float]] | None = None  # given the model in eval mode, without gradients
    validations: int = 10  # how often in a run


def train(
    model: nn.Module,
    loss: LossFunction,  # must pickle if there are several processes
    schedule: Schedule,
    folder: Path | None = None,  # for the checkpoint and the curves; a run that it holds is resumed exactly
    *,
    settings: Mapping[str, Any] | None = None,  # JSON values that a resumed run must share: preset, data, batch...
    hardware: Hardware | None = None,
    watch: Watch | None = None,
) -> Curves:
    """Train `model` in place, and leave it on the CPU in eval mode. Returns each figure at each step."""
    hardware = hardware or Hardware()
    identity = {**(settings or {}), **asdict(schedule), "processes": hardware.processes}
    if folder is not None:
        if not (folder / CHECKPOINT).exists() and folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
            raise InputError(f"{folder} exists, and holds no training to resume. Give a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        load_checkpoint(folder, identity)  # refuses another run's before any process starts
    with torch.random.fork_rng(devices=[]):
        work = partial(_run, model, loss, schedule, folder, identity)
        curves = launch(hardware, partial(work, watch or Watch()), partial(work, None))
    model.cpu().eval().requires_grad_(True)
    if folder is not None:
        save_curves(folder, curves)
    return curves


class _Objective(nn.Module):
    """Fabric's precision and DDP act on `forward`, so the whole loss goes through one."""

    def __init__(self, model: nn.Module, loss: LossFunction) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, step: Callable[[], Step]) -> Mapping[str, Tensor]:
        figures = self.loss(self.model, step())
        return {"loss": figures} if isinstance(figures, Tensor) else figures


def _run(
    model: nn.Module,
    loss: LossFunction,
    schedule: Schedule,
    folder: Path | None,
    identity: Mapping[str, Any],
    watch: Watch | None,  # None in all processes but the first
    fabric: Fabric,
) -> Curves:
    objective = fabric.setup_module(_Objective(model.requires_grad_(True), loss))
    optimizers = _optimizers(model, schedule)
    done, curves = load_checkpoint(folder, identity, model, optimizers) if folder else (0, {})
    phases = [phase for phase in schedule.phases for _ in range(phase.steps)]
    saved_at, current = time.monotonic(), None
    for index in range(done, len(phases)):
        if (phase := phases[index]) is not current:
            current = _enter(model, phase)
        rng = np.random.default_rng([schedule.seed, index, fabric.global_rank])
        _seed_torch(int(rng.integers(2**62)), fabric.device)
        figures = dict(objective(partial(Step, index, phase.name, rng, fabric.device)))
        fabric.backward(figures["loss"])
        if not math.isfinite(nn.utils.clip_grad_norm_(model.parameters(), schedule.clip_norm)):
            raise InputError(f"Training diverged at step {index + 1}. Start again with a lower learning rate.")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate_at(index)
            optimizer.step()
            optimizer.zero_grad()
        if watch is None:
            continue
        values = {name: figure.item() for name, figure in figures.items()}
        if watch.validate and (index + 1) * watch.validations % len(phases) < watch.validations:
            with torch.no_grad():
                values |= {f"validation_{name}": value for name, value in watch.validate(model.eval()).items()}
            current = None
        for name, value in values.items():
            if name not in curves:
                curves[name] = np.full(len(phases), np.nan, np.float32)
            curves[name][index] = value
        if folder and (index + 1 == len(phases) or time.monotonic() - saved_at > CHECKPOINT_EVERY_S):
            save_checkpoint(folder, identity, index + 1, model, optimizers, curves)
            saved_at = time.monotonic()
        watch.progress(index + 1, len(phases))
    return curves


def _enter(model: nn.Module, phase: Phase) -> Phase:
    model.train().requires_grad_(True)
    for name in phase.frozen:
        model.get_submodule(name).eval().requires_grad_(False)
    return phase


def _seed_torch(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _optimizers(model: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    linear = [layer.weight for layer in model.modules() if isinstance(layer, nn.Linear)]
    hidden = {id(weight): weight for weight in linear if schedule.muon and min(weight.shape) >= 16}
    rest = [parameter for parameter in model.parameters() if id(parameter) not in hidden]
    groups = [
        {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)]
    if hidden:
        # Scaled so that one learning rate suits both optimisers.
        options: dict[str, Any] = {"weight_decay": schedule.weight_decay, "adjust_lr_fn": "match_rms_adamw"}
        optimizers.append(torch.optim.Muon(list(hidden.values()), **options))
    return optimizers
