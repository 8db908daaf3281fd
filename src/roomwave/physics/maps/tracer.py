"""Everything that physics says about one map, before any network sees it."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from roomwave.physics.maps.direct import direct_gain
from roomwave.physics.maps.layer import Layer, layer_of
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.pilot import Pilot
from roomwave.physics.maps.plane import Plane, local_m
from roomwave.physics.maps.probe import Probe
from roomwave.physics.maps.rays import THICK, VARIANCE
from roomwave.physics.maps.walls import Walls
from roomwave.physics.mounting import CLEARANCE_M, TOUCHING_M
from roomwave.physics.world import World
from roomwave.results.grid import Grid

_USUAL_CELL_M = 0.2
_LIFT_M = 5e-4  # keeps a plane at a table's height out of its top


@dataclass(frozen=True, kw_only=True)
class Effort:
    rays: float  # relative to `standard`
    most_casts: float  # likewise: the limit that the hardest cases meet
    thick_m: float  # half the thickness of each slab
    thin_m: float
    step_cells: float
    tolerance: float  # of the direct path
    samples: int


EFFORTS = {
    "draft": Effort(rays=0.12, most_casts=0.08, thick_m=0.45, thin_m=0.15, step_cells=1.5, tolerance=0.25, samples=2),
    "standard": Effort(rays=1, most_casts=1, thick_m=0.45, thin_m=0.15, step_cells=0.9, tolerance=0.1, samples=5),
    "high": Effort(rays=6, most_casts=2.5, thick_m=0.3, thin_m=0.1, step_cells=0.8, tolerance=0.03, samples=8),
    "reference": Effort(rays=64, most_casts=7, thick_m=0.06, thin_m=0.06, step_cells=0.7, tolerance=0.0, samples=16),
}  # fmt: skip


class Traced(NamedTuple):
    """Gains over `grid`, in units of (wavelength / 4 pi)^2. All but `direct` are of the reflected rays."""

    grid: Grid
    walls: Walls
    layer: Layer
    direct: np.ndarray  # [rows, columns]
    tally: np.ndarray  # [3, rows, columns], as Probe.tally gives it
    smooth: np.ndarray  # [levels, rows, columns]: the thick slab's gain, as Walls.smoothed gives it


class Shot(NamedTuple):
    """A probe aimed from one transmitter, with the height that it was aimed for."""

    probe: Probe
    z_m: float
    effort: Effort


class MapTracer:
    def __init__(self, world: World, patterns: Patterns, scattering: bool, threads: int) -> None:
        self.world, self.patterns, self.scattering, self.threads = world, patterns, scattering, threads
        self._pilot = lru_cache(maxsize=8)(partial(Pilot, world, patterns, scattering, threads))
        self._walls = lru_cache(maxsize=4)(partial(Walls, world))
        self._layer = lru_cache(maxsize=8)(partial(layer_of, world.geometry))

    def shoot(self, tx_m: np.ndarray, z_m: float, cell_m: float, effort: Effort) -> Shot:
        z_m = self._clear_of_floors(z_m)
        # Fine cells need more rays, but not in proportion, since the gain varies on the scale of the building.
        fine = _USUAL_CELL_M / max(cell_m, 0.05)
        tx = local_m(tx_m, self.world.geometry.origin_m)
        return Shot(self._pilot(z_m).aim(tx, effort.rays * fine, effort.most_casts * fine), z_m, effort)

    def trace(self, shot: Shot, grid: Grid) -> Traced:
        """`grid` has an even number of rows and of columns."""
        grid, (probe, _, effort) = replace(grid, z_m=shot.z_m), shot
        plane, walls = Plane.of(grid, self.world.geometry.origin_m), self._walls(grid)
        layer = self._layer(plane, grid.shape, effort.thick_m, effort.thin_m, effort.step_cells)
        tally = probe.tally(layer)
        smooth = walls.smoothed(tally[THICK])
        direct = direct_gain(
            self.world, self.patterns, probe.tx_m, plane, smooth[1], effort.tolerance, effort.samples, self.threads
        )
        return Traced(grid, walls, layer, direct, tally, smooth)

    def _clear_of_floors(self, z_m: float) -> float:
        """A plane that lies on a floor or a ceiling is moved into the room."""
        storeys = self.world.scene.storeys if len(self.world.scene) else ()
        if any(abs(storey.floor_m - z_m) < TOUCHING_M for storey in storeys):
            return z_m + CLEARANCE_M
        if any(abs(storey.ceiling_m - z_m) < TOUCHING_M for storey in storeys):
            return z_m - CLEARANCE_M
        return z_m + _LIFT_M


def without_network(traced: Traced) -> np.ndarray:  # [rows, columns]
    """The reflected gain: each cell's own tally where enough rays met it, and ever wider means where few did."""
    variance = traced.walls.smoothed(traced.tally[VARIANCE], 2)[1].astype(float)
    tracks = traced.smooth[1].astype(float) ** 2 / np.maximum(variance, 1e-300)  # the effective count in a cell
    gain = traced.smooth[-1]
    for cells, sharper in zip((90, 24, 6, 1), (*traced.smooth[-2::-1], traced.tally[THICK]), strict=True):
        trust = tracks * cells / (tracks * cells + 1)
        gain = trust * sharper + (1 - trust) * gain
    return gain
