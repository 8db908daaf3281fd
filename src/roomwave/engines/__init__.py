"""The engines behind `Predictor`, and what each can do."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from roomwave.errors import InputError, require
from roomwave.physics.world import World
from roomwave.results.grid import Grid
from roomwave.scene.scene import Scene

if TYPE_CHECKING:
    from roomwave.physics.antennas import Antenna

QUALITIES = ("draft", "standard", "high", "reference")
# The views of each engine. View `v` of engine `e` is the class `Engine` of the module `engines.e.v`.
VIEWS = {
    "hybrid": ("maps", "paths"),
    "wiser": ("maps", "taps"),
    "sandwich": ("paths",),
    "sionna": ("maps", "paths"),
}
_NEEDS_TORCH = ("wiser", "sandwich")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a Predictor was given, checked and with defaults filled in."""

    scene: Scene
    frequency_hz: float
    tx_antenna: Antenna | None = None  # None: isotropic and vertically polarised
    rx_antenna: Antenna | None = None  # None: isotropic, both polarisations summed
    diffraction: bool = False
    scattering: bool = False
    weights: Path | None = None
    device: str = "cpu"
    threads: int = 1

    @cached_property
    def world(self) -> World:
        return World(self.scene, self.frequency_hz)


class MapEngine(Protocol):
    def __init__(self, setup: Setup) -> None: ...

    def gain_db(self, tx_m: np.ndarray, grid: Grid, quality: str) -> np.ndarray:  # [3] -> [rows, columns], float32
        ...


def open_engine(engine: str, view: str, setup: Setup) -> Any:
    """One view of one engine, or an error that names the engines that have it."""
    if view not in VIEWS[engine]:
        others = ", ".join(name for name, views in VIEWS.items() if view in views)
        raise InputError(f"The {engine} engine gives no {view}. Use one of these engines: {others}.")
    if engine in _NEEDS_TORCH:
        require("torch", "learn")
    return import_module(f"roomwave.engines.{engine}.{view}").Engine(setup)
