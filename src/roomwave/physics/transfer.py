"""What the faces along a path do to its field."""

import math

import numpy as np

from roomwave.kernel import kernel
from roomwave.physics.images import DIFFRACTION, REFLECTION, Courses, put
from roomwave.physics.mirrors import Mirrors
from roomwave.physics.slab import at_face, coefficients, launched, received, times
from roomwave.physics.vectors import dot, mirrored, row, scaled
from roomwave.physics.world import Surfaces, World
from roomwave.results.rays import Rays


def transfers(surfaces: Surfaces, mirrors: Mirrors, courses: Courses) -> tuple[np.ndarray, np.ndarray]:
    """Each path's `Rays.arrival`, and its `Rays.transfer` without the spreading."""
    arrival, transfer = np.empty_like(courses.departure), np.empty((len(courses.link), 2, 2), complex)
    _fill(surfaces, mirrors, courses, arrival, transfer)
    return arrival, transfer


def with_fields(world: World, mirrors: Mirrors, courses: Courses, keys: np.ndarray) -> Rays:
    """The rays along these courses, whose transfers still lack the spreading. `keys` has one for each candidate."""
    arrival, transfer = transfers(world.surfaces, mirrors, courses)
    return Rays(
        courses.link,
        courses.length_m,
        courses.departure,
        arrival,
        transfer,
        keys[courses.candidate],
        courses.depth,
        courses.interactions,
        courses.points_m + world.geometry.origin_m,
        world.geometry.faces[courses.faces],
    )


@kernel
def _fill(surfaces: Surfaces, mirrors: Mirrors, courses: Courses, arrival: np.ndarray, transfer: np.ndarray) -> None:
    first = 0
    for path in range(len(arrival)):
        direction = row(courses.departure, path)
        vertical, level = launched(direction, 1 + 0j, 0j), launched(direction, 0j, 1 + 0j)
        for vertex in range(first, first + courses.depth[path]):
            if courses.interactions[vertex] == DIFFRACTION:  # The edge that this half of a path starts from.
                continue
            face = courses.faces[vertex]
            slab, normal = surfaces.slabs[face], row(mirrors.equations, mirrors.of_face[face])
            values = coefficients(
                surfaces.permittivity[slab], surfaces.thickness_rad[slab], abs(dot(direction, normal))
            )
            vertical, level = at_face(vertical, direction, normal), at_face(level, direction, normal)
            te, tm = values[2], values[3]
            if courses.interactions[vertex] == REFLECTION:
                specular = math.sqrt(1 - surfaces.scattering[slab] ** 2)
                te, tm = times(values[0], specular), times(values[1], specular)
                direction = mirrored(direction, normal)
            vertical, level = (
                (vertical[0], vertical[1] * te, vertical[2] * tm),
                (level[0], level[1] * te, level[2] * tm),
            )
        first += courses.depth[path]
        put(arrival, path, scaled(direction, -1.0))
        transfer[path, 0, 0], transfer[path, 1, 0] = received(vertical, direction)
        transfer[path, 0, 1], transfer[path, 1, 1] = received(level, direction)
