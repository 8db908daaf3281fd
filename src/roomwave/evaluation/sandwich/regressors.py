"""Fitting the channel estimator and the MLP baselines, each with a small search over its settings."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwave.models.sandwich.estimator import Examples, Regressor
from roomwave.models.sandwich.links import Links
from roomwave.training.hardware import Hardware
from roomwave.training.loop import Phase, Schedule, Step, train

STEPS, BATCH = 1200, 256
_TRIAL_SHARE = 0.25  # of the steps, for each setting of the search
_HELD_OUT_SHARE = 0.2


class Setting(NamedTuple):
    widths: tuple[int, ...]
    learning_rate: float


SEARCH = tuple(Setting(widths, rate) for widths in ((64, 64), (128, 128, 128)) for rate in (2e-3, 8e-3))


def searched(examples_of: Callable[[Links], Examples], links: Links, threads: int | None) -> tuple[Regressor, Setting]:
    """Try each setting against the last training transmitters, then fit the best to all of them."""
    cut = max(1, round((1 - _HELD_OUT_SHARE) * len(links)))
    trial, held_out = examples_of(links[:cut]), examples_of(links[min(cut, len(links) - 1) :])

    def error(setting: Setting) -> float:
        regressor = _fitted(trial, setting, round(_TRIAL_SHARE * STEPS), threads)
        return np.average(np.abs(regressor.predict(held_out.inputs) - held_out.targets), weights=held_out.weights)

    best = min(SEARCH, key=error)
    return _fitted(examples_of(links), best, STEPS, threads), best


def _fitted(examples: Examples, setting: Setting, steps: int, threads: int | None) -> Regressor:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        regressor = Regressor(examples, setting.widths)
    tensors = [torch.as_tensor(part, dtype=torch.float32) for part in examples]
    schedule = Schedule(phases=(Phase("fit", steps),), learning_rate=setting.learning_rate)
    train(regressor, partial(_loss, tensors), schedule, hardware=Hardware(threads=threads))
    return regressor


def _loss(tensors: list[Tensor], regressor: Regressor, step: Step) -> Tensor:
    rows = torch.from_numpy(step.rng.integers(len(tensors[0]), size=BATCH))
    inputs, targets, weights = (tensor[rows] for tensor in tensors)
    return ((regressor(inputs) - targets).abs() * weights).sum() / weights.sum()
