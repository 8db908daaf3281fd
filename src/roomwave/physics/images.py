"""The image method: from a sequence of mirrors to the exact course of a path, with every wall that it crosses."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.embree import cast
from roomwave.physics.mirrors import UNSURE, Mirrors, commute, height_m, image_m, listed_face_at
from roomwave.physics.slab import power, tabulated
from roomwave.physics.vectors import Vector, along, dot, row, scaled, towards
from roomwave.physics.world import Surfaces
from roomwave.results.rays import Interaction

REFLECTION, TRANSMISSION = int(Interaction.REFLECTION), int(Interaction.TRANSMISSION)
DIFFRACTION = int(Interaction.DIFFRACTION)
NOTHING = 1e-60  # a share of power that counts as none; its root still fits a float32
_CORNER_M = 1e-3  # reflections this close together happen in a corner
_TABLE_MARGIN = 0.8  # covers the error of tabulated coefficients

# While a path is followed: its vertices so far, or -1 once it has failed, and the least and the most that is left
# of its power, whatever its polarisation.
type Progress = tuple[int, float, float]


class Budget(NamedTuple):
    """Which paths are worth following."""

    max_depth: int
    sure_depth: int  # a deeper path is dropped if it has under `floor` of the power of its link's strongest
    floor: float


class Candidates(NamedTuple):
    """Sequences of mirrors from one source."""

    planes: np.ndarray  # [candidates, steps], int32, -1 after the last
    steps: np.ndarray  # [candidates], int32
    later: np.ndarray  # [candidates, steps], int32: a bit for each step that must come after this one
    images_m: np.ndarray  # [candidates, 3]

    @classmethod
    def of(cls, mirrors: Mirrors, source_m: np.ndarray, planes: np.ndarray) -> Self:
        steps = (planes >= 0).sum(axis=1, dtype=np.int32)
        candidates = cls(planes, steps, np.zeros_like(planes), np.tile(source_m, (len(planes), 1)))
        _mirror_sources(mirrors, candidates)
        return candidates


class Courses(NamedTuple):
    """Paths without their fields, as kernels write them. Their vertices lie end to end."""

    link: np.ndarray  # [paths]
    candidate: np.ndarray  # [paths]
    length_m: np.ndarray  # [paths]
    departure: np.ndarray  # [paths, 3]
    depth: np.ndarray  # [paths]
    interactions: np.ndarray  # [vertices]
    points_m: np.ndarray  # [vertices, 3]
    faces: np.ndarray  # [vertices]

    @classmethod
    def written_by(cls, write: Callable[[Self], tuple[int, int]], room: int) -> Self:
        """Call a kernel that returns how many paths and vertices it has, again with more room if it ran out."""
        while True:
            link, candidate, depth = np.empty((3, room), np.int64)
            vertices = np.empty(8 * room, np.int8), np.empty((8 * room, 3)), np.empty(8 * room, np.int64)
            courses = cls(link, candidate, np.empty(room), np.empty((room, 3)), depth, *vertices)
            path_count, vertex_count = write(courses)
            if path_count >= 0:
                return cls(*(part[:path_count] for part in courses[:-3]), *(part[:vertex_count] for part in vertices))
            room *= 4


class Turns(NamedTuple):
    """A kernel's notes on the reflections of the path in hand, from the source on."""

    planes: np.ndarray  # [steps]
    faces: np.ndarray  # [steps]
    points_m: np.ndarray  # [steps, 3]
    sides: np.ndarray  # [steps, 3]: the normal on the side where the path is
    lifted_m: np.ndarray  # [steps, 3]: just off the face, where rays start and end

    @classmethod
    def empty(cls, steps: int) -> Self:
        return cls(*np.empty((2, steps), np.int64), *np.empty((3, steps, 3)))


