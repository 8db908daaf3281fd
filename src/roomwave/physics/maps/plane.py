"""A map's grid in the kernels' frame."""

from typing import NamedTuple, Self

import numpy as np

from roomwave.results.grid import Grid
from roomwave.scene.shapes import whole_micrometres


class Plane(NamedTuple):
    x0_m: float
    y0_m: float
    z_m: float
    cell_m: float

    @classmethod
    def of(cls, grid: Grid, origin_m: np.ndarray) -> Self:
        x0_m, y0_m, z_m = local_m(np.array([grid.x0_m, grid.y0_m, grid.z_m]), origin_m)
        return cls(x0_m, y0_m, z_m, grid.cell_m)


def local_m(point_m: np.ndarray, origin_m: np.ndarray) -> tuple[float, float, float]:
    """A point in the kernels' frame."""
    x_m, y_m, z_m = whole_micrometres(point_m - origin_m).tolist()
    return x_m, y_m, z_m
