"""Weighted sums of the voxels in a link's corridor and around its ends.

Attention takes a mean of what it gathers, which hides how much there is. These sums keep the amount.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.models.wiser.bundles import bundles
from roomwave.models.wiser.frame import Surfels
from roomwave.physics.vectors import Vector, dot

CORRIDOR_SUMS = 22
NARROW_M, MIDDLE_M, WIDE_M = 0.12, 0.3, 0.8  # the corridors' radii
NEAR_M, FAR_M = 0.6, 1.8  # the reach of the sums around a point
_END_M = 0.12


class Blocks(NamedTuple):
    """Voxels grouped by coarser ones, so that a sum can pass over whole groups."""

    coarse: Surfels
    fine: Surfels  # in the order of their blocks
    starts: np.ndarray  # [blocks + 1]
    reach_m: np.ndarray  # [blocks]: from its centroid to that of its farthest voxel


def neighbourhood_sums(blocks: Blocks, tx_m: np.ndarray, rx_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of each corridor, [links, CORRIDOR_SUMS], and around each end, the transmitter first, [ends, 6, 5].

    One sheet that fills a corridor adds about 1, times its material's value. Around a point, the rows are near and
    far sums of area, loss and reflectance over distance squared; the columns are times 1, x, y, z and z^2 of the way.
    """
    corridors, around = np.zeros((len(rx_m), CORRIDOR_SUMS), np.float32), np.zeros((1 + len(rx_m), 6, 5), np.float32)
    _surroundings(blocks, np.arange(len(blocks.reach_m)), tx_m[None], np.arange(1), around[:1])
    for links, near in bundles(blocks.coarse.points_m, tx_m, rx_m, lambda lengths_m: FAR_M):
        _corridor_sums(blocks, near, tx_m, rx_m, links, corridors)
        _surroundings(blocks, near, rx_m, links, around[1:])
    return corridors, around


@inlined
def _from(points_m: np.ndarray, index: int, start_m: Vector) -> Vector:
    at = np.uint64(index)
    return points_m[at, 0] - start_m[0], points_m[at, 1] - start_m[1], points_m[at, 2] - start_m[2]


@inlined
def _facing(surfels: Surfels, index: int, way: Vector) -> float:
    """The root mean square of the cosine between a voxel's normals and a direction."""
    n, (x, y, z) = surfels.normals[index], way
    square = n[0] * x * x + n[1] * y * y + n[2] * z * z + 2 * (n[3] * x * y + n[4] * x * z + n[5] * y * z)
    return math.sqrt(max(square, 0.0))


@inlined
def _bell(square_m2: float, radius_m: float) -> float:
    """A smooth bump whose integral over a plane is 1."""
    return max(1 - square_m2 / radius_m**2, 0.0) ** 2 * (3 / (math.pi * radius_m**2))


@kernel
def _corridor_sums(
    blocks: Blocks, near: np.ndarray, tx_m: np.ndarray, rx_m: np.ndarray, links: np.ndarray, sums: np.ndarray
) -> None:
    coarse, fine, start_m = blocks.coarse, blocks.fine, (tx_m[0], tx_m[1], tx_m[2])
    for link in links:
        out, span_m = sums[link], _from(rx_m, link, start_m)
        length_m: Any = np.float32(max(math.sqrt(dot(span_m, span_m)), 1e-3))
        way = span_m[0] / length_m, span_m[1] / length_m, span_m[2] / length_m
        for block in near:
            to_m = _from(coarse.points_m, block, start_m)
            along_m = dot(to_m, way)
            square_m2 = dot(to_m, to_m) - along_m * along_m
            if square_m2 > (MIDDLE_M + 0.7) ** 2 or abs(along_m - length_m / 2) > length_m / 2 + 0.8:
                continue
            if 0 < along_m < length_m:
                weight = coarse.area_m2[block] * _facing(coarse, block, way) * _bell(square_m2, WIDE_M)
                first = 13 + 3 * min(int(3 * along_m / length_m), 2)
                out[first] += weight
                out[first + 1] += weight * coarse.material[block, 0]
                out[first + 2] += weight * coarse.material[block, 2]
            if square_m2 > (MIDDLE_M + blocks.reach_m[block]) ** 2:
                continue
            for voxel in range(blocks.starts[block], blocks.starts[block + 1]):
                to_m = _from(fine.points_m, voxel, start_m)
                along_m = dot(to_m, way)
                square_m2, inside_m = dot(to_m, to_m) - along_m * along_m, min(along_m, length_m - along_m)
                if square_m2 < MIDDLE_M**2 and inside_m > -_END_M:
                    _add(fine, voxel, _facing(fine, voxel, way), square_m2, inside_m, out)


@inlined
def _add(fine: Surfels, voxel: int, cos: float, square_m2: float, inside_m: float, out: np.ndarray) -> None:
    loss, oblique_loss, reflectance = fine.material[voxel, 0], fine.material[voxel, 1], fine.material[voxel, 2]
    weight = fine.area_m2[voxel] * cos * _bell(square_m2, NARROW_M)
    if inside_m > _END_M:
        out[0] += weight
        out[1] += weight * loss
        out[2] += weight * loss * loss
        out[3] += weight * oblique_loss * (1 - cos)
        out[4] += weight * (1 - cos) ** 2
    else:
        first = 5 if inside_m > 0 else 7
        out[first] += weight
        out[first + 1] += weight * loss
    if inside_m > 0:
        weight = fine.area_m2[voxel] * cos * _bell(square_m2, MIDDLE_M)
        out[9] += weight
        out[10] += weight * loss
        out[11] += weight * loss * loss
        out[12] += weight * reflectance


@inlined
def _around(surfels: Surfels, index: int, to_m: Vector, reach_m: float, blur_m: float, out: np.ndarray) -> None:
    square_m2 = dot(to_m, to_m)
    if square_m2 < reach_m**2:
        inverse = 1 / math.sqrt(square_m2 + blur_m**2)
        way = to_m[0] * inverse, to_m[1] * inverse, to_m[2] * inverse
        weight = surfels.area_m2[index] * _facing(surfels, index, way) * inverse**2 * (1 - square_m2 / reach_m**2) / 4
        for row, value in enumerate((np.float32(1), surfels.material[index, 0], surfels.material[index, 2])):
            part = weight * value
            out[row, 0] += part
            out[row, 1] += part * way[0]
            out[row, 2] += part * way[1]
            out[row, 3] += part * way[2]
            out[row, 4] += part * way[2] * way[2]


@kernel
def _surroundings(blocks: Blocks, near: np.ndarray, points_m: np.ndarray, points: np.ndarray, sums: np.ndarray) -> None:
    for point in points:
        here_m = points_m[point, 0], points_m[point, 1], points_m[point, 2]
        for block in near:
            to_m = _from(blocks.coarse.points_m, block, here_m)
            _around(blocks.coarse, block, to_m, FAR_M, 0.25, sums[point, 3:])
            if dot(to_m, to_m) < (NEAR_M + blocks.reach_m[block]) ** 2:
                for voxel in range(blocks.starts[block], blocks.starts[block + 1]):
                    _around(blocks.fine, voxel, _from(blocks.fine.points_m, voxel, here_m), NEAR_M, 0.05, sums[point])