@inlined
def put(array: np.ndarray, index: int, vector: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = vector


@kernel
def _mirror_sources(mirrors: Mirrors, candidates: Candidates) -> None:
    for index in range(len(candidates.steps)):
        for step in range(candidates.steps[index]):
            plane = candidates.planes[index, step]
            put(candidates.images_m, index, image_m(mirrors, plane, row(candidates.images_m, index)))
            for before in range(step):
                if not commute(mirrors, candidates.planes[index, before], plane):
                    candidates.later[index, before] |= 1 << step


@inlined
def unfold(mirrors: Mirrors, candidates: Candidates, index: int, source_m: Vector, end_m: Vector, turns: Turns) -> bool:
    """Aim from the end at the source's image, and turn at the nearest mirror that may come last, until none is left."""
    steps = candidates.steps[index]
    left, point_m = (1 << steps) - 1, end_m
    for turn in range(steps - 1, -1, -1):
        nearest, share, behind_m = 0, 2.0, 0.0
        for step in range(steps):
            if left >> step & 1 and not candidates.later[index, step] & left:
                plane = candidates.planes[index, step]
                here_m, there_m = height_m(mirrors, plane, point_m), height_m(mirrors, plane, source_m)
                if here_m * there_m > 1e-12 or abs(there_m) < 1e-9:
                    return False
                reach = here_m / (here_m - there_m)
                if reach < share:
                    nearest, share, behind_m = step, reach, there_m
        plane = candidates.planes[index, nearest]
        point_m = along(point_m, along(source_m, point_m, -1.0), share)
        outside = False
        for axis in range(3):
            outside |= (point_m[axis] < mirrors.bounds_m[plane, axis]) | (
                point_m[axis] > mirrors.bounds_m[plane, 3 + axis]
            )
        if outside:
            return False
        normal = row(mirrors.equations, plane)
        left, source_m = left ^ 1 << nearest, along(source_m, normal, -2 * behind_m)
        turns.planes[turn] = plane
        put(turns.points_m, turn, point_m)
        put(turns.sides, turn, scaled(normal, 1.0 if behind_m < 0 else -1.0))
    return True


@inlined
def land(surfaces: Surfaces, mirrors: Mirrors, steps: int, turns: Turns) -> bool:
    """Find the face under each reflection. It looks along the normal, so that both directions of a link agree."""
    for turn in range(steps):
        plane, point_m, side = turns.planes[turn], row(turns.points_m, turn), row(turns.sides, turn)
        start_m = along(point_m, side, mirrors.slack_m[plane])
        for other in range(steps):
            apart_m = along(point_m, row(turns.points_m, other), -1.0)
            if other != turn and dot(apart_m, apart_m) < _CORNER_M**2:
                if not commute(mirrors, plane, turns.planes[other]):
                    return False
                start_m = along(start_m, row(turns.sides, other), surfaces.offset_m)
        distance_m, face = mirrors.slack_m[plane], listed_face_at(mirrors, plane, start_m)
        if face == UNSURE:
            distance_m, face = cast(surfaces.handle, start_m, scaled(side, -1.0), 2 * mirrors.slack_m[plane])
        if face < 0 or mirrors.of_face[face] != plane:
            return False
        turns.faces[turn] = face
        put(turns.lifted_m, turn, along(start_m, side, surfaces.offset_m - distance_m))
    return True


@inlined
def kept_power(surfaces: Surfaces, face: int, cos: float, interaction: int) -> tuple[float, float]:
    """The least and the most power that a face passes on, over both polarisations."""
    slab = surfaces.slabs[face]
    values = tabulated(surfaces.table, slab, min(abs(cos), 1.0))
    if interaction == REFLECTION:
        specular = 1 - surfaces.scattering[slab] ** 2
        te, tm = power(values[0]) * specular, power(values[1]) * specular
    else:
        te, tm = power(values[2]), power(values[3])
    return min(te, tm), max(te, tm)


@inlined
def follow(
    surfaces: Surfaces,
    mirrors: Mirrors,
    start_m: Vector,
    end_m: Vector,
    steps: int,
    turns: Turns,
    depths: tuple[int, int],  # the most vertices, and the most for a path with less power left than `weakest`
    weakest: float,
    courses: Courses,
    first: int,  # where its vertices go; they are counted even if there is no room for them
) -> Progress:
    """Follow a landed path leg by leg, and write down its reflections and the walls that it crosses."""
    least = most = 1.0
    for turn in range(steps):
        before_m = row(turns.points_m, turn - 1) if turn else start_m
        direction, distance_m = towards(before_m, row(turns.points_m, turn))
        low, high = kept_power(surfaces, turns.faces[turn], dot(direction, row(turns.sides, turn)), REFLECTION)
        least, most = (least * low, most * high) if distance_m > _CORNER_M else (0.0, most)
    depth, vertex = steps, first
    # Rays from the start proposed this path, so it most likely fails near its end.
    for leg in range(steps, -1, -1):
        source = passed = turns.planes[leg] if leg < steps else -1
        target = turns.planes[leg - 1] if leg else -1
        goal_m = row(turns.lifted_m, leg - 1) if leg else start_m
        direction, reach_m = towards(end_m, goal_m)
        gone_m = 0.0
        while gone_m < reach_m:
            distance_m, face = cast(surfaces.handle, along(end_m, direction, gone_m), direction, reach_m - gone_m)
            if face < 0:
                break
            hit_m = along(end_m, direction, gone_m + distance_m)
            gone_m += distance_m + surfaces.offset_m
            plane = mirrors.of_face[face]
            # A straight line meets a plane once: further hits are a scan's bumps, or faces that lie on each other.
            if (plane == passed) | (plane == source) | (plane == target):
                continue
            low, high = kept_power(surfaces, face, dot(direction, row(mirrors.equations, plane)), TRANSMISSION)
            least, most, passed, depth = least * low, most * high, plane, depth + 1
            if depth > depths[0] or most < NOTHING or (depth > depths[1] and most < _TABLE_MARGIN * weakest):
                return -1, 0.0, 0.0
            vertex = write_vertex(courses, vertex, TRANSMISSION, face, hit_m)
        if leg:
            vertex = write_vertex(courses, vertex, REFLECTION, turns.faces[leg - 1], row(turns.points_m, leg - 1))
        end_m = goal_m
    if vertex <= len(courses.faces):
        for one in range(first, first + depth // 2):
            other = first + vertex - 1 - one
            interaction, face, point_m = courses.interactions[one], courses.faces[one], row(courses.points_m, one)
            write_vertex(courses, one, courses.interactions[other], courses.faces[other], row(courses.points_m, other))
            write_vertex(courses, other, interaction, face, point_m)
    return depth, least, most


@inlined
def write_vertex(courses: Courses, vertex: int, interaction: int, face: int, point_m: Vector) -> int:
    if vertex < len(courses.faces):
        courses.interactions[vertex], courses.faces[vertex] = interaction, face
        put(courses.points_m, vertex, point_m)
    return vertex + 1


@inlined
def write_course(
    courses: Courses,
    path: int,
    link: int,
    index: int,
    depth: int,
    start_m: Vector,
    end_m: Vector,
    steps: int,
    turns: Turns,
) -> None:
    courses.link[path], courses.candidate[path], courses.depth[path] = link, index, depth
    put(courses.departure, path, towards(start_m, row(turns.points_m, 0) if steps else end_m)[0])
    length_m = 0.0
    for turn in range(steps):
        length_m += towards(start_m, row(turns.points_m, turn))[1]
        start_m = row(turns.points_m, turn)
    courses.length_m[path] = length_m + towards(start_m, end_m)[1]


@kernel
def solve(
    surfaces: Surfaces,
    mirrors: Mirrors,
    candidates: Candidates,
    tx_m: Vector,
    rx_m: np.ndarray,  # [links, 3]
    ranges: np.ndarray,  # [links, 2]: each link's first candidate, and the one after its last
    budget: Budget,
    turns: Turns,
    courses: Courses,
) -> tuple[int, int]:
    path = vertex = 0
    for link in range(len(rx_m)):
        end_m, strongest = row(rx_m, link), 0.0
        for index in range(ranges[link, 0], ranges[link, 1]):
            source_m, steps = row(candidates.images_m, index), candidates.steps[index]
            if not unfold(mirrors, candidates, index, source_m, end_m, turns):
                continue
            if not land(surfaces, mirrors, steps, turns):
                continue
            spread_m2 = towards(source_m, end_m)[1] ** 2
            weakest = budget.floor * strongest * spread_m2 if steps else 0.0
            depths = budget.max_depth, budget.sure_depth
            depth, least, _ = follow(surfaces, mirrors, tx_m, end_m, steps, turns, depths, weakest, courses, vertex)
            if depth < 0:
                continue
            if path == len(courses.link) or vertex + depth > len(courses.faces):
                return -1, -1
            write_course(courses, path, link, index, depth, tx_m, end_m, steps, turns)
            path, vertex, strongest = path + 1, vertex + depth, max(strongest, least / spread_m2)
    return path, vertex
