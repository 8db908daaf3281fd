"""What all of a Predictor's views share: its settings, its engines, and the checks on positions."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from roomwave.engines import VIEWS, Setup, open_engine
from roomwave.errors import InputError, unknown
from roomwave.kernel import default_threads
from roomwave.physics.mounting import off_surfaces
from roomwave.scene.scene import Scene
from roomwave.units import checked_frequency_hz

if TYPE_CHECKING:
    from roomwave.physics.antennas import Antenna

MIN_REACH_M = 25.0  # how far outside even the smallest building a transmitter may stand


def checked_points_m(points_m: ArrayLike, name: str) -> np.ndarray:  # [points, 3]
    """One point or a list of them, as finite numbers."""
    try:
        points = np.array(points_m, dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: (x, y, z) in metres, or a list of such points.") from error
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"{name} has shape {np.shape(points_m)}. Give (x, y, z) in metres, or [points, 3].")
    if not (finite := np.isfinite(points).all(axis=1)).all():
        raise InputError(f"{name} holds {points[~finite][0].tolist()}. Give finite coordinates in metres.")
    return points


def _as_antenna(antenna: Antenna | str | Path | None) -> Antenna | None:
    if antenna is None:
        return None
    from roomwave.physics.antennas import as_antenna

    return as_antenna(antenna)


class PredictorBase:
    def __init__(
        self,
        scene: Scene,
        frequency_hz: float | str,
        engine: str = "hybrid",
        *,
        tx_antenna: Antenna | str | Path | None = None,
        rx_antenna: Antenna | str | Path | None = None,
        diffraction: bool = False,
        scattering: bool = False,
        weights: str | Path | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        if not isinstance(scene, Scene):
            raise InputError(f"scene is a {type(scene).__name__}, not a Scene. Read it with roomwave.load_scene(path).")
        if engine not in VIEWS:
            raise unknown("engine", engine, VIEWS)
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
        self.engine, self.scene, self.frequency_hz = engine, scene, checked_frequency_hz(frequency_hz)
        for material in scene.materials:
            material.properties(self.frequency_hz)
        self._begin(
            Setup(
                scene=scene,
                frequency_hz=self.frequency_hz,
                tx_antenna=_as_antenna(tx_antenna),
                rx_antenna=_as_antenna(rx_antenna),
                diffraction=diffraction,
                scattering=scattering,
                weights=None if weights is None else Path(weights),
                device=device,
                threads=threads or default_threads(),
            )
        )

    def _begin(self, setup: Setup) -> None:
        self.setup = setup
        self._views: dict[str, Any] = {}
        self._opening = threading.RLock()

    def __getstate__(self) -> tuple[str, Setup]:
        # A copy of the setup leaves behind what it has built, which is of no use in another process.
        return self.engine, replace(self.setup)

    def __setstate__(self, state: tuple[str, Setup]) -> None:
        self.engine, setup = state
        self.scene, self.frequency_hz = setup.scene, setup.frequency_hz
        self._begin(setup)

    def __repr__(self) -> str:
        return f"<Predictor: {self.engine} at {self.frequency_hz / 1e9:g} GHz in {self.scene!r}>"

    def _view(self, view: str) -> Any:
        with self._opening:
            if view not in self._views:
                self._views[view] = open_engine(self.engine, view, self.setup)
            return self._views[view]

    def _transmitters_m(self, tx_m: ArrayLike) -> np.ndarray:  # [tx, 3]
        """Checked positions. One that lies on a surface is moved just off it, into the room."""
        points_m = checked_points_m(tx_m, "tx_m")
        if not len(self.scene):
            return points_m
        low_m, high_m = self.scene.bounds_m
        reach_m = max(MIN_REACH_M, float((high_m - low_m).max()) / 2)
        far = ((points_m < low_m - reach_m) | (points_m > high_m + reach_m)).any(axis=1)
        if far.any():
            spans = ", ".join(
                f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in zip("xyz", low_m, high_m, strict=True)
            )
            raise InputError(
                f"The transmitter at {tuple(points_m[far][0].tolist())} is over {reach_m:.0f} m outside the building, "
                f"which spans {spans} m. Give its position in metres, in the building's own coordinates."
            )
        return off_surfaces(self.scene, points_m)
