"""Paths that bend once at an edge, with any reflections and crossings before and after it."""

import math
from typing import NamedTuple, Self

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.diffraction.edges import Edges, edges_of, facing_planes
from roomwave.physics.diffraction.wedge import bearing_rad, peak_share, wedge_transfers
from roomwave.physics.images import (
    DIFFRACTION,
    Budget,
    Candidates,
    Courses,
    Turns,
    follow,
    land,
    unfold,
    write_course,
    write_vertex,
)
from roomwave.physics.mirrors import Mirrors, image_m, scrambled_each, sequence_keys
from roomwave.physics.transfer import with_fields
from roomwave.physics.vectors import Vector, along, dot, row, towards
from roomwave.physics.world import Surfaces, World
from roomwave.results.rays import Rays, first_of_each

_MIN_RADIUS_M = 0.01  # the theory fails for an antenna this close to an edge's line


class Detours(NamedTuple):
    """Ways from one source over an edge."""

    edge: np.ndarray  # [detours]
    before: Candidates
    after: Candidates  # whose images are not used, since they depend on the point of the edge
    keys: np.ndarray

    @classmethod
    def of(
        cls,
        world: World,
        mirrors: Mirrors,
        source_m: np.ndarray,
        edge: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
    ) -> Self:
        keys = edges_of(world.geometry).keys[edge]
        for planes in (before, after):
            keys = scrambled_each(keys + sequence_keys(mirrors, planes))
        early, late = (Candidates.of(mirrors, source_m, np.ascontiguousarray(planes)) for planes in (before, after))
        return cls(np.ascontiguousarray(edge), early, late, keys)


def search_detours(world: World, mirrors: Mirrors, source_m: np.ndarray, reflects: bool) -> Detours:
    """Every edge alone and, if it `reflects`, after or before each plane that it sees."""
    edge = np.arange(len(edges_of(world.geometry).keys))
    pairs = facing_planes(world.geometry) if reflects else np.empty((0, 2), np.int64)
    planes = np.full((2, len(edge) + 2 * len(pairs), 1), -1, np.int32)
    planes[0, len(edge) : len(edge) + len(pairs), 0] = planes[1, len(edge) + len(pairs) :, 0] = pairs[:, 1]
    return Detours.of(world, mirrors, source_m, np.concatenate([edge, pairs[:, 0], pairs[:, 0]]), *planes)


