"""What a wedge does to a ray's field: Kouyoumjian and Pathak's coefficients, with the slabs' reflections."""

import math
from functools import cache

import numpy as np
from scipy.special import wofz

from roomwave.kernel import inlined, kernel
from roomwave.physics.diffraction.edges import Edges
from roomwave.physics.slab import Field, at_face, coefficients, times, turned
from roomwave.physics.vectors import Vector, cross, dot, mirrored, row, scaled, sphere_axes
from roomwave.physics.world import Surfaces, World

_STEPS = 1024


@cache
def _transition_table() -> np.ndarray:
    """The transition function F(x) times (1 + r) / r, where r is the root of x, at even steps of r / (1 + r)."""
    place = np.arange(_STEPS) / _STEPS
    root = place / (1 - place)
    values = np.sqrt(1j * np.pi) * wofz(root * np.exp(0.75j * np.pi)) * (1 + root)
    return np.append(values, [1, 1])


def wedge_transfers(
    world: World,
    edges: Edges,
    edge: np.ndarray,  # [paths]
    arrival: np.ndarray,  # [paths, 3]: away from the edge, back along the ray that comes
    departure: np.ndarray,  # [paths, 3]
    before_m: np.ndarray,  # [paths]: the length up to the edge
    after_m: np.ndarray,
) -> np.ndarray:  # [paths, 2, 2]
    """From the field that a receiver at the edge would see to the one that leaves, with the whole path's spreading."""
    transfer = np.empty((len(edge), 2, 2), complex)
    reduced_rad = 2 * np.pi / world.wavelength_m * before_m * after_m / (before_m + after_m)
    rays = np.ascontiguousarray(edge), -arrival, np.ascontiguousarray(departure)
    _fill(world.surfaces, edges, _transition_table(), *rays, reduced_rad, transfer)
    return transfer * (world.wavelength_m / (4 * np.pi * (before_m + after_m)))[:, None, None]


@inlined
def bearing_rad(edges: Edges, edge: int, direction: Vector) -> float:
    """The angle about an edge, from its first face: from 0 to 2 pi."""
    tangent = row(edges.tangent, edge)
    angle_rad = math.atan2(dot(direction, cross(row(edges.axis, edge), tangent)), dot(direction, tangent))
    return angle_rad if angle_rad >= 0 else angle_rad + 2 * math.pi


@inlined
def _term(table: np.ndarray, angle_rad: float, turns: float, reduced_rad: float) -> complex:
    """cot((pi + angle) / 2n) F(kLa) over the root of 2kL, in a form that stays finite on a shadow's boundary."""
    off_rad = (math.pi + angle_rad) / (2 * turns)
    off_rad -= math.pi * math.floor(off_rad / math.pi + 0.5)
    off_rad = math.copysign(max(abs(off_rad), 1e-12), off_rad)
    sin = abs(math.sin(turns * off_rad))
    root = math.sqrt(2 * reduced_rad) * sin
    place = _STEPS * root / (1 + root)
    step = int(place)
    value = times(table[step], 1 + step - place) + times(table[step + 1], place - step)
    return times(value, sin / (math.tan(off_rad) * (1 + root)))


@inlined
def peak_share(edges: Edges, edge: int, from_rad: float, to_rad: float, reduced_rad: float) -> float:
    """A bound on the power that an edge passes on, as a share of a straight path's. `reduced_rad` is kL."""
    turns, total = edges.open_rad[edge] / math.pi, 0.0
    for angle_rad in (to_rad - from_rad, from_rad - to_rad, to_rad + from_rad, -to_rad - from_rad):
        cot = 1 / abs(math.tan((math.pi + angle_rad) / (2 * turns)))
        total += min(cot / (2 * turns * math.sqrt(2 * math.pi * reduced_rad)), 0.5)
    return total * total


@inlined
def _across(direction: Vector, axis: Vector) -> Vector:
    across = cross(direction, axis)
    return scaled(across, 1 / math.sqrt(dot(across, across)))


@inlined
def _reflection(surfaces: Surfaces, face: int, direction: Vector) -> tuple[complex, complex]:
    slab, cos = surfaces.slabs[face], abs(dot(direction, row(surfaces.normals, face)))
    values = coefficients(surfaces.permittivity[slab], surfaces.thickness_rad[slab], cos)
    specular = math.sqrt(1 - surfaces.scattering[slab] ** 2)
    return times(values[0], specular), times(values[1], specular)


@inlined
def _reflected(field: Field, direction: Vector, normal: Vector, by: tuple[complex, complex], axis: Vector) -> Field:
    """The field that a face reflects, given across the edge."""
    te_axis, te, tm = at_face(field, direction, normal)
    leaving = mirrored(direction, normal)
    return turned((te_axis, te * by[0], tm * by[1]), leaving, _across(leaving, axis))


@kernel
def _fill(
    surfaces: Surfaces,
    edges: Edges,
    table: np.ndarray,
    which: np.ndarray,
    incoming: np.ndarray,
    outgoing: np.ndarray,
    reduced_rad: np.ndarray,  # k s s' / (s + s')
    transfer: np.ndarray,
) -> None:
    for path in range(len(which)):
        edge, coming, going = which[path], row(incoming, path), row(outgoing, path)
        axis, open_rad, lit, far = (
            row(edges.axis, edge),
            edges.open_rad[edge],
            edges.faces[edge, 0],
            edges.faces[edge, 1],
        )
        from_rad, to_rad = bearing_rad(edges, edge, scaled(coming, -1.0)), bearing_rad(edges, edge, going)
        if from_rad > open_rad / 2:
            from_rad, to_rad, lit, far = open_rad - from_rad, open_rad - to_rad, far, lit
        turns, skewed_rad = open_rad / math.pi, reduced_rad[path] * (1 - dot(coming, axis) ** 2)
        factor = times(1j - 1, 1 / (2 * turns * math.sqrt(2 * math.pi)))
        d1 = factor * _term(table, to_rad - from_rad, turns, skewed_rad)
        d2 = factor * _term(table, from_rad - to_rad, turns, skewed_rad)
        d3 = factor * _term(table, to_rad + from_rad, turns, skewed_rad)
        d4 = factor * _term(table, -to_rad - from_rad, turns, skewed_rad)
        by_lit, by_far = _reflection(surfaces, lit, coming), _reflection(surfaces, far, coming)
        for column in range(2):
            # The receiver's theta axis points against that of a ray which travels towards it.
            field = (sphere_axes(scaled(coming, -1.0))[1], complex(column), complex(column - 1))
            passing = turned(field, coming, _across(coming, axis))
            off_lit = _reflected(field, coming, row(surfaces.normals, lit), by_lit, axis)
            off_far = _reflected(field, coming, row(surfaces.normals, far), by_far, axis)
            if open_rad > math.pi + from_rad:  # The far face lies in the shadow, and reflects nothing.
                off_far = passing
            first = off_lit[1] * (d1 - d4) + off_far[1] * (d2 - d3)
            second = off_lit[2] * (d1 - d4) + off_far[2] * (d2 - d3)
            _, phi, theta = turned((_across(going, axis), first, second), going, sphere_axes(going)[1])
            transfer[path, 0, column], transfer[path, 1, column] = theta, phi
