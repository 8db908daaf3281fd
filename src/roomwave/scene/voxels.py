"""The occupied cells of a cubic lattice, with exactly how much surface each one holds."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from roomwave.errors import InputError
from roomwave.kernel import inlined, kernel
from roomwave.scene.scene import Scene

MAX_VOXELS = 4_000_000
_MAX_CORNERS = 12  # each of a voxel's six sides can add one corner to a triangle


@dataclass(frozen=True, eq=False)
class Voxels:
    """Voxel `index` covers `origin_m + index * voxel_m` onward. They are sorted by index."""

    origin_m: np.ndarray  # [3]
    voxel_m: float
    index: np.ndarray  # [voxels, 3], int32
    area_m2: np.ndarray  # [voxels]
    offset_m: np.ndarray  # [voxels, 3]: the centroid of that surface, from the voxel's centre
    values: np.ndarray  # [voxels, channels]: the faces' values, averaged by area

    @property
    def centres_m(self) -> np.ndarray:
        return self.origin_m + (self.index + 0.5) * self.voxel_m

    @property
    def centroids_m(self) -> np.ndarray:
        return self.centres_m + self.offset_m

    def coarser(self, factor: int) -> tuple[Self, np.ndarray]:
        """The same surfaces in voxels `factor` times as wide, and each voxel's parent among them."""
        index, parents = distinct_rows(self.index // factor)
        offset_m = self.offset_m + (self.index % factor + 0.5 - factor / 2) * self.voxel_m
        means = _means(parents, self.area_m2, offset_m, self.values)
        return type(self)(self.origin_m, self.voxel_m * factor, index, *means), parents


def distinct_rows(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of whole numbers from 0, sorted, and each row's place among them."""
    keys = np.ravel_multi_index(tuple(index.T), tuple(index.max(axis=0, initial=0) + 1))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return index[first], places


def lattice_origin_m(scene: Scene, voxel_m: float) -> np.ndarray:
    """Not quite half a voxel under the scene's low corner, so that no wall at a round distance lies between voxels."""
    return scene.bounds_m[0] - 0.4871 * voxel_m


def voxelise(scene: Scene, voxel_m: float, face_values: np.ndarray) -> Voxels:  # face_values: [faces, channels]
    """Cut every triangle at the lattice's planes. The result does not depend on how surfaces are triangulated."""
    if (least := scene.areas_m2.sum() / voxel_m**2) > MAX_VOXELS:
        raise InputError(
            f"The scene fills about {least:,.0f} voxels of {voxel_m:g} m, over the limit of {MAX_VOXELS:,}. "
            "Check its units, or give a part of it."
        )
    origin_m = lattice_origin_m(scene, voxel_m)
    triangles, scratch = (scene.triangles_m - origin_m) / voxel_m, np.empty((5, _MAX_CORNERS, 3))
    pieces = np.empty((int(2 * least) + 2 * len(scene), 8))
    if (count := _cut(triangles, scratch, pieces)) > len(pieces):
        _cut(triangles, scratch, pieces := np.empty((count, 8)))
    cells, faces, areas, offsets = np.split(pieces[:count], [3, 4, 5], axis=1)
    index, places = distinct_rows(cells.astype(np.int32))
    means = _means(places, areas[:, 0] * voxel_m**2, offsets * voxel_m, face_values[faces[:, 0].astype(int)])
    return Voxels(origin_m, voxel_m, index, *means)


def _means(groups: np.ndarray, area_m2: np.ndarray, *tables: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each group's area, and the means by area of each table's columns."""
    total_m2 = np.bincount(groups, area_m2)
    shares = area_m2 / total_m2[groups]
    means = [np.array([np.bincount(groups, shares * column) for column in table.T]).T for table in tables]
    return tuple(np.ascontiguousarray(array, np.float32) for array in (total_m2, *means))


@inlined
def _half(polygon: np.ndarray, corners: int, axis: int, level: float, side: float, kept: np.ndarray) -> int:
    """Keep the part of a convex polygon on one side of a plane, and return its count of corners."""
    count = 0
    for corner in range(corners):
        after = (corner + 1) % corners
        here, there = side * (polygon[corner, axis] - level), side * (polygon[after, axis] - level)
        if here >= 0:
            for k in range(3):
                kept[count, k] = polygon[corner, k]
            count += 1
        if here * there < 0:
            for k in range(3):
                kept[count, k] = polygon[corner, k] + here / (here - there) * (polygon[after, k] - polygon[corner, k])
            count += 1
    return count


@kernel
def _layer(scratch: np.ndarray, corners: int, axis: int, cell: int) -> int:
    """Put the part of polygon `scratch[axis]` that lies in one layer of cells into `scratch[axis + 1]`."""
    corners = _half(scratch[axis], corners, axis, cell, 1.0, scratch[4])
    return _half(scratch[4], corners, axis, cell + 1, -1.0, scratch[axis + 1])


@inlined
def _span(scratch: np.ndarray, corners: int, axis: int) -> tuple[int, int]:
    if corners < 3:
        return 0, 0
    low = high = scratch[axis, 0, axis]
    for corner in range(1, corners):
        low, high = min(low, scratch[axis, corner, axis]), max(high, scratch[axis, corner, axis])
    return math.floor(low), math.floor(high) + 1


@inlined
def _measure(polygon: np.ndarray, corners: int) -> tuple[float, float, float, float]:
    """The area of a convex polygon, and its centroid times its area."""
    area = x = y = z = 0.0
    for corner in range(2, corners):
        a, b, c = polygon[0], polygon[corner - 1], polygon[corner]
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        part = math.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2) / 2
        area += part
        x += part * (a[0] + (ux + vx) / 3)
        y += part * (a[1] + (uy + vy) / 3)
        z += part * (a[2] + (uz + vz) / 3)
    return area, x, y, z


@kernel
def _cut(triangles: np.ndarray, scratch: np.ndarray, pieces: np.ndarray) -> int:
    """Fill `pieces`, as far as they fit, with (cell 3, face, area, centroid's offset 3). Returns their count."""
    count = 0
    for face in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                scratch[0, corner, axis] = triangles[face, corner, axis]
        for i in range(*_span(scratch, 3, 0)):
            slice_corners = _layer(scratch, 3, 0, i)
            for j in range(*_span(scratch, slice_corners, 1)):
                column_corners = _layer(scratch, slice_corners, 1, j)
                for k in range(*_span(scratch, column_corners, 2)):
                    area, x, y, z = _measure(scratch[3], _layer(scratch, column_corners, 2, k))
                    if area > 1e-9 and count < len(pieces):
                        piece = pieces[count]
                        piece[0], piece[1], piece[2], piece[3], piece[4] = i, j, k, face, area
                        piece[5], piece[6], piece[7] = x / area - i - 0.5, y / area - j - 0.5, z / area - k - 0.5
                    count += area > 1e-9
    return count