def diffracted_rays(
    world: World,
    mirrors: Mirrors,
    detours: Detours,
    source_m: np.ndarray,  # [3], in the kernels' frame
    ends_m: np.ndarray,  # [links, 3], likewise
    ranges: np.ndarray,  # [links, 2]: each link's first detour, and the one after its last
    budget: Budget,
    strongest: np.ndarray,  # [links]: the power of each link's strongest path so far
) -> Rays:
    edges, wavenumber = edges_of(world.geometry), 2 * np.pi / world.wavelength_m
    turns = Turns.empty(detours.before.planes.shape[1]), Turns.empty(detours.after.planes.shape[1])
    floors = budget.floor * strongest * (2 * wavenumber) ** 2
    ends = tuple(source_m), ends_m, ranges, floors
    courses = Courses.written_by(
        lambda room: _solve(world.surfaces, mirrors, edges, detours, *ends, budget, wavenumber, *turns, room),
        1 << 16,
    )
    # The kernel wrote each path as two halves, first the later one, which begins with the edge.
    halves = with_fields(world, mirrors, courses, detours.keys).take(np.arange(len(courses.link)) ^ 1)
    before, after = (Rays._make([*(part[half::2] for part in halves[:-3]), *halves[-3:]]) for half in (0, 1))
    edge = detours.edge[courses.candidate[::2]]
    bend = wedge_transfers(world, edges, edge, before.arrival, after.departure, before.length_m, after.length_m)
    rays = Rays(
        before.link,
        before.length_m + after.length_m,
        before.departure,
        after.arrival,
        _product(_product(after.transfer, bend), before.transfer),
        before.identity,
        before.depth + after.depth,
        halves.interactions,
        halves.points_m,
        halves.faces,
    )
    # Faces that lie on each other share their edges.
    return rays.take(first_of_each(rays.link, rays.identity))


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of 2 x 2 matrices, for which `@` is many times slower."""
    return left[:, :, :1] * right[:, :1] + left[:, :, 1:] * right[:, 1:]


@inlined
def _beside(edges: Edges, edge: int, point_m: Vector) -> tuple[float, float]:
    """How far along an edge a point is, and how far from its line."""
    offset_m = along(point_m, row(edges.start_m, edge), -1.0)
    place_m = dot(offset_m, row(edges.axis, edge))
    return place_m, math.sqrt(max(dot(offset_m, offset_m) - place_m * place_m, 0.0))


@kernel
def _solve(
    surfaces: Surfaces,
    mirrors: Mirrors,
    edges: Edges,
    detours: Detours,
    tx_m: Vector,
    rx_m: np.ndarray,
    ranges: np.ndarray,
    floors: np.ndarray,  # [links]: the least power of a deep path, times its length squared
    budget: Budget,
    wavenumber: float,
    early: Turns,
    late: Turns,
    courses: Courses,
) -> tuple[int, int]:
    path = vertex = 0
    for link in range(len(rx_m)):
        end_m = row(rx_m, link)
        for index in range(ranges[link, 0], ranges[link, 1]):
            edge, early_steps, late_steps = detours.edge[index], detours.before.steps[index], detours.after.steps[index]
            source_m, sink_m = row(detours.before.images_m, index), end_m
            for step in range(late_steps - 1, -1, -1):
                sink_m = image_m(mirrors, detours.after.planes[index, step], sink_m)
            # The shortest way over the edge's line, which leaves it on Keller's cone.
            (from_m, in_m), (to_m, out_m) = _beside(edges, edge, source_m), _beside(edges, edge, sink_m)
            place_m = (from_m * out_m + to_m * in_m) / (in_m + out_m)
            if not (0 <= place_m <= edges.length_m[edge] and min(in_m, out_m) > _MIN_RADIUS_M):
                continue
            point_m = again_m = along(row(edges.start_m, edge), row(edges.axis, edge), place_m)
            for step in range(late_steps):
                again_m = image_m(mirrors, detours.after.planes[index, step], again_m)
            if not unfold(mirrors, detours.before, index, source_m, point_m, early):
                continue
            if not unfold(mirrors, detours.after, index, again_m, end_m, late):
                continue
            (back, before_m), (onward, after_m) = towards(point_m, source_m), towards(point_m, sink_m)
            from_rad, to_rad = bearing_rad(edges, edge, back), bearing_rad(edges, edge, onward)
            if max(from_rad, to_rad) >= edges.open_rad[edge] or min(from_rad, to_rad) <= 0:
                continue
            reduced_rad = wavenumber * in_m * out_m / (before_m + after_m)
            weakest = floors[link] * (before_m + after_m) ** 2 / peak_share(edges, edge, from_rad, to_rad, reduced_rad)
            most_depth, sure_depth = budget.max_depth - 1, budget.sure_depth - 1
            if weakest > 1 and early_steps + late_steps > sure_depth:
                continue
            if not land(surfaces, mirrors, late_steps, late):
                continue
            off_m = along(point_m, row(edges.outward, edge), 2 * surfaces.offset_m)
            depths = most_depth - early_steps, sure_depth - early_steps
            first = write_vertex(courses, vertex, DIFFRACTION, edges.faces[edge, 0], point_m)
            later, _, share = follow(surfaces, mirrors, off_m, end_m, late_steps, late, depths, weakest, courses, first)
            if later < 0 or not land(surfaces, mirrors, early_steps, early):
                continue
            depths, weakest, first = (most_depth - later, sure_depth - later), weakest / share, first + later
            earlier, _, _ = follow(surfaces, mirrors, tx_m, off_m, early_steps, early, depths, weakest, courses, first)
            if earlier < 0:
                continue
            if path + 2 > len(courses.link) or first + earlier > len(courses.faces):
                return -1, -1
            write_course(courses, path, link, index, later + 1, point_m, end_m, late_steps, late)
            write_course(courses, path + 1, link, index, earlier, tx_m, point_m, early_steps, early)
            path, vertex = path + 2, first + earlier
    return path, vertex
