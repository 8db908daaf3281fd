"""The cells of a level map."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Grid:
    """Square cells in the plane at `z_m`. Cell (row, column) starts at (x0 + column * cell, y0 + row * cell)."""

    x0_m: float
    y0_m: float
    z_m: float
    cell_m: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, bounds_m: tuple[float, float, float, float], z_m: float, cell_m: float) -> Self:
        x0_m, y0_m, x1_m, y1_m = map(float, bounds_m)
        # The slack keeps rounding error from adding a row to bounds that hold a whole number of cells.
        rows, columns = (max(1, math.ceil(size_m / cell_m - 1e-4)) for size_m in (y1_m - y0_m, x1_m - x0_m))
        return cls(x0_m, y0_m, float(z_m), float(cell_m), rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        return self.x0_m, self.y0_m, self.x0_m + self.columns * self.cell_m, self.y0_m + self.rows * self.cell_m

    @property
    def x_m(self) -> np.ndarray:
        """The centre of each column."""
        return self.x0_m + (np.arange(self.columns) + 0.5) * self.cell_m

    @property
    def y_m(self) -> np.ndarray:
        """The centre of each row."""
        return self.y0_m + (np.arange(self.rows) + 0.5) * self.cell_m

    def centres_m(self) -> np.ndarray:  # [rows, columns, 3]
        x_m, y_m = np.meshgrid(self.x_m, self.y_m)
        return np.stack([x_m, y_m, np.full_like(x_m, self.z_m)], axis=-1)
