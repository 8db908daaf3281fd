"""The edges that diffract: those with over half a turn of free space around them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from roomwave.physics.mirrors import once_per_geometry, planes_of, scrambled_each
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.physics.world import Geometry
from roomwave.results.rays import spans
from roomwave.scene.planes import neighbouring_faces, row_ids

_STEP_M = 0.1  # a side is tested this often, since a wall may meet only a part of it
_RING_M = 0.005  # sheets that come this close to a side count as meeting it
_MIN_LENGTH_M, _SNAP_M = 0.01, 0.25
_MIN_BEND_RAD, _MIN_SCAN_BEND_RAD = np.radians(5), np.radians(40)
# Once round a side, from just above its face to just under it: along the face, then along its normal.
_RING = np.array([(1, 0.1), (1, 1.1), (-1, 0.9), (-1, -1.1), (1, -0.9), (1, -0.1)]) * _RING_M
_FEELER_STEP_M, _FEELERS = 1.0, fibonacci_sphere(64)


class Edges(NamedTuple):
    """In the kernels' frame. Free space runs from the first face, anticlockwise about the axis, to the second."""

    start_m: np.ndarray  # [edges, 3]
    axis: np.ndarray  # [edges, 3], unit length
    length_m: np.ndarray  # [edges]
    tangent: np.ndarray  # [edges, 3]: across the edge, into the first face
    open_rad: np.ndarray  # [edges]: from pi to 2 pi, which is the rim of a sheet
    outward: np.ndarray  # [edges, 3]: the middle of the free space
    faces: np.ndarray  # [edges, 2]
    keys: np.ndarray  # [edges], uint64: the same for the pieces of one straight edge


@once_per_geometry
def edges_of(geometry: Geometry) -> Edges:
    """Rays circle each side of each triangle, so a mesh need not be welded, and a wall may end on another's middle."""
    planes, triangles_m = planes_of(geometry), geometry.triangles_m
    neighbours = neighbouring_faces(triangles_m)
    ends_m = np.roll(triangles_m, -1, axis=1)
    inner = (neighbours >= 0) & (planes.of_face[neighbours] == planes.of_face[:, None]) & planes.scanned
    faces, corners = np.nonzero(~inner & (np.linalg.norm(ends_m - triangles_m, axis=2) > _MIN_LENGTH_M))
    start_m, end_m = triangles_m[faces, corners], ends_m[faces, corners]
    # Both faces of a wedge take the same axis, so that only one of them has the free space on its anticlockwise side.
    backwards = ((end_m - start_m) @ (0.31, 0.53, 0.79) < 0)[:, None]
    start_m, end_m = np.where(backwards, end_m, start_m), np.where(backwards, start_m, end_m)
    length_m = np.linalg.norm(end_m - start_m, axis=1)
    axis = (end_m - start_m) / length_m[:, None]
    tangent = np.cross(geometry.normals[faces], axis) * np.where(backwards, -1, 1)

    side, place, piece_m = _pieces(length_m, _STEP_M)
    middles_m = start_m[side] + axis[side] * ((place + 0.5) * piece_m)[:, None]
    open_rad, other = _sweep(geometry, middles_m, axis[side], tangent[side], faces[side])
    bends = open_rad > np.pi + (_MIN_SCAN_BEND_RAD if planes.scanned else _MIN_BEND_RAD)
    first = np.flatnonzero((place == 0) | (np.abs(np.diff(open_rad, prepend=0)) > 1e-3))
    first, count = first[bends[first]], np.diff(first, append=len(side))[bends[first]]

    side, open_rad = side[first], open_rad[first]
    axis, tangent = axis[side], tangent[side]
    start_m = middles_m[first] - axis * piece_m[first, None] / 2
    outward = np.cos(open_rad / 2)[:, None] * tangent + np.sin(open_rad / 2)[:, None] * np.cross(axis, tangent)
    lines = np.column_stack([np.cross(start_m, axis), axis, outward])
    keys = scrambled_each(row_ids(np.rint(lines * 1e3 + 0.123)).astype(np.uint64) + np.uint64(1 << 40))
    pairs = np.column_stack([faces[side], other[first]])
    return Edges(start_m, axis, count * piece_m[first], tangent, open_rad, outward, pairs, keys)


