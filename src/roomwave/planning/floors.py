"""The cells of a storey on which plans are judged."""

from typing import NamedTuple

import numpy as np

from roomwave.errors import InputError
from roomwave.results.grid import Grid
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Scene

CELL_SIZES_M = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0)
USUAL_CELLS, MAX_CELLS = 40_000, 4_000_000


class Floor(NamedTuple):
    storey: int
    grid: Grid
    indoors: np.ndarray  # [rows, columns], bool


def fitting_cell_m(scene: Scene, cells: int) -> float:
    """The finest round size that covers the building with no more than so many cells."""
    area_m2 = np.ptp(scene.bounds_m[:, :2], axis=0).prod()
    return next((size_m for size_m in CELL_SIZES_M if area_m2 <= cells * size_m**2), float(np.sqrt(area_m2 / cells)))


def floor_of(scene: Scene, storey: int, height_m: float, cell_m: float | None = None) -> Floor:
    if not 0 <= storey < len(scene.storeys):
        raise InputError(f"There is no storey {storey}. The building's storeys are 0 to {len(scene.storeys) - 1}.")
    floor_m, ceiling_m = scene.storeys[storey][:2]
    if height_m >= max(storey.ceiling_m - storey.floor_m for storey in scene.storeys):
        raise InputError(
            f"A client {height_m:g} m high is above the ceiling, at {ceiling_m - floor_m:.2f} m. Lower it."
        )
    (x0_m, y0_m), (x1_m, y1_m) = scene.bounds_m[:, :2]
    grid = Grid.covering((x0_m, y0_m, x1_m, y1_m), floor_m + height_m, cell_m or fitting_cell_m(scene, USUAL_CELLS))
    if grid.rows * grid.columns > MAX_CELLS:
        raise InputError(f"Cells of {grid.cell_m:g} m make a map of over {MAX_CELLS:,} cells. Give a larger size.")
    return Floor(storey, grid, indoor_mask(scene, grid.centres_m()))


def storey_index(scene: Scene, point_m: tuple[float, float, float] | np.ndarray) -> int:
    return scene.storeys.index(scene.storey_at(point_m))


def extent(points_m: np.ndarray) -> str:  # [points, 2 or 3]
    (x0_m, y0_m), (x1_m, y1_m) = points_m[:, :2].min(axis=0), points_m[:, :2].max(axis=0)
    return f"x {x0_m:.1f} to {x1_m:.1f} and y {y0_m:.1f} to {y1_m:.1f} m"
