"""Coverage maps from the direct path, the ray probe and the denoising network."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roomwave.engines import Setup
from roomwave.models.hybrid.runtime import BLOCK_CELLS, MODEL, REACH_CELLS, Runtime
from roomwave.models.weights import weights_folder
from roomwave.physics.maps.patterns import tabulate
from roomwave.physics.maps.tracer import EFFORTS, MapTracer, without_network
from roomwave.physics.maps.walls import SMOOTHING_STEPS
from roomwave.results.grid import Grid
from roomwave.units import to_db

HALO_CELLS = REACH_CELLS + sum(SMOOTHING_STEPS) + 1  # smoothing and the network together see no farther
_APRON_M = 0.45  # around the building


class Engine:
    def __init__(self, setup: Setup) -> None:
        self.setup, world = setup, setup.world
        patterns = tabulate(setup.tx_antenna, setup.rx_antenna, world.wavelength_m)
        self.tracer = MapTracer(world, patterns, setup.scattering, setup.threads)
        self._network = Runtime(weights_folder(setup.weights, MODEL), setup.threads)

    def gain_db(self, tx_m: np.ndarray, grid: Grid, quality: str) -> np.ndarray:
        shot = self.tracer.shoot(tx_m, grid.z_m, grid.cell_m, EFFORTS[quality])
        gain = np.empty(grid.shape, np.float32)
        for window, source, target in windows(self.setup.scene.bounds_m, grid):
            traced = self.tracer.trace(shot, window)
            reflected = (
                without_network(traced) if quality == "reference" else self._network.reflected_gain(traced, tx_m)
            )
            gain[target] = (traced.direct + reflected)[source]
        gain *= (self.setup.world.wavelength_m / (4 * math.pi)) ** 2
        if self.setup.diffraction:
            from roomwave.physics.diffraction.maps import diffracted_gain  # loads SciPy

            antennas = self.setup.tx_antenna, self.setup.rx_antenna
            gain += diffracted_gain(self.setup.world, tx_m, replace(grid, z_m=shot.z_m), *antennas, self.setup.threads)
        return to_db(np.minimum(gain, 1)).astype(np.float32, copy=False)


def windows(bounds_m: np.ndarray, grid: Grid) -> Iterator[tuple[Grid, tuple[slice, ...], tuple[slice, ...]]]:
    """The grids to compute, each with the part of it that is used and the part of `grid` that this fills.

    Cells in the building come from a window that ends with the building, and any others from one that ends a halo
    beyond the crop. Blocks are counted from the building's corner. So no cell depends on how the map is cropped.
    """
    size = np.array(grid.shape)
    low, high = (bounds_m[:, 1::-1] - (grid.y0_m, grid.x0_m) + [[-_APRON_M], [_APRON_M]]) / grid.cell_m
    corner = np.floor(low + 1e-4).astype(int)
    far_corner = corner + np.ceil((high - corner - 1e-4) / BLOCK_CELLS).astype(int) * BLOCK_CELLS
    start = corner + (-HALO_CELLS - corner) // BLOCK_CELLS * BLOCK_CELLS
    stop = corner - (corner - size - HALO_CELLS) // BLOCK_CELLS * BLOCK_CELLS
    spans = [(np.maximum(start, corner), np.minimum(stop, far_corner))]
    if (corner > 0).any() or (far_corner < size).any():
        spans.insert(0, (start, stop))
    for first, last in spans:
        begin, end = np.maximum(first, 0), np.minimum(last, size)
        if (begin < end).all():
            (y0_m, x0_m), (rows, columns) = (
                (first * grid.cell_m + (grid.y0_m, grid.x0_m)).tolist(),
                (last - first).tolist(),
            )
            window = replace(grid, x0_m=x0_m, y0_m=y0_m, rows=rows, columns=columns)
            yield window, _slices(begin - first, end - first), _slices(begin, end)


def _slices(begin: np.ndarray, end: np.ndarray) -> tuple[slice, slice]:
    return slice(begin[0], end[0]), slice(begin[1], end[1])
