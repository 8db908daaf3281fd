"""The sheets of a piece of furniture."""

import math
from functools import cache

import numpy as np

from roomwave.scene.plan.model import Furniture
from roomwave.scene.shapes import box, level, upright

SHELF_SPACING_M = 0.4
MAX_SHELVES = 5


def furniture_triangles_m(piece: Furniture) -> np.ndarray:  # [faces, 3, 3], above the storey's floor
    shelves = min(max(round(piece.size_m[2] / SHELF_SPACING_M), 1), MAX_SHELVES)
    triangles_m = _unit_shape(piece.shape, piece.base_m > 0, shelves) * piece.size_m
    if piece.repeat != (1, 1):
        step_m = (*(piece.step_m or piece.size_m[:2]), 0)
        shifts_m = np.indices((*piece.repeat, 1)).reshape(3, -1).T * step_m
        triangles_m = (triangles_m + shifts_m[:, None, None]).reshape(-1, 3, 3)
    return turned(triangles_m, math.radians(piece.angle_deg)) + np.array((*piece.at_m, piece.base_m))


def turned(points_m: np.ndarray, angle_rad: float) -> np.ndarray:  # [..., 3]
    """Turn anticlockwise about the z axis."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return points_m @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


@cache
def _unit_shape(shape: str, raised: bool, shelves: int) -> np.ndarray:
    """A shape 1 m each way, centred in x and y, with its back towards +y."""
    ends = [upright((x, -0.5), (x, 0.5), 0, 1) for x in (-0.5, 0.5)]
    match shape:
        case "table":
            sheets = [level(-0.5, -0.5, 0.5, 0.5, 1)]
        case "seat":
            sheets = [level(-0.5, -0.5, 0.5, 0.5, 0.5), upright((-0.5, 0.5), (0.5, 0.5), 0.5, 1)]
        case "shelves":
            sheets = [*ends, *(level(-0.5, -0.5, 0.5, 0.5, (index + 1) / shelves) for index in range(shelves))]
        case _:
            # The bottom of a box on the floor would lie in the floor's plane.
            sheets = [box((-0.5, -0.5, 0), (0.5, 0.5, 1))[0 if raised else 2 :]]
    return np.concatenate(sheets)
