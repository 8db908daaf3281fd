"""Group triangles into planes, so that one wall gives one reflection."""

from typing import NamedTuple

import numpy as np

from roomwave.kernel import kernel

SCAN_TOLERANCE_M = 0.05  # how far a scan's triangle may stray from its plane
_SCAN_SHARE = 0.1  # a mesh is a scan if this share of its area is bumpy
_FLAT_COS, _SMOOTH_COS, _JOINING_COS = np.cos(1e-3), np.cos(np.radians(30)), np.cos(np.radians(65))
_NORMAL_STEP, _GAP_M = 5e-5, 2e-4  # what rounding does to a drawn plane


class Planes(NamedTuple):
    of_face: np.ndarray  # [faces]
    equations: np.ndarray  # [planes, 4]: the unit normal, and its dot product with a point of the plane
    stray_m: np.ndarray  # [planes]: how far its farthest corner lies off it
    bounds_m: np.ndarray  # [planes, 2, 3]
    scanned: bool


def find_planes(triangles_m: np.ndarray, normals: np.ndarray) -> Planes:
    """A drawn model keeps its exact planes. In a scan, neighbours that lie near one plane become that plane."""
    areas_m2 = np.linalg.norm(np.cross(*(triangles_m[:, 1:] - triangles_m[:, :1]).swapaxes(0, 1)), axis=1) / 2
    centres_m = triangles_m.mean(axis=1)
    neighbours = neighbouring_faces(triangles_m)
    cos = np.abs(np.einsum("fk,fnk->fn", normals, normals[neighbours]))
    best_cos = np.where(neighbours >= 0, cos, 0).max(axis=1)
    scanned = bool(areas_m2[(best_cos > _SMOOTH_COS) & (best_cos < _FLAT_COS)].sum() > _SCAN_SHARE * areas_m2.sum())
    if scanned:
        of_face, normals = np.full(len(normals), -1), normals.copy()
        seeds, members = _flattest_first(neighbours, cos), np.empty(len(normals), np.int64)
        _grow(triangles_m, centres_m, normals, areas_m2, neighbours, seeds, members, of_face)
    else:
        normals = normals * np.where(normals @ (0.31, 0.53, 0.79) < 0, -1, 1)[:, None]
        of_face = _coplanar(centres_m, normals, areas_m2)
    plane_normals = _mean_normals(of_face, normals, areas_m2)
    heights_m = np.einsum("fck,fk->fc", triangles_m, plane_normals[of_face])
    offsets_m = np.bincount(of_face, heights_m.mean(axis=1) * areas_m2) / np.bincount(of_face, areas_m2)
    order = np.argsort(of_face, kind="stable")
    first = 3 * np.flatnonzero(np.diff(of_face[order], prepend=-1))
    stray_m = np.maximum.reduceat(np.abs(heights_m - offsets_m[of_face, None])[order].ravel(), first)
    corners_m = triangles_m[order].reshape(-1, 3)
    bounds_m = np.stack([np.minimum.reduceat(corners_m, first), np.maximum.reduceat(corners_m, first)], axis=1)
    return Planes(of_face, np.column_stack([plane_normals, offsets_m]), stray_m, bounds_m, scanned)


def row_ids(rows: np.ndarray) -> np.ndarray:
    """A number for each row, the same for equal rows, counting from 0 in sorted order."""
    order = np.lexsort(rows.T)
    ids = np.zeros(len(rows), np.int64)
    ids[order[1:]] = np.cumsum(np.diff(rows[order], axis=0).any(axis=1))
    return ids


def neighbouring_faces(triangles_m: np.ndarray) -> np.ndarray:  # [faces, 3], -1 for none
    """A face that shares each side. Side k runs from corner k to the next."""
    corners = row_ids(np.rint(triangles_m.reshape(-1, 3) * 1e5)).reshape(-1, 3)
    following = np.roll(corners, -1, axis=1)
    sides = (np.minimum(corners, following) * corners.size + np.maximum(corners, following)).ravel()
    order = np.argsort(sides, kind="stable")
    shared = np.flatnonzero(np.diff(sides[order]) == 0)
    neighbours = np.full(len(sides), -1)
    neighbours[order[shared]], neighbours[order[shared + 1]] = order[shared + 1] // 3, order[shared] // 3
    return neighbours.reshape(-1, 3)


def _mean_normals(groups: np.ndarray, normals: np.ndarray, areas_m2: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(groups, axis * areas_m2) for axis in normals.T])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _coplanar(centres_m: np.ndarray, normals: np.ndarray, areas_m2: np.ndarray) -> np.ndarray:  # [faces]
    parallel = row_ids(np.rint(normals / _NORMAL_STEP))
    heights_m = np.einsum("fk,fk->f", centres_m, _mean_normals(parallel, normals, areas_m2)[parallel])
    order = np.lexsort((heights_m, parallel))
    of_face = np.zeros(len(order), np.int64)
    of_face[order[1:]] = np.cumsum((np.diff(parallel[order]) > 0) | (np.diff(heights_m[order]) > _GAP_M))
    return of_face


def _flattest_first(neighbours: np.ndarray, cos: np.ndarray) -> np.ndarray:
    """Planes start in the middle of walls, since one that started in a corner would cut across it."""
    bend = np.where(neighbours >= 0, 1 - cos, 0.1).mean(axis=1)
    others = np.where(neighbours >= 0, neighbours, np.arange(len(bend))[:, None])
    for _ in range(12):
        bend = (bend + bend[others].sum(axis=1)) / 4
    return np.argsort(bend, kind="stable")


@kernel
def _grow(
    triangles_m: np.ndarray,
    centres_m: np.ndarray,
    normals: np.ndarray,  # each is turned to its plane's side
    areas_m2: np.ndarray,
    neighbours: np.ndarray,
    seeds: np.ndarray,
    members: np.ndarray,  # room for one plane's faces
    of_face: np.ndarray,
) -> None:
    plane = 0
    for seed in seeds:
        if of_face[seed] >= 0:
            continue
        of_face[seed], members[0] = plane, seed
        count, summed, before = 1, 0, 0
        area_m2 = nx = ny = nz = x_m = y_m = z_m = 0.0
        # The fit improves as the plane grows, so faces that it refused get another try.
        while count > 1.02 * before:
            before, visited = count, 0
            while visited < count:
                for face in members[summed:count]:
                    weight = areas_m2[face]
                    area_m2 += weight
                    nx, x_m = nx + weight * normals[face, 0], x_m + weight * centres_m[face, 0]
                    ny, y_m = ny + weight * normals[face, 1], y_m + weight * centres_m[face, 1]
                    nz, z_m = nz + weight * normals[face, 2], z_m + weight * centres_m[face, 2]
                summed, size = count, (nx * nx + ny * ny + nz * nz) ** 0.5
                offset = (nx * x_m + ny * y_m + nz * z_m) / area_m2
                for face in neighbours[members[visited]]:
                    if face < 0 or of_face[face] >= 0:
                        continue
                    cos = (nx * normals[face, 0] + ny * normals[face, 1] + nz * normals[face, 2]) / size
                    joins = abs(cos) > _JOINING_COS
                    for corner in triangles_m[face]:
                        height = nx * corner[0] + ny * corner[1] + nz * corner[2]
                        joins &= abs(height - offset) < SCAN_TOLERANCE_M * size
                    if joins:
                        for axis in range(3):
                            normals[face, axis] *= 1.0 if cos > 0 else -1.0
                        of_face[face], members[count] = plane, face
                        count += 1
                visited += 1
        plane += 1
