"""Training the hybrid engine's denoiser on converged maps."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwave.data.hybrid import example
from roomwave.data.store import Store
from roomwave.models.hybrid import features as inputs
from roomwave.models.hybrid.network import Denoiser
from roomwave.physics.maps.tracer import EFFORTS, without_network
from roomwave.training.loop import Phase, Schedule, Step

SCORED_FROM_DB, FLOOR_DB = -110.0, -120.0
_DB_PER_NEPER = 10 / math.log(10)
_OUTDOOR_WEIGHT = 0.2
_CROP_CELLS, _CROP_ODDS = (16, 24, 40, 64), (0.04, 0.1, 0.4, 0.46)
# How many noisy maps of each quality a label gets, on average. One network serves all three.
_DRAWS = {"draft": 0.6, "standard": 2.0, "high": 0.3}


class Sample(NamedTuple):
    channels: np.ndarray  # [rows, columns, CHANNELS], float16
    maps: np.ndarray  # [rows, columns, 5]: the logs of the base, direct, true and no-network path gains; the weight


def samples(
    store: Store, names: Sequence[str], progress: Callable[[int, int], None], workers: int, quality: str | None = None
) -> list[Sample]:
    """The network's inputs for these labels: at one quality, or by default at a mix with varied ray counts."""
    found = []
    with ProcessPoolExecutor(workers) if workers else ThreadPoolExecutor(1) as pool:
        for done, some in enumerate(pool.map(partial(_probed, store, quality), names)):
            found += some
            progress(done + 1, len(names))
    return found


def _probed(store: Store, quality: str | None, name: str) -> list[Sample]:
    tracer, tx_m, grid, truth, indoors = example(store.read(name))
    rng, found = np.random.default_rng(int(name)), []
    mix = [
        replace(EFFORTS[drawn], rays=EFFORTS[drawn].rays * rng.lognormal(0, 0.4))
        for drawn, mean in _DRAWS.items()
        for _ in range(int(mean + rng.random()))
    ]
    for effort in [EFFORTS[quality]] if quality else mix:
        traced = tracer.trace(tracer.shoot(tx_m, grid.z_m, grid.cell_m, effort), grid)
        channels, base = inputs.features(traced, tx_m)
        gains = np.stack([base, traced.direct, truth, traced.direct + without_network(traced)], axis=-1)
        logs = np.log(np.maximum(gains * (tracer.world.wavelength_m / (4 * math.pi)) ** 2, 1e-30))
        maps = np.dstack([logs, np.where(indoors, 1, _OUTDOOR_WEIGHT)]).astype(np.float32)
        found.append(Sample(np.ascontiguousarray(channels.transpose(1, 2, 0), np.float16), maps))
    return found


def schedule(steps: int) -> Schedule:
    return Schedule(phases=(Phase("maps", steps),), learning_rate=4e-3, decay_share=0.8, weight_decay=0.03, muon=True)


class Loss:
    """The mean error in dB over random crops, mirrored and transposed at random.

    All samples' cells lie end to end on the device, so that a batch of any size is one gather.
    """

    def __init__(self, samples: list[Sample], batch_cells: int, device: str) -> None:
        """Empties `samples`, so that they are never in memory twice."""
        self.batch_cells, self.shapes = batch_cells, np.array([sample.maps.shape[:2] for sample in samples])
        *starts, total = np.cumulative_sum(self.shapes.prod(axis=1), include_initial=True).tolist()
        self.starts = np.array(starts)
        self.cells = [
            torch.empty(total, array.shape[-1], dtype=torch.from_numpy(array).dtype, device=device)
            for array in samples[0]
        ]
        for start in reversed(starts):
            for cells, array in zip(self.cells, samples.pop(), strict=True):
                cells[start : start + array[..., 0].size] = torch.from_numpy(array).flatten(0, 1)

    def __call__(self, network: Denoiser, step: Step) -> Tensor:
        rng, sides = step.rng, self.shapes.min(axis=1)
        side = min(int(rng.choice(_CROP_CELLS, p=_CROP_ODDS)), int(sides.max()))
        # Small crops are there for small rooms, which no large crop fits.
        odds = (sides >= side) * np.where(sides < 2 * side, 1.0, min(side / 40, 1) ** 3)
        chosen = rng.choice(len(sides), self.batch_cells // side**2, p=odds / odds.sum())
        shapes = self.shapes[chosen]
        # A crop's corner may start outside and be pushed in, or the map's edges would rarely be seen.
        j, i = rng.integers(-side // 4, shapes - 3 * side // 4).clip(0, shapes - side).T
        corners = np.stack([self.starts[chosen] + j * shapes[:, 1] + i, shapes[:, 1]])
        first, columns = torch.from_numpy(corners).to(step.device)[..., None, None]
        along = torch.arange(side, device=step.device)
        crops = first + along[:, None] * columns + along
        channels, maps = (torch.nn.functional.embedding(crops, cells) for cells in self.cells)
        channels, maps = turned(channels.float(), maps, *rng.random(3) < 0.5)
        weights = maps[..., 4] * torch.where(maps[..., 2] * _DB_PER_NEPER > FLOOR_DB, 1, 0.1)
        return (_errors_db(_predicted(network, channels, maps), maps).abs() * weights).mean()


def turned(channels: Tensor, maps: Tensor, in_x: bool, in_y: bool, transposed: bool) -> tuple[Tensor, Tensor]:
    """What mirroring or transposing the building does to a batch, [batch, rows, columns, ...]."""
    change = np.eye(inputs.CHANNELS, dtype=np.float32)
    for wanted, axis, signed, pair in (
        (in_x, 2, inputs.X_SIGNED, inputs.X_PAIR),
        (in_y, 1, inputs.Y_SIGNED, inputs.Y_PAIR),
    ):
        if wanted:
            channels, maps = channels.flip(axis), maps.flip(axis)
            change[:, signed] *= -1
            change[:, pair] = change[:, pair[::-1]]
    if transposed:
        channels, maps = channels.transpose(1, 2), maps.transpose(1, 2)
        for pair in inputs.TRANSPOSED_PAIRS:
            change[:, pair] = change[:, pair[::-1]]
    return (channels @ torch.from_numpy(change).to(channels.device)).contiguous(), maps


def _predicted(network: Denoiser, channels: Tensor, maps: Tensor) -> Tensor:
    return torch.logaddexp(maps[..., 0] + network(channels.permute(0, 3, 1, 2))[:, 0].float(), maps[..., 1])


def _errors_db(predicted: Tensor, maps: Tensor) -> Tensor:
    floor = predicted.new_full((), FLOOR_DB / _DB_PER_NEPER)
    return (torch.logaddexp(predicted, floor) - torch.logaddexp(maps[..., 2], floor)) * _DB_PER_NEPER


@torch.no_grad()
def scores(network: Denoiser, held_out: list[Sample]) -> dict[str, float]:
    """The mean over maps of the mean error, on indoor cells above -110 dB. The labels' own noise is part of it."""
    rows, device = [], next(network.parameters()).device
    for sample in held_out:
        channels, maps = (torch.from_numpy(array[None]).to(device, torch.float32) for array in sample)
        scored = (maps[..., 4] == 1) & (maps[..., 2] * _DB_PER_NEPER > SCORED_FROM_DB)
        if scored.any():
            both = _predicted(network, channels, maps), maps[..., 3]
            rows.append([float(_errors_db(predicted, maps)[scored].abs().mean()) for predicted in both])
    return dict(zip(("mae_db", "mae_db_without_network"), np.mean(rows, axis=0).tolist(), strict=True)) if rows else {}
