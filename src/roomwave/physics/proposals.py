"""Which sequences of mirrors are worth solving for a transmitter. It never looks at the receivers."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from roomwave.kernel import inlined, kernel, run_chunks
from roomwave.physics.embree import cast
from roomwave.physics.images import NOTHING, REFLECTION, TRANSMISSION, Budget, kept_power
from roomwave.physics.mirrors import Mirrors, scrambled, sequence_keys, step_key
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.physics.vectors import Vector, along, dot, mirrored, row
from roomwave.physics.world import Surfaces, World

_RAYS = 4000
# Up to this many sequences are all tried, which misses none. Where walls stop no path, fewer of them are wasted.
_MAX_LISTED, _MAX_LISTED_DEEP = 3000, 12_000
_SEEN_BITS = 14
_UNTHINNED_DEPTH = 5  # past this depth, the tree of rays that cross walls would grow too fast
_PILOT_RAYS, _PILOT_CELL_M, _PILOT_CELLS = 500, 1.5, 64
_BUSY_PILOT = 2500  # the sequences that the pilot finds on a floor of about 1500 square metres
_FLATNESS = 0.8  # from 0 to 1: how much rays crowd towards the horizon
_ROUNDS, _CHILDREN, _SHRINK = 4, 6, 0.8  # later rounds send this many rays beside each that found something


class Fan(NamedTuple):
    """Where rays start, and how far they go."""

    source_m: Vector
    max_reflections: int
    budget: Budget


class Pilot(NamedTuple):
    """The strongest ray that has been seen in each cell of a coarse grid."""

    low_m: Vector
    cell_m: float
    gains: np.ndarray  # [x, y, z]
    learning: bool
    window: float  # rays with under this share of that gain are thinned out


class Notes(NamedTuple):
    """A kernel's room to work in."""

    planes: np.ndarray  # [reflections]: the sequence in hand
    keys: np.ndarray  # [reflections]
    forks: np.ndarray  # [reflections, 10]: rays that crossed a wall, and wait while its reflection is followed
    seen: np.ndarray  # recent keys, which spare writing most sequences again


class Finds(NamedTuple):
    keys: np.ndarray  # [room]
    rays: np.ndarray  # [room]
    sequences: np.ndarray  # [room, reflections]


def sequences_from(
    world: World, mirrors: Mirrors, source_m: np.ndarray, max_reflections: int, budget: Budget, threads: int
) -> tuple[np.ndarray, np.ndarray]:  # [sequences, steps], -1 after the last; [sequences] keys
    """One sequence for each image of the source, the shortest first."""
    planes = len(mirrors.equations)
    if planes**max_reflections <= (_MAX_LISTED_DEEP if budget.floor else _MAX_LISTED):
        sequences = every_sequence(planes, max_reflections)
    else:
        sequences = _proposed(world, mirrors, Fan(tuple(source_m), max_reflections, budget), threads)
    keys, first = np.unique(sequence_keys(mirrors, sequences), return_index=True)
    sequences = sequences[first]
    # Sequences that end alike fail alike, which the processor learns to predict.
    steps = (sequences >= 0).sum(axis=1)
    order = np.argsort(steps * planes + sequences[np.arange(len(steps)), steps - 1], kind="stable")
    return sequences[order], keys[order]


def every_sequence(planes: int, max_reflections: int) -> np.ndarray:  # [sequences, steps], -1 after the last
    levels = [np.full((1, max(max_reflections, 1)), -1, np.int32)]
    for step in range(max_reflections):
        longer = np.repeat(levels[-1], planes, axis=0)
        longer[:, step] = np.tile(np.arange(planes), len(levels[-1]))
        levels.append(longer[longer[:, step] != longer[:, step - 1]] if step else longer)
    return np.concatenate(levels)


