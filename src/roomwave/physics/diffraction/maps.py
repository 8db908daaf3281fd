"""What diffraction adds to a coverage map."""

import math

import numpy as np

from roomwave.kernel import run_chunks
from roomwave.physics.antennas import Antenna, map_fields
from roomwave.physics.diffraction.edges import edges_seen_from
from roomwave.physics.diffraction.paths import Detours, diffracted_rays
from roomwave.physics.images import Budget
from roomwave.physics.mirrors import mirrors_of
from roomwave.physics.world import World
from roomwave.results.grid import Grid

_PAIRS_PER_CHUNK = 1 << 16


def diffracted_gain(
    world: World,
    tx_m: np.ndarray,  # [3], in the scene's frame
    grid: Grid,
    tx_antenna: Antenna | None,
    rx_antenna: Antenna | None,
    threads: int,
) -> np.ndarray:  # [rows, columns], linear
    """The power that edges send to each cell's centre. As in Sionna's maps, both legs must be clear."""
    geometry, mirrors = world.geometry, mirrors_of(world.geometry)
    source_m, ends_m = tx_m - geometry.origin_m, grid.centres_m().reshape(-1, 3) - geometry.origin_m
    edge = edges_seen_from(geometry, source_m)
    straight = np.full((len(edge), 1), -1, np.int32)
    detours = Detours.of(world, mirrors, source_m, edge, straight, straight)
    gain, size = np.zeros(len(ends_m)), 1 + _PAIRS_PER_CHUNK // (1 + len(edge))

    def work(chunk: int, worker: int) -> None:
        cells = slice(chunk * size, (chunk + 1) * size)
        ranges = np.tile((0, len(edge)), (len(gain[cells]), 1))
        rays = diffracted_rays(world, mirrors, detours, source_m, ends_m[cells], ranges, Budget(1, 1, 0.0), gain[cells])
        sent = map_fields(tx_antenna, rays.departure, world.wavelength_m, True)
        heard = map_fields(rx_antenna, rays.arrival, world.wavelength_m, False)
        fields = np.einsum("nra,nat->nrt", heard, np.einsum("nab,ntb->nat", rays.transfer, sent))
        gain[cells] = np.bincount(rays.link, (np.abs(fields) ** 2).sum(axis=(1, 2)), len(ranges))

    run_chunks(work, math.ceil(len(gain) / size), threads)
    return gain.reshape(grid.shape)
