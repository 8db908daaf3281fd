"""The direct path to each cell, through every wall on the way."""

import math

import numpy as np

from roomwave.kernel import inlined, kernel, outlined, run_chunks
from roomwave.physics.embree import cast
from roomwave.physics.maps.patterns import Patterns, heard, sent
from roomwave.physics.maps.plane import Plane
from roomwave.physics.slab import at_face, power, tabulated
from roomwave.physics.vectors import Vector, along, dot, row, towards
from roomwave.physics.world import Surfaces, World

_CELLS_PER_CHUNK = 2048
_NEAR_CELLS = 3.0  # within this distance 1 / distance^2 is too curved for a few samples a cell
_NEAR_SAMPLES = 34
# Most of a large floor is far below any receiver's noise, and each ray to it crosses dozens of walls.
_FAINT = 1e-13  # -130 dB: errors are judged beside this gain at the least
_NOTHING = 1e-21  # below the floor of a map
_GOLDEN = (math.sqrt(5) - 1) / 2


def direct_gain(
    world: World,
    patterns: Patterns,
    tx_m: Vector,
    plane: Plane,
    indirect: np.ndarray,  # [rows, columns], both even: the rest of the gain, beside which errors are judged
    tolerance: float,  # the share of a cell's whole gain that may be interpolated or dropped; 0 traces every cell
    samples: int,  # rays to a cell that a wall or a shadow's edge cuts
    threads: int,
) -> np.ndarray:  # [rows, columns]
    """Each cell's mean. Blocks of 2 x 2 cells whose corners agree are interpolated; the rest are traced."""
    rows, columns = indirect.shape
    gain = np.empty((rows, columns), np.float32)
    most = (4 * math.pi / world.wavelength_m) ** 2  # 0 dB
    # Each band traces its first row of corners again, so bands are thin only where threads would stand idle.
    cells = min(_CELLS_PER_CHUNK, max(rows * columns // (2 * threads), _CELLS_PER_CHUNK // 8))
    band = 2 * max(4 if cells < _CELLS_PER_CHUNK else 6, cells // columns // 2)
    corners = np.empty((threads, 2, columns // 2 + 1))

    def work(chunk: int, worker: int) -> None:
        first, last = chunk * band, min(rows, (chunk + 1) * band)
        _fill(
            world.surfaces,
            patterns,
            tx_m,
            plane,
            indirect,
            tolerance,
            samples,
            most,
            first,
            last,
            corners[worker],
            gain,
        )

    run_chunks(work, math.ceil(rows / band), threads)
    return gain


@outlined
def _passed(surfaces: Surfaces, patterns: Patterns, tx_m: Vector, target_m: Vector, least: float) -> float:
    """The share of free-space power that arrives, antennas included; 0 once it is under `least`."""
    direction, length_m = towards(tx_m, target_m)
    if length_m < 1e-9:
        direction = (0.0, 0.0, -1.0)
    total = 0.0
    for mode in range(len(patterns.tx)):
        field, done_m = sent(patterns.tx, mode, direction), 0.0
        while done_m < length_m:
            step_m, face = cast(surfaces.handle, along(tx_m, direction, done_m), direction, length_m - done_m)
            if face < 0:
                break
            normal = row(surfaces.normals, face)
            cos = min(abs(dot(direction, normal)), 1.0)
            axis, te, tm = at_face(field, direction, normal)
            _, _, through_te, through_tm = tabulated(surfaces.table, surfaces.slabs[face], cos)
            field = axis, te * through_te, tm * through_tm
            if power(field[1]) + power(field[2]) < least:
                field = axis, 0j, 0j
                break
            done_m += step_m + surfaces.offset_m / max(cos, 0.01)
        total += heard(patterns.rx, field, direction)
    return total


@inlined
def _place(plane: Plane, tx_m: Vector, y_cells: float, x_cells: float) -> tuple[Vector, float]:
    """A point of the plane, and its squared distance from the transmitter."""
    point_m = plane.x0_m + x_cells * plane.cell_m, plane.y0_m + y_cells * plane.cell_m, plane.z_m
    offset_m = along(point_m, tx_m, -1.0)
    return point_m, dot(offset_m, offset_m)


@kernel
def _fill(
    surfaces: Surfaces,
    patterns: Patterns,
    tx_m: Vector,
    plane: Plane,
    indirect: np.ndarray,
    tolerance: float,
    samples: int,
    most: float,
    first: int,
    last: int,
    corners: np.ndarray,
    gain: np.ndarray,
) -> None:
    (rows, columns), faint, nothing = gain.shape, _FAINT * most, _NOTHING * most
    for top in range(first, last + 1, 2):
        above, below = corners[top // 2 % 2], corners[1 - top // 2 % 2]
        for right in range(0, columns + 1, 2):
            point_m, square_m2 = _place(plane, tx_m, top, right)
            least = max(0.2 * tolerance * indirect[min(top, rows - 1), min(right, columns - 1)], nothing) * square_m2
            above[right // 2] = _passed(surfaces, patterns, tx_m, point_m, least)
            if top == first or right == 0:
                continue
            a, b, c, d = below[right // 2 - 1], below[right // 2], above[right // 2 - 1], above[right // 2]
            low, high = min(a, b, c, d), max(a, b, c, d)
            for cell in range(4):
                j, i = top - 2 + cell // 2, right - 2 + cell % 2
                _, square_m2 = _place(plane, tx_m, j + 0.5, i + 0.5)
                rest = max(indirect[j, i], faint) * square_m2
                if square_m2 < (_NEAR_CELLS * plane.cell_m) ** 2:
                    count = max(samples, _NEAR_SAMPLES)
                elif high - low < tolerance * (low + rest):
                    u, v = 0.25 + 0.5 * (cell % 2), 0.25 + 0.5 * (cell // 2)
                    gain[j, i] = ((a + (b - a) * u) * (1 - v) + (c + (d - c) * u) * v) / square_m2
                    continue
                else:
                    count = 1 if high - low < 5 * tolerance * (low + rest) else samples
                total, least = 0.0, max(0.2 * tolerance * indirect[j, i], nothing) * square_m2
                for sample in range(count):
                    # A lattice resolves an edge along either axis more finely than a square of as many points.
                    across = (math.floor((sample * _GOLDEN + 0.3) % 1 * count) + 0.5) / count
                    point_m, square_m2 = _place(plane, tx_m, j + (sample + 0.5) / count, i + across)
                    total += _passed(surfaces, patterns, tx_m, point_m, least) * min(1 / square_m2, most)
                gain[j, i] = total / count
