"""Which sequences of mirrors are worth solving for a transmitter. It never looks at the receivers."""

import math
from typing import NamedTuple

import numpy as np

from roomwave.kernel import inlined, kernel, run_chunks
from roomwave.physics.embree import cast
from roomwave.physics.images import NOTHING, REFLECTION, TRANSMISSION, Budget, kept_power
from roomwave.physics.mirrors import Mirrors, scrambled, sequence_keys, step_key
from roomwave.physics.vectors import Vector, along, dot, mirrored, row, towards
from roomwave.physics.world import Surfaces, World

_CHUNKS = 8
_GOLDEN_RAD = math.pi * (3 - math.sqrt(5))
_SEEN_BITS = 15
_UNTHINNED_DEPTH = 5
_THINNED_UNDER = 1e-2
_PILOT_CELL_M, _PILOT_CELLS = 1.5, 64


class Fan(NamedTuple):
    """The rays that a source sends."""

    source_m: Vector
    rays: int
    flatness: float  # from 0 to 1: how much they crowd towards the horizon, where paths are long
    max_reflections: int
    budget: Budget


class Pilot(NamedTuple):
    """The share of power that the straight line from the source brings to each cell of a coarse grid."""

    low_m: Vector
    cell_m: float
    shares: np.ndarray  # [x, y, z], negative until it is needed


class Notes(NamedTuple):
    """A kernel's room to work in."""

    planes: np.ndarray  # [reflections]: the sequence in hand
    keys: np.ndarray  # [reflections]
    forks: np.ndarray  # [reflections, 10]: rays that crossed a wall, and wait while its reflection is followed
    seen: np.ndarray  # recent keys, which spare writing most sequences again
    found: np.ndarray  # [room, reflections]


