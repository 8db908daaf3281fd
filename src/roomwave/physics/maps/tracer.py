"""Everything that physics says about one map, before any network sees it."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from roomwave.physics.maps.direct import direct_gain
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.pilot import Pilot
from roomwave.physics.maps.plane import Plane, local_m
from roomwave.physics.maps.probe import Probe
from roomwave.physics.maps.rays import THICK, VARIANCE, Layer
from roomwave.physics.maps.walls import Walls
from roomwave.physics.mounting import CLEARANCE_M
from roomwave.physics.world import World
from roomwave.results.grid import Grid

_USUAL_CELL_M = 0.2
_PILOT_THICK_M = 0.45


@dataclass(frozen=True, kw_only=True)
class Effort:
    rays: float  # relative to `standard`
    thick_m: float  # half the thickness of each slab
    thin_m: float
    step_cells: float
    tolerance: float  # of the direct path
    samples: int


EFFORTS = {
    "draft": Effort(rays=0.2, thick_m=0.45, thin_m=0.15, step_cells=1.5, tolerance=0.25, samples=1),
    "standard": Effort(rays=1, thick_m=0.45, thin_m=0.15, step_cells=1.2, tolerance=0.08, samples=3),
    "high": Effort(rays=8, thick_m=0.3, thin_m=0.1, step_cells=1, tolerance=0.03, samples=8),
    "reference": Effort(rays=100, thick_m=0.06, thin_m=0.06, step_cells=0.7, tolerance=0, samples=16),
}  # fmt: skip


class Traced(NamedTuple):
    """Gains over `grid`, in units of (wavelength / 4 pi)^2. All but `direct` are of the reflected rays."""

    grid: Grid
    walls: Walls
    thick_m: float
    direct: np.ndarray  # [rows, columns]
    tally: np.ndarray  # [3, rows, columns], as Probe.tally gives it
    smooth: np.ndarray  # [levels, rows, columns]: the thick slab's gain, as Walls.smoothed gives it


class Shot(NamedTuple):
    """A probe aimed from one transmitter, with the plane and the slabs that it was aimed for."""

    probe: Probe
    z_m: float
    effort: Effort


class MapTracer:
    def __init__(self, world: World, patterns: Patterns, scattering: bool, threads: int) -> None:
        self.world, self.patterns, self.scattering, self.threads = world, patterns, scattering, threads
        self._pilot = lru_cache(maxsize=8)(partial(Pilot, world, patterns, scattering, threads))
        self._walls = lru_cache(maxsize=4)(partial(Walls, world))

    def shoot(self, tx_m: np.ndarray, z_m: float, cell_m: float, effort: Effort) -> Shot:
        z_m, room_m = self._clear_of_floors(z_m)
        # Fine cells need more rays, but not in proportion, since the gain varies on the scale of the building.
        rays = effort.rays * _USUAL_CELL_M / max(cell_m, 0.05)
        # A slab that reached through a floor would mix in the other side.
        effort = replace(effort, thick_m=min(effort.thick_m, room_m), thin_m=min(effort.thin_m, room_m))
        pilot = self._pilot(z_m, min(_PILOT_THICK_M, room_m))
        return Shot(pilot.aim(local_m(tx_m, self.world.geometry.origin_m), rays), z_m, effort)

    def trace(self, shot: Shot, grid: Grid) -> Traced:
        """`grid` has an even number of rows and of columns."""
        grid, effort = replace(grid, z_m=shot.z_m), shot.effort
        plane, walls = Plane.of(grid, self.world.geometry.origin_m), self._walls(grid)
        tally = shot.probe.tally(Layer(plane, effort.thick_m, effort.thin_m, float(effort.step_cells)), grid.shape)
        smooth = walls.smoothed(tally[THICK])
        direct = direct_gain(
            self.world,
            self.patterns,
            shot.probe.tx_m,
            plane,
            smooth[1],
            float(effort.tolerance),
            effort.samples,
            self.threads,
        )
        return Traced(grid, walls, effort.thick_m, direct, tally, smooth)

    def _clear_of_floors(self, z_m: float) -> tuple[float, float]:
        """The plane's height, moved into the room if it lies on a floor or a ceiling, and its distance from them."""
        if not len(self.world.scene):
            return z_m, math.inf
        storeys = self.world.scene.storeys
        levels = [(storey.floor_m, 1) for storey in storeys] + [(storey.ceiling_m, -1) for storey in storeys]
        level_m, inwards = min(levels, key=lambda level: round(abs(level[0] - z_m), 3))
        if abs(level_m - z_m) < 1e-3:
            z_m = level_m + inwards * CLEARANCE_M
        return z_m, round(max(abs(level_m - z_m), 1e-3), 4)


def without_network(traced: Traced) -> np.ndarray:  # [rows, columns]
    """The reflected gain: each cell's own tally where enough rays met it, and ever wider means where few did."""
    variance = traced.walls.smoothed(traced.tally[VARIANCE], 2)[1].astype(float)
    tracks = traced.smooth[1].astype(float) ** 2 / np.maximum(variance, 1e-300)  # the effective count in a cell
    gain = traced.smooth[-1]
    for cells, sharper in zip((90, 24, 6, 1), (*traced.smooth[-2::-1], traced.tally[THICK]), strict=True):
        trust = tracks * cells / (tracks * cells + 6)
        gain = trust * sharper + (1 - trust) * gain
    return gain