def _proposed(world: World, mirrors: Mirrors, fan: Fan, threads: int) -> np.ndarray:  # as every_sequence
    """The sequences that rays meet, as each ray both reflects off and crosses each wall.

    An even fan comes first. Narrow beams lie beside other beams, so each later round aims close to the rays that
    found something new.
    """
    low_m, high_m = world.geometry.bounds_m
    cell_m = max(_PILOT_CELL_M, float((high_m - low_m).max()) / _PILOT_CELLS)
    pilot = Pilot(tuple(low_m), cell_m, np.zeros(((high_m - low_m) / cell_m).astype(int) + 1), True, 1.0)
    if fan.budget.max_depth > min(fan.budget.sure_depth, _UNTHINNED_DEPTH):
        # One thread learns the same every time. The more it finds, the larger the building and the harder we thin.
        keys = _round(world, mirrors, fan, _even_directions(_PILOT_RAYS), pilot, 1)[0]
        pilot = pilot._replace(window=min((len(keys) / _BUSY_PILOT) ** 5, 2.0))
    pilot = pilot._replace(learning=False)
    known, sequences = np.zeros(1, np.uint64), [np.full((1, fan.max_reflections), -1, np.int32)]
    directions, spread_rad = _even_directions(_RAYS), math.sqrt(math.pi / _RAYS)
    for _ in range(_ROUNDS):
        keys, rays, found = _round(world, mirrors, fan, directions, pilot, threads)
        known, first = np.unique(np.concatenate([known, keys]), return_index=True)
        new = first[first >= (before := sum(map(len, sequences)))] - before
        sequences.append(found[new])
        parents = np.unique(rays[new])
        if not len(parents):
            break
        count = min(_CHILDREN * len(parents), _RAYS)
        directions = directions[parents[np.arange(count) * len(parents) // count]] + spread_rad * _jitter()[:count]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        spread_rad *= _SHRINK
    return np.concatenate(sequences)


@cache
def _even_directions(count: int) -> np.ndarray:
    """Denser near the horizon, where paths are long. Neighbours follow each other, which speeds up casting."""
    x, y, z = fibonacci_sphere(count).T
    order = np.lexsort((np.arctan2(y, x), np.arange(count) // math.isqrt(4 * count)))
    lower = z * (1 - _FLATNESS + _FLATNESS * z * z)
    wider = np.sqrt((1 - lower * lower) / (1 - z * z))
    return np.column_stack([x * wider, y * wider, lower])[order]


@cache
def _jitter() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_RAYS, 3))


def _round(
    world: World, mirrors: Mirrors, fan: Fan, directions: np.ndarray, pilot: Pilot, threads: int
) -> tuple[np.ndarray, ...]:
    """The key, ray and sequence of each find, in the order of the rays. Later copies of a key may be left out."""
    chunks, steps = 1 if threads == 1 else 2 * threads, fan.max_reflections
    parts: list[tuple[np.ndarray, ...]] = [()] * chunks

    def work(chunk: int, worker: int) -> None:
        rays, room, count = (len(directions) * chunk // chunks, len(directions) * (chunk + 1) // chunks), 1 << 13, -1
        while count < 0:
            room *= 8
            finds = Finds(np.empty(room, np.uint64), np.empty(room, np.int64), np.empty((room, steps), np.int32))
            seen = np.zeros(1 << _SEEN_BITS, np.uint64)
            notes = Notes(np.empty(steps, np.int32), np.empty(steps, np.uint64), np.empty((steps, 10)), seen)
            count = _send(world.surfaces, mirrors, fan, directions, rays, pilot, notes, finds)
        parts[chunk] = tuple(part[:count] for part in finds)

    run_chunks(work, chunks, threads)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


@inlined
def _worth_following(pilot: Pilot, point_m: Vector, gain: float, luck: float) -> bool:
    """A ray far weaker than another at the same place seldom leads to a path that is kept, so few of them go on."""
    inside = along(point_m, pilot.low_m, -1.0)
    x = min(max(int(inside[0] / pilot.cell_m), 0), pilot.gains.shape[0] - 1)
    y = min(max(int(inside[1] / pilot.cell_m), 0), pilot.gains.shape[1] - 1)
    z = min(max(int(inside[2] / pilot.cell_m), 0), pilot.gains.shape[2] - 1)
    if pilot.learning:
        pilot.gains[x, y, z] = max(pilot.gains[x, y, z], gain)
    return gain > pilot.gains[x, y, z] * pilot.window * luck * math.sqrt(luck)


@kernel
def _send(
    surfaces: Surfaces,
    mirrors: Mirrors,
    fan: Fan,
    directions: np.ndarray,
    rays: tuple[int, int],
    pilot: Pilot,
    notes: Notes,
    finds: Finds,
) -> int:
    """Returns how many sequences it wrote, or -1 if it ran out of room."""
    count = 0
    unthinned_depth = min(fan.budget.sure_depth, _UNTHINNED_DEPTH)
    for ray in range(rays[0], rays[1]):
        direction = row(directions, ray)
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
                thins = depth >= unthinned_depth and 0 < steps < depth
                if thins or pilot.learning:
                    before_m, gain = along(point_m, direction, -0.1), share / (length_m + 1) ** 2
                    goes_on = _worth_following(pilot, before_m, gain, luck) or not thins
            if goes_on:
                notes.planes[steps] = plane
                notes.keys[steps] = step_key(mirrors, notes.planes, notes.keys, steps)
                key = np.uint64(0)
                for step in range(steps + 1):
                    key += notes.keys[step]
                if notes.seen[key >> np.uint64(64 - _SEEN_BITS)] != key:
                    if count == len(finds.keys):
                        return -1
                    notes.seen[key >> np.uint64(64 - _SEEN_BITS)] = key
                    for step in range(fan.max_reflections):
                        finds.sequences[count, step] = notes.planes[step] if step <= steps else -1
                    finds.keys[count], finds.rays[count], count = key, ray, count + 1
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