def distinct(mirrors: Mirrors, sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each sequence, the shortest first, and their keys."""
    keys, first = np.unique(sequence_keys(mirrors, sequences), return_index=True)
    sequences = sequences[first]
    # Sequences that end alike fail alike, which the processor learns to predict.
    steps = (sequences >= 0).sum(axis=1)
    order = np.argsort(steps * len(mirrors.equations) + sequences[np.arange(len(steps)), steps - 1], kind="stable")
    return sequences[order], keys[order]


def every_sequence(planes: int, max_reflections: int) -> np.ndarray:  # [sequences, steps], -1 after the last
    levels = [np.full((1, max(max_reflections, 1)), -1, np.int32)]
    for step in range(max_reflections):
        longer = np.repeat(levels[-1], planes, axis=0)
        longer[:, step] = np.tile(np.arange(planes), len(levels[-1]))
        levels.append(longer[longer[:, step] != longer[:, step - 1]] if step else longer)
    return np.concatenate(levels)


def proposed(world: World, mirrors: Mirrors, fan: Fan, threads: int) -> np.ndarray:  # as every_sequence, with repeats
    """The sequences that a fan of rays meets, as each ray both reflects off and crosses each wall."""
    low_m, high_m = world.geometry.bounds_m
    cell_m = max(_PILOT_CELL_M, float((high_m - low_m).max()) / _PILOT_CELLS)
    pilot = Pilot(tuple(low_m), cell_m, np.full(((high_m - low_m) / cell_m).astype(int) + 1, -1.0))
    steps = fan.max_reflections
    parts = [np.full((1, steps), -1, np.int32)] * (_CHUNKS + 1)

    def work(chunk: int, worker: int) -> None:
        rays, room, count = (fan.rays * chunk // _CHUNKS, fan.rays * (chunk + 1) // _CHUNKS), 1 << 15, -1
        while count < 0:
            room *= 4
            notes = Notes(
                np.empty(steps, np.int32),
                np.empty(steps, np.uint64),
                np.empty((steps, 10)),
                np.zeros(1 << _SEEN_BITS, np.uint64),
                np.empty((room, steps), np.int32),
            )
            count = _send(world.surfaces, mirrors, fan, rays, pilot, notes)
        parts[chunk + 1] = notes.found[:count].copy()

    run_chunks(work, _CHUNKS, threads)
    return np.concatenate(parts)


@inlined
def _direct_share(surfaces: Surfaces, source_m: Vector, pilot: Pilot, point_m: Vector) -> float:
    inside = along(point_m, pilot.low_m, -1.0)
    x = min(max(int(inside[0] / pilot.cell_m), 0), pilot.shares.shape[0] - 1)
    y = min(max(int(inside[1] / pilot.cell_m), 0), pilot.shares.shape[1] - 1)
    z = min(max(int(inside[2] / pilot.cell_m), 0), pilot.shares.shape[2] - 1)
    if pilot.shares[x, y, z] < 0:  # Threads that race here write the same value.
        direction, reach_m = towards(source_m, along(pilot.low_m, (x + 0.5, y + 0.5, z + 0.5), pilot.cell_m))
        share, gone_m = 1.0, 0.0
        while gone_m < reach_m:
            distance_m, face = cast(surfaces.handle, along(source_m, direction, gone_m), direction, reach_m - gone_m)
            if face >= 0:
                share *= kept_power(surfaces, face, dot(direction, row(surfaces.normals, face)), TRANSMISSION)[1]
            gone_m += distance_m + 10 * surfaces.offset_m
        pilot.shares[x, y, z] = share
    return pilot.shares[x, y, z]


@kernel
def _send(surfaces: Surfaces, mirrors: Mirrors, fan: Fan, rays: tuple[int, int], pilot: Pilot, notes: Notes) -> int:
    """Returns how many sequences it wrote, or -1 if it ran out of room."""
    count = 0
    unthinned_depth = min(fan.budget.sure_depth, _UNTHINNED_DEPTH)
    for ray in range(rays[0], rays[1]):
        even = 1 - (2 * ray + 1) / fan.rays
        z = even * (1 - fan.flatness + fan.flatness * even * even)
        level = math.sqrt(1 - z * z)
        direction = (level * math.cos(ray * _GOLDEN_RAD), level * math.sin(ray * _GOLDEN_RAD), z)
        luck = (scrambled(np.uint64(ray + 1)) >> np.uint64(11)) * 2.0**-53
        point_m, share, length_m = fan.source_m, 1.0, 0.0
        steps, depth, last = 0, 0, -1
        while steps >= 0:
            goes_on = depth < fan.budget.max_depth and share > NOTHING
            if goes_on:
                distance_m, face = cast(surfaces.handle, point_m, direction, math.inf)
                goes_on = face >= 0
            if goes_on:
                point_m, length_m = along(point_m, direction, distance_m), length_m + distance_m
                plane = mirrors.of_face[face]
                if plane == last:
                    point_m = along(point_m, direction, surfaces.offset_m)
                    continue
                if depth >= unthinned_depth and depth > steps > 0:
                    # A ray far weaker than the straight line to the same place seldom leads to a path that is kept.
                    straight = _direct_share(surfaces, fan.source_m, pilot, along(point_m, direction, -distance_m / 2))
                    detour = (towards(fan.source_m, point_m)[1] + 3) / (length_m + 3)
                    goes_on = share * detour * detour > straight * _THINNED_UNDER * luck * luck
            if goes_on:
                notes.planes[steps] = plane
                notes.keys[steps] = step_key(mirrors, notes.planes, notes.keys, steps)
                key = np.uint64(0)
                for step in range(steps + 1):
                    key += notes.keys[step]
                if notes.seen[key >> np.uint64(64 - _SEEN_BITS)] != key:
                    if count == len(notes.found):
                        return -1
                    notes.seen[key >> np.uint64(64 - _SEEN_BITS)] = key
                    for step in range(fan.max_reflections):
                        notes.found[count, step] = notes.planes[step] if step <= steps else -1
                    count += 1
                depth, last = depth + 1, plane
                if depth < fan.budget.max_depth:
                    normal = row(mirrors.equations, plane)
                    cos = dot(direction, normal)
                    lift_m = math.copysign(surfaces.offset_m, cos)
                    beyond_m, crossed = along(point_m, normal, lift_m), kept_power(surfaces, face, cos, TRANSMISSION)[1]
                    if steps + 1 == fan.max_reflections:
                        point_m, share = beyond_m, share * crossed
                        continue
                    fork = (*beyond_m, *direction, share * crossed, length_m, float(depth), float(plane))
                    for index in range(10):
                        notes.forks[steps, index] = fork[index]
                    point_m, direction = along(point_m, normal, -lift_m), mirrored(direction, normal)
                    share, steps = share * kept_power(surfaces, face, cos, REFLECTION)[1], steps + 1
                    continue
            steps -= 1
            if steps >= 0:
                waiting = notes.forks[steps]
                point_m, direction = (waiting[0], waiting[1], waiting[2]), (waiting[3], waiting[4], waiting[5])
                share, length_m, depth, last = waiting[6], waiting[7], int(waiting[8]), int(waiting[9])
    return count
