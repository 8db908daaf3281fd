"""Coverage maps from the geometry-only network."""

from dataclasses import replace

import numpy as np
import torch

from roomwave.engines import Setup
from roomwave.engines.wiser.encoded import encoded
from roomwave.errors import InputError
from roomwave.models.wiser.config import MAP_CELLS
from roomwave.results.grid import Grid
from roomwave.units import NO_SIGNAL_DB

MAX_CELLS = 500_000


class Engine:
    def __init__(self, setup: Setup) -> None:
        self._encoded, self._bounds_m = encoded(setup, "maps"), setup.scene.bounds_m

    @torch.inference_mode()
    def gain_db(self, tx_m: np.ndarray, grid: Grid, quality: str) -> np.ndarray:
        """The network has one quality. It maps the whole building, so that a crop of it changes no cell."""
        network, size = self._encoded.network, np.array(grid.shape)
        low, high = (self._bounds_m[:, 1::-1] - (grid.y0_m, grid.x0_m)) / grid.cell_m
        corner, side = np.floor(low + 1e-4).astype(int), network.config.plane_window
        first = corner + np.minimum(-corner // side, 0) * side
        last = np.maximum.reduce([np.ceil(high - 1e-4).astype(int), corner + MAP_CELLS, size])
        rows, columns = (-((first - last) // side) * side).tolist()
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"The wiser engine would map {columns:,} x {rows:,} cells of {grid.cell_m:g} m, past its limit of "
                f"{MAX_CELLS:,}. Use larger cells, or engine='hybrid'."
            )
        y0_m, x0_m = (first * grid.cell_m + (grid.y0_m, grid.x0_m)).tolist()
        cells_m = replace(grid, x0_m=x0_m, y0_m=y0_m, rows=rows, columns=columns).centres_m()
        gain_db = network.maps(self._encoded.seen_from(tx_m), cells_m[None, None])[0].cpu().numpy()
        return gain_db[tuple(map(slice, -first, size - first, strict=True))].clip(NO_SIGNAL_DB, 0)
