"""The layer around a map's plane in which rays' tracks count.

Sionna RT scores a ray only where it crosses the plane. Scoring its whole track through a layer gives each ray far
more to say. The layer has a thick slab, with little noise, and a thin one, with little bias.
"""

from typing import NamedTuple

import numpy as np

from roomwave.kernel import kernel
from roomwave.physics.embree import cast
from roomwave.physics.maps.plane import Plane
from roomwave.physics.world import Geometry

_MOST_LOPSIDED_M = 0.25


class Layer(NamedTuple):
    plane: Plane
    thick_m: float  # half of each slab's thickness
    thin_m: float
    step_cells: float  # between the points at which a track is sampled
    room_m: np.ndarray  # [rows, columns, 2]: how far the thick slab reaches down and up in each cell
    per_m3: np.ndarray  # [2, rows, columns]: one over each cell's volume in the thick slab and in the thin one


def layer_of(
    geometry: Geometry, plane: Plane, shape: tuple[int, int], thick_m: float, thin_m: float, step_cells: float
) -> Layer:
    """A layer that stops at floors, shelves and table tops, beyond which the gain is another."""
    room_m, per_m3 = np.empty((*shape, 2), np.float32), np.empty((2, *shape), np.float32)
    _measure(geometry.tree.handle, plane, thick_m, thin_m, room_m, per_m3)
    return Layer(plane, thick_m, thin_m, step_cells, room_m, per_m3)


@kernel
def _measure(
    handle: tuple[int, int], plane: Plane, thick_m: float, thin_m: float, room_m: np.ndarray, per_m3: np.ndarray
) -> None:
    for j in range(room_m.shape[0]):
        for i in range(room_m.shape[1]):
            # Just off the centre, where a wall on round numbers cannot lie.
            point_m = plane.x0_m + (i + 0.503) * plane.cell_m, plane.y0_m + (j + 0.507) * plane.cell_m, plane.z_m
            down_m = max(cast(handle, point_m, (0.0, 0.0, -1.0), thick_m)[0], 1e-4)
            up_m = max(cast(handle, point_m, (0.0, 0.0, 1.0), thick_m)[0], 1e-4)
            down_m, up_m = min(down_m, up_m + _MOST_LOPSIDED_M), min(up_m, down_m + _MOST_LOPSIDED_M)
            room_m[j, i, 0], room_m[j, i, 1] = down_m, up_m
            per_m3[0, j, i] = 1 / (plane.cell_m**2 * (down_m + up_m))
            per_m3[1, j, i] = 1 / (plane.cell_m**2 * (min(down_m, thin_m) + min(up_m, thin_m)))