def _pieces(length_m: np.ndarray, step_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut each length evenly: every piece's owner, its place in the owner, and its length."""
    counts = np.clip(np.ceil(length_m / step_m), 1, 200).astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, spans(np.zeros_like(counts), counts), (length_m / counts)[owner]


def _sweep(
    geometry: Geometry, points_m: np.ndarray, axis: np.ndarray, tangent: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The angle from each face to the next sheet about its side, and that sheet's face."""
    normal = np.cross(axis, tangent)
    open_rad, other, free = np.full(len(faces), 2 * np.pi), faces.copy(), np.arange(len(faces))
    for start_m, step_m in zip(_RING, np.diff(_RING, axis=0), strict=False):
        frame, reach_m = np.stack([tangent[free], normal[free]], axis=1), np.linalg.norm(step_m)
        origins_m = points_m[free] + start_m @ frame + geometry.origin_m
        distances_m, hit = geometry.first_hits(origins_m, step_m / reach_m @ frame)
        stopped = distances_m < reach_m
        # The hit tells which way the sheet leaves the side, and its normal tells the exact angle.
        x, y = (start_m + distances_m[stopped, None] * step_m / reach_m).T
        across, up = np.einsum("nak,nk->an", frame[stopped], geometry.normals[hit[stopped]])
        sign = np.where(x * up - y * across < 0, -1, 1)
        angle_rad = np.arctan2(-sign * across, sign * up) % (2 * np.pi)
        open_rad[free[stopped]], other[free[stopped]] = angle_rad, hit[stopped]
        free = free[~stopped]
    return open_rad, other


def _points_beside(edges: Edges, step_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Points along the edges, just in the free space: each one's edge, and its position."""
    owner, place, piece_m = _pieces(edges.length_m, step_m)
    along_m = edges.axis[owner] * ((place + 0.5) * piece_m)[:, None]
    return owner, edges.start_m[owner] + along_m + _RING_M * edges.outward[owner]


def edges_seen_from(geometry: Geometry, source_m: np.ndarray) -> np.ndarray:
    owner, points_m = _points_beside(edges_of(geometry), _STEP_M)
    reach_m = np.maximum(np.linalg.norm(points_m - source_m, axis=1), 1e-9)
    distances_m, _ = geometry.first_hits(source_m + geometry.origin_m, (points_m - source_m) / reach_m[:, None])
    return np.unique(owner[distances_m > reach_m])


def nearest_edges(geometry: Geometry, points_m: np.ndarray) -> np.ndarray:  # [points], -1 where none is near
    owner, tree = _edge_tree(geometry)
    return np.append(owner, -1)[tree.query(points_m, distance_upper_bound=_SNAP_M)[1]]


@once_per_geometry
def _edge_tree(geometry: Geometry) -> tuple[np.ndarray, KDTree]:
    owner, points_m = _points_beside(edges_of(geometry), _STEP_M / 4)
    return owner, KDTree(points_m)


@once_per_geometry
def facing_planes(geometry: Geometry) -> np.ndarray:  # [pairs, 2]: an edge and a plane
    """The planes that each edge sees: those off which a diffracted path may reflect."""
    edges, of_face = edges_of(geometry), planes_of(geometry).of_face
    owner, points_m = _points_beside(edges, _FEELER_STEP_M)
    points_m += geometry.origin_m
    pairs = []
    for feeler in _FEELERS:
        faces = geometry.first_hits(points_m, np.tile(feeler, (len(owner), 1)))[1]
        sees = (faces >= 0) & (of_face[faces, None] != of_face[edges.faces[owner]]).all(axis=1)
        pairs.append(np.unique(owner[sees] * len(of_face) + of_face[faces[sees]]))
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), max(len(of_face), 1)))
