"""Three-vectors as tuples, which kernels keep in registers."""

import math

import numpy as np

from roomwave.kernel import inlined

type Vector = tuple[float, float, float]


@inlined
def row(array: np.ndarray, index: int) -> Vector:
    return np.float64(array[index, 0]), np.float64(array[index, 1]), np.float64(array[index, 2])


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def along(start: Vector, direction: Vector, distance: float) -> Vector:
    return start[0] + direction[0] * distance, start[1] + direction[1] * distance, start[2] + direction[2] * distance


@inlined
def towards(start: Vector, end: Vector) -> tuple[Vector, float]:
    """The unit direction and the distance."""
    offset = along(end, start, -1.0)
    distance = math.sqrt(dot(offset, offset))
    return scaled(offset, 1 / max(distance, 1e-30)), distance


@inlined
def mirrored(direction: Vector, normal: Vector) -> Vector:
    return along(direction, normal, -2 * dot(direction, normal))


@inlined
def sphere_axes(direction: Vector) -> tuple[Vector, Vector]:
    """The unit vectors of growing zenith and azimuth angle."""
    x, y, z = direction
    level = math.sqrt(x * x + y * y)
    cos, sin = (x / level, y / level) if level > 1e-12 else (1.0, 0.0)
    return (z * cos, z * sin, -level), (-sin, cos, 0.0)
