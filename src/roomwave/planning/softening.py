"""How a traced gain differs from its surroundings on the same side of every wall.

Traced shadows have sharper edges than real ones, which diffraction, clutter and errors of position all blur. A fit
weighs this difference to soften them as far as its survey shows.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from roomwave.physics.world import Geometry, geometry_of
from roomwave.predictor import Predictor
from roomwave.results.grid import Grid
from roomwave.scene.scene import Scene

_SIGMA_M, _NEIGHBOURS = 0.5, 12
_MOST_DB = 10.0  # so that a cell which no ray reaches does not darken its neighbours
# A sunflower's spiral of points that carry equal shares of a Gaussian.
_TURNS_RAD = np.arange(_NEIGHBOURS) * np.pi * (3 - 5**0.5)
_RADII_M = _SIGMA_M * np.sqrt(-2 * np.log1p(-(np.arange(_NEIGHBOURS) + 0.5) / _NEIGHBOURS))
_OFFSETS_M = _RADII_M[:, None] * np.column_stack([np.cos(_TURNS_RAD), np.sin(_TURNS_RAD), np.zeros(_NEIGHBOURS)])


class Gains(NamedTuple):
    traced_db: np.ndarray  # [points]
    softening_db: np.ndarray  # [points]: the mean around each point, less its own gain


def gains_at(predictor: Predictor, tx_m: np.ndarray, points_m: np.ndarray, quality: str = "standard") -> Gains:
    seen = _seen(geometry_of(predictor.scene), points_m, _OFFSETS_M)
    asked_m = np.vstack([points_m, (points_m + _OFFSETS_M[:, None])[seen]])
    around_db = np.zeros(seen.shape)
    own_db, around_db[seen] = np.split(predictor.gain_db_at(tx_m, asked_m, quality), [len(points_m)])
    return _gains(own_db, around_db, seen)


def gains_of_map(scene: Scene, grid: Grid, gain_db: np.ndarray) -> Gains:  # [rows, columns] -> cells, row by row
    steps, seen = _neighbours(geometry_of(scene), grid)
    around_db = np.array([np.roll(gain_db, (-row, -column), (0, 1)).ravel() for column, row in steps])
    return _gains(gain_db.ravel(), around_db, seen)


def _gains(own_db: np.ndarray, around_db: np.ndarray, seen: np.ndarray) -> Gains:
    differences_db = seen * np.clip(around_db - own_db, -_MOST_DB, _MOST_DB)
    return Gains(own_db, differences_db.sum(axis=0) / (1 + seen.sum(axis=0)))


@lru_cache(maxsize=8)
def _neighbours(geometry: Geometry, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The offsets in whole cells, [neighbours, 2], and which of them lie on the map and in each cell's sight."""
    steps = np.round(_OFFSETS_M / grid.cell_m).astype(int)
    rows, columns = np.indices(grid.shape).reshape(2, -1)
    columns, rows = columns + steps[:, :1], rows + steps[:, 1:2]
    on_map = (columns >= 0) & (columns < grid.columns) & (rows >= 0) & (rows < grid.rows)
    return steps[:, :2], on_map & _seen(geometry, grid.centres_m().reshape(-1, 3), steps * grid.cell_m)


def _seen(geometry: Geometry, points_m: np.ndarray, offsets_m: np.ndarray) -> np.ndarray:  # [neighbours, points]
    seen = np.ones((len(offsets_m), len(points_m)), bool)
    for index, offset_m in enumerate(offsets_m):
        if length_m := np.linalg.norm(offset_m):
            seen[index] = geometry.first_hits(points_m, np.tile(offset_m / length_m, (len(points_m), 1)))[0] > length_m
    return seen
