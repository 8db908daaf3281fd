"""Fitting the learned baselines to each evaluated scene, on other transmitters than those that are scored."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.data.store import Store
from roomwave.data.wiser.dataset import WiserDataset
from roomwave.data.wiser.labelling import label_scene
from roomwave.data.wiser.settings import KIND, Settings
from roomwave.errors import InputError
from roomwave.evaluation.wiser.cases import Case, Method, Prediction
from roomwave.models.baselines.nerf2 import Nerf2
from roomwave.models.baselines.rf3dgs import Rf3dgs
from roomwave.models.baselines.taps import Cnn3d, Mlp, Ridge, geometric_features
from roomwave.models.wiser.losses import masked_mean
from roomwave.results.taps import Taps
from roomwave.training.hardware import Hardware
from roomwave.training.loop import Phase, Schedule, Step, train

# Steps, links a step and the learning rate, at an effort of 1.
RECIPES = {"nerf2": (400, 48, 6e-3), "rf3dgs": (200, 64, 3e-2), "mlp": (400, 128, 5e-3), "cnn3d": (300, 128, 5e-3)}
_TAP_UNITS = torch.tensor([3.0, 8.0, 1.0])  # ns, dB, and existence as -1 or 1
_LINKS_PER_CHUNK = 1024


@dataclass(frozen=True)
class Baselines:
    effort: float = 1.0  # multiplies each one's steps
    threads: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.effort <= 1000:
            raise InputError(f"The baselines' effort is {self.effort:g}. Give a number above 0, up to 1000.")

    def methods(self) -> dict[str, Method]:
        known = lru_cache(1)(self._training_case)

        def method(name: str, fit: Callable[[str, Case, Case], Prediction]) -> Method:
            def predict(case: Case) -> Prediction:
                with torch.random.fork_rng(devices=[]):
                    torch.default_generator.manual_seed(0)
                    return fit(name, known(case), case)

            return predict

        fits = dict.fromkeys(("nerf2", "rf3dgs"), self._maps) | dict.fromkeys(("ridge", "mlp", "cnn3d"), self._taps)
        return {name: method(name, fit) for name, fit in fits.items()}

    def _training_case(self, case: Case) -> Case:
        """The scene's own training part if it has one, or else new labels: 10 transmitters, as in the paper."""
        dataset, name = case.dataset, case.labels.name
        if dataset.part == "test" and dataset.split.hold_out != "rooms":
            return Case(dataset, WiserDataset(dataset.store.folder, "train", dataset.split).labels(name))
        usual = Settings(transmitters=10, map_quality="standard", raw_paths=False)
        taken = ("labeller", "transmitters", "heights_m", "maps_per_tx", "links_per_tx", "map_quality", "raw_paths")
        settings = replace(
            dataset.settings, seed=dataset.settings.seed + 1, **{key: getattr(usual, key) for key in taken}
        )
        with tempfile.TemporaryDirectory() as folder:
            Store.create(folder, KIND, asdict(settings)).write(name, label_scene(case.scene, settings, self.threads))
            return Case(dataset, WiserDataset(folder).labels(name))

    def _fit(self, name: str, model: nn.Module, examples: int, loss: Callable[[Any, np.ndarray], Tensor]) -> None:
        steps, size, rate = RECIPES[name]

        def step_loss(model: nn.Module, step: Step) -> Tensor:
            return loss(model, step.rng.integers(examples, size=size))

        schedule = Schedule(phases=(Phase(name, max(1, round(steps * self.effort))),), learning_rate=rate)
        train(model, step_loss, schedule, hardware=Hardware(threads=self.threads))

    def _maps(self, name: str, known: Case, case: Case) -> Prediction:
        middle_m, ends_m = case.scene.bounds_m.mean(axis=0), [end_m[known.map_valid] for end_m in known.cell_ends_m]
        excess_db = _tensor(known.map_gain_db[known.map_valid] - known.free_space(*ends_m)[1])
        tx_m, rx_m = (_tensor(end_m - middle_m) for end_m in ends_m)
        size_m = float(np.ptp(case.scene.bounds_m, axis=0).max())
        model = Nerf2(size_m) if name == "nerf2" else Rf3dgs(case.dataset.voxels(case.labels.name), middle_m)
        self._fit(name, model, len(rx_m), lambda model, i: functional.l1_loss(model(tx_m[i], rx_m[i]), excess_db[i]))
        free_db = case.free_space(*case.cell_ends_m)[1]
        return Prediction(free_db + _applied(model, case.cell_ends_m, middle_m).reshape(free_db.shape))

    def _taps(self, name: str, known: Case, case: Case) -> Prediction:
        middle_m, taps = case.scene.bounds_m.mean(axis=0), known.taps
        tx_m, rx_m = (_tensor(end_m - middle_m) for end_m in known.link_ends_m)
        free_ns, free_db = known.free_space(*known.link_ends_m)
        listed = np.stack([taps.delay_ns - free_ns[:, None], taps.gain_db - free_db[:, None], 2 * taps.valid - 1], -1)
        arrival = np.where(taps.valid, taps.delay_ns, np.inf).argsort(axis=1)
        targets = _tensor(np.take_along_axis(listed, arrival[..., None], axis=1)) / _TAP_UNITS
        exists, slots = targets[..., 2] > 0, taps.valid.shape[1]
        model: nn.Module
        if name == "ridge":
            model = Ridge(geometric_features(tx_m, rx_m), targets, exists[..., None] | (torch.arange(3) == 2))
        else:
            model = Mlp(slots) if name == "mlp" else Cnn3d(slots, case.dataset.voxels(case.labels.name), middle_m)

            def loss(model: nn.Module, i: np.ndarray) -> Tensor:
                outputs = model(tx_m[i], rx_m[i])
                existence = functional.binary_cross_entropy_with_logits(outputs[..., 2], exists[i].float())
                return masked_mean((outputs - targets[i])[..., :2].abs().sum(dim=-1), exists[i]) + existence

            self._fit(name, model, len(rx_m), loss)
        later_ns, stronger_db, existence = np.moveaxis(
            _applied(model, case.link_ends_m, middle_m) * _TAP_UNITS.numpy(), -1, 0
        )
        free_ns, free_db = case.free_space(*case.link_ends_m)
        valid = np.arange(slots) < np.maximum((existence > 0).sum(axis=1, keepdims=True), 1)
        return Prediction(taps=Taps(free_ns[:, None] + later_ns.clip(0), free_db[:, None] + stronger_db, valid))


def _tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


@torch.no_grad()
def _applied(model: nn.Module, ends_m: tuple[np.ndarray, np.ndarray], middle_m: np.ndarray) -> np.ndarray:
    tx_m, rx_m = (_tensor(end_m.reshape(-1, 3) - middle_m).split(_LINKS_PER_CHUNK) for end_m in ends_m)
    return torch.cat(list(map(model, tx_m, rx_m, strict=True))).numpy()
