"""A Predictor's coverage maps, and local means at points."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from roomwave.engines import QUALITIES
from roomwave.errors import InputError, unknown
from roomwave.kernel import run_chunks
from roomwave.physics.maps.points import local_means_db
from roomwave.predictor.base import PredictorBase, checked_points_m
from roomwave.results.grid import Grid
from roomwave.results.radio_map import RadioMap

RECEIVER_HEIGHT_M = 1.2
MAX_CELLS = 16_000_000  # 800 x 800 m at 0.2 m
MAX_CELLS_IN_ALL = 1_000_000_000  # over all transmitters: 4 GB
MIN_CELL_M, MAX_CELL_M = 0.01, 10.0
_POINT_CELL_M, _POINT_LAYER_M = 0.2, 0.1


class MapViews(PredictorBase):
    def radio_map(
        self,
        tx_m: ArrayLike,
        z_m: float | None = None,
        cell_m: float = 0.2,
        bounds_m: Sequence[float] | None = None,
        quality: str = "standard",
    ) -> RadioMap:
        """The path gain from one transmitter over a level plane.

        `z_m` defaults to 1.2 m above the floor under the transmitter, and `bounds_m`, (x0, y0, x1, y1), to the
        building's. `quality` is draft, standard, high or reference.
        """
        points_m = self._one_transmitter_m(tx_m)
        grid = self._grid(points_m, z_m, cell_m, bounds_m)
        return self._map(self._gains_db(points_m, grid, quality)[0], checked_points_m(tx_m, "tx_m")[0], grid, quality)

    def radio_maps(
        self,
        tx_m: ArrayLike,  # [tx, 3]
        z_m: float | None = None,
        cell_m: float = 0.2,
        bounds_m: Sequence[float] | None = None,
        quality: str = "standard",
        *,
        progress: Callable[[int, int], None] | None = None,
    ) -> RadioMap:
        """As `radio_map`, for many transmitters: `gain_db[tx, y, x]`. `progress` is called with (done, total)."""
        points_m = self._transmitters_m(tx_m)
        grid = self._grid(points_m, z_m, cell_m, bounds_m)
        return self._map(
            self._gains_db(points_m, grid, quality, progress), checked_points_m(tx_m, "tx_m"), grid, quality
        )

    def gain_db_at(self, tx_m: ArrayLike, points_m: ArrayLike, quality: str = "standard") -> np.ndarray:  # [points]
        """The local mean gain at any points, [points, 3]: over about 0.2 m, and on the point's own side of a wall.

        It costs one map for each 0.1 m layer of height that holds a point.
        """
        source_m, points_m = self._one_transmitter_m(tx_m), checked_points_m(points_m, "points_m")
        floor_m, corner_m = self.scene.storeys[0].floor_m, self.scene.bounds_m[0, :2]
        layers = np.floor((points_m[:, 2] - floor_m) / _POINT_LAYER_M + 0.501)
        gains_db = np.empty(len(points_m))
        for layer in np.unique(layers):
            here = layers == layer
            # The cells are laid from the building's corner, so that a point's value does not depend on its company.
            cells = np.floor((points_m[here, :2] - corner_m) / _POINT_CELL_M)
            bounds_m = corner_m + _POINT_CELL_M * np.array([cells.min(axis=0) - 2, cells.max(axis=0) + 3])
            grid = self._grid(source_m, floor_m + layer * _POINT_LAYER_M, _POINT_CELL_M, bounds_m.ravel().tolist())
            map_db = self._gains_db(source_m, grid, quality)[0]
            gains_db[here] = local_means_db(self.scene, source_m[0], map_db, grid, points_m[here])
        return gains_db

    def _one_transmitter_m(self, tx_m: ArrayLike) -> np.ndarray:  # [1, 3]
        points_m = self._transmitters_m(tx_m)
        if len(points_m) != 1:
            raise InputError(f"tx_m holds {len(points_m)} transmitters. Give one (x, y, z), or call radio_maps.")
        return points_m

    def _gains_db(
        self, tx_m: np.ndarray, grid: Grid, quality: str, progress: Callable[[int, int], None] | None = None
    ) -> np.ndarray:
        if quality not in QUALITIES:
            raise unknown("quality", quality, QUALITIES)
        engine, gains_db, done = self._view("maps"), np.empty((len(tx_m), *grid.shape), np.float32), []

        def work(index: int, worker: int) -> None:
            gains_db[index] = engine.gain_db(tx_m[index], grid, quality)
            done.append(index)
            if progress:
                progress(len(done), len(tx_m))

        # A transmitter a core leaves no core waiting, but each core then holds a whole map's working arrays.
        side_by_side = (
            self.engine == "hybrid" and len(tx_m) >= 2 * self.setup.threads and math.prod(grid.shape) < 300_000
        )
        run_chunks(work, len(tx_m), self.setup.threads if side_by_side else 1)
        return gains_db

    def _map(self, gain_db: np.ndarray, tx_m: np.ndarray, grid: Grid, quality: str) -> RadioMap:
        return RadioMap(
            gain_db=gain_db,
            tx_m=tx_m,
            grid=grid,
            frequency_hz=self.frequency_hz,
            engine=self.engine,
            quality=quality,
            walls_m=self.scene.cut(grid.z_m)[0],
        )

    def _grid(self, tx_m: np.ndarray, z_m: float | None, cell_m: float, bounds_m: Sequence[float] | None) -> Grid:
        if not len(tx_m):
            raise InputError("tx_m holds no transmitter. Give at least one (x, y, z).")
        if not MIN_CELL_M <= cell_m <= MAX_CELL_M:
            raise InputError(
                f"A cell of {cell_m:g} m is outside {MIN_CELL_M:g} to {MAX_CELL_M:g} m. Give it in metres."
            )
        grid = Grid.covering(self._bounds_m(tx_m, bounds_m), self._height_m(tx_m, z_m), cell_m)
        limit = min(MAX_CELLS, MAX_CELLS_IN_ALL // len(tx_m))
        if grid.rows * grid.columns > limit:
            raise InputError(
                f"A map of {grid.columns:,} x {grid.rows:,} cells of {cell_m:g} m is past the limit of {limit:,} cells "
                f"for {len(tx_m)} transmitter(s). Use larger cells or smaller bounds."
            )
        return grid

    def _height_m(self, tx_m: np.ndarray, z_m: float | None) -> float:
        if z_m is None:
            floors_m = sorted({self.scene.storey_at(point_m).floor_m for point_m in tx_m})
            if len(floors_m) > 1:
                levels = " and ".join(f"{floor_m:g}" for floor_m in floors_m)
                raise InputError(f"The transmitters stand on floors at {levels} m. Give the map's height: z_m, or --z.")
            return floors_m[0] + RECEIVER_HEIGHT_M
        low_m, high_m = self.scene.bounds_m[:, 2]
        if not low_m - 100 <= z_m <= high_m + 100:
            raise InputError(
                f"A map at z = {z_m:g} m is over 100 m from the building, which spans z {low_m:.1f} to {high_m:.1f} m. "
                "Give its height in metres, in the building's own coordinates."
            )
        return z_m

    def _bounds_m(self, tx_m: np.ndarray, bounds_m: Sequence[float] | None) -> tuple[float, float, float, float]:
        if bounds_m is None:
            box_m = self.scene.bounds_m[:, :2]
            if np.ptp(box_m, axis=0).min() < 1:  # free space, or a lone wall
                box_m = np.concatenate([box_m[: 2 * bool(len(self.scene))], tx_m[:, :2] - 10, tx_m[:, :2] + 10])
            corners_m = np.concatenate([box_m.min(axis=0), box_m.max(axis=0)])
        else:
            corners_m = np.array(bounds_m, dtype=float).ravel()
        if len(corners_m) != 4 or not np.isfinite(corners_m).all() or (corners_m[2:] <= corners_m[:2]).any():
            raise InputError(
                f"The bounds are {corners_m.tolist()}. Give (x0, y0, x1, y1) in metres, with x0 < x1 and y0 < y1."
            )
        x0_m, y0_m, x1_m, y1_m = corners_m.tolist()
        return x0_m, y0_m, x1_m, y1_m
