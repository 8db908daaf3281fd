"""Triangles, [faces, 3, 3]: the simplest shapes, their normals and their cuts."""

import numpy as np
from numpy.typing import ArrayLike

# Corner i of a box is high on axis k if bit k of i is set. Each side winds anticlockwise seen from outside.
_BOX_SIDES = np.array([[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]])


def quads(corners_m: ArrayLike) -> np.ndarray:
    """Split quadrilaterals, [..., 4, 3], whose corners run round their edge."""
    return np.asarray(corners_m, dtype=float).reshape(-1, 4, 3)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)


def upright(start_m: ArrayLike, end_m: ArrayLike, foot_m: float, top_m: float) -> np.ndarray:
    """A vertical rectangle between two points of the plan."""
    start, end = np.asarray(start_m, dtype=float)[:2], np.asarray(end_m, dtype=float)[:2]
    return quads([[*start, foot_m], [*end, foot_m], [*end, top_m], [*start, top_m]])


def level(x0_m: float, y0_m: float, x1_m: float, y1_m: float, z_m: float) -> np.ndarray:
    """A horizontal rectangle that faces up."""
    return quads([[x0_m, y0_m, z_m], [x1_m, y0_m, z_m], [x1_m, y1_m, z_m], [x0_m, y1_m, z_m]])


def box(low_m: ArrayLike, high_m: ArrayLike) -> np.ndarray:
    """The six sides of an axis-aligned box, two triangles each: bottom, top, then the upright ones."""
    corners_m = np.where(np.arange(8)[:, None] >> np.arange(3) & 1, np.asarray(high_m), np.asarray(low_m))
    return quads(corners_m[_BOX_SIDES])


def cut_triangles(triangles_m: np.ndarray, z_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The segments, [segments, 2, 2] in x and y, where a level plane cuts triangles, and the index of each triangle."""
    above = triangles_m[:, :, 2] > z_m
    faces = np.flatnonzero((above[:, 0] != above[:, 1]) | (above[:, 0] != above[:, 2]))
    crossing = above[faces] != np.roll(above[faces], -1, axis=1)
    start_m = triangles_m[faces][crossing]
    end_m = np.roll(triangles_m[faces], -1, axis=1)[crossing]
    share = (z_m - start_m[:, 2:]) / (end_m[:, 2:] - start_m[:, 2:])
    return (start_m + share * (end_m - start_m))[:, :2].reshape(-1, 2, 2), faces


def area_vectors_m2(triangles_m: np.ndarray) -> np.ndarray:  # [faces, 3]
    a, b, c = triangles_m.transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def unit_normals(triangles_m: np.ndarray) -> np.ndarray:  # [faces, 3]; zero for a triangle without area
    vectors_m2 = area_vectors_m2(triangles_m)
    areas_m2 = np.linalg.norm(vectors_m2, axis=1, keepdims=True)
    return vectors_m2 / np.where(areas_m2 > 1e-13, areas_m2, np.inf)


def whole_micrometres(lengths_m: np.ndarray) -> np.ndarray:
    """Without the last bits, in which a building and its moved copy, or two machines' results, differ."""
    # Rounding turns at an odd place, since modelled lengths often end exactly on a half.
    return np.floor(lengths_m * 1e6 + 0.4637) / 1e6
