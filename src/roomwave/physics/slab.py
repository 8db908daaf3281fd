"""What one slab in air does to a ray's field (ITU-R P.2040), in Sionna RT's conventions."""

import cmath
import math

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.vectors import Vector, cross, dot, scaled, sphere_axes

TABLE_STEPS = 512

type Coefficients = tuple[complex, complex, complex, complex]  # reflected TE and TM, transmitted TE and TM
# A field across a ray: a unit axis, the component along it, and the component along cross(axis, direction).
# For an antenna's field that is (phi axis, phi component, theta component).
type Field = tuple[Vector, complex, complex]


@inlined
def coefficients(permittivity: complex, thickness_rad: float, cos: float) -> Coefficients:
    """Exact coefficients. `thickness_rad` is 2 pi thickness / wavelength, or negative for an absorber."""
    if thickness_rad < 0:
        return 0j, 0j, 0j, 0j
    cos = max(cos, 1e-7)
    root = cmath.sqrt(permittivity - 1 + cos * cos)
    te = (cos - root) / (cos + root)
    tm = (permittivity * cos - root) / (permittivity * cos + root)
    once = cmath.exp(-1j * thickness_rad * root)
    twice = once * once
    echoes_te, echoes_tm = 1 / (1 - te * te * twice), 1 / (1 - tm * tm * twice)
    return (
        te * (1 - twice) * echoes_te,
        tm * (1 - twice) * echoes_tm,
        (1 - te * te) * once * echoes_te,
        (1 - tm * tm) * once * echoes_tm,
    )


@kernel
def fill_table(permittivity: np.ndarray, thickness_rad: np.ndarray, table: np.ndarray) -> None:
    """Fill [slabs, TABLE_STEPS + 2, 4] with the coefficients at even steps of cos(incidence)."""
    for slab in range(len(table)):
        for step in range(TABLE_STEPS + 2):
            values = coefficients(permittivity[slab], thickness_rad[slab], min(step / TABLE_STEPS, 1.0))
            for index in range(4):
                table[slab, step, index] = values[index]


@inlined
def times(value: complex, factor: float) -> complex:
    """A complex value times a real one, which numba would otherwise make complex first."""
    return complex(value.real * factor, value.imag * factor)


@inlined
def power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@inlined
def tabulated(table: np.ndarray, slab: int, cos: float) -> Coefficients:
    step = int(cos * TABLE_STEPS)
    high = cos * TABLE_STEPS - step
    low = 1 - high
    # Unsigned indices spare the test for negative ones.
    which, here, after = np.uint64(slab), np.uint64(step), np.uint64(step + 1)
    return (
        times(table[which, here, 0], low) + times(table[which, after, 0], high),
        times(table[which, here, 1], low) + times(table[which, after, 1], high),
        times(table[which, here, 2], low) + times(table[which, after, 2], high),
        times(table[which, here, 3], low) + times(table[which, after, 3], high),
    )


@inlined
def turned(field: Field, direction: Vector, axis: Vector) -> Field:
    """The same field, given along another unit axis across the ray."""
    old, first, second = field
    cos, sin = dot(old, axis), dot(cross(old, direction), axis)
    return axis, times(first, cos) + times(second, sin), times(second, cos) - times(first, sin)


@inlined
def at_face(field: Field, direction: Vector, normal: Vector) -> Field:
    """The field as (TE axis, TE, TM). Times a face's coefficients, it is the field of the ray that leaves."""
    across = cross(direction, normal)
    square = dot(across, across)
    if square < 1e-14:  # head-on, where any axis serves
        return field
    return turned(field, direction, scaled(across, 1 / math.sqrt(square)))


@inlined
def launched(direction: Vector, theta: complex, phi: complex) -> Field:
    return sphere_axes(direction)[1], phi, theta


@inlined
def received(field: Field, direction: Vector) -> tuple[complex, complex]:
    """The theta and phi components that a receiver sees, which looks back along the ray."""
    _, phi, against_theta = turned(field, direction, sphere_axes(scaled(direction, -1.0))[1])
    return -against_theta, phi
