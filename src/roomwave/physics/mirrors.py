"""A scene's planes as the mirrors of the image method, and names for sequences of them."""

import threading
from collections.abc import Callable
from functools import wraps
from inspect import unwrap
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.vectors import Vector, along, dot, row
from roomwave.physics.world import Geometry
from roomwave.scene.planes import Planes, find_planes

_RIGHT_ANGLE_COS = 1e-5
_MAX_LISTED_FACES = 32
UNSURE = -2


class Mirrors(NamedTuple):
    """In the kernels' frame and order of faces."""

    of_face: np.ndarray  # [faces], int32
    equations: np.ndarray  # [planes, 4]
    slack_m: np.ndarray  # [planes]: its faces lie within this distance of it
    bounds_m: np.ndarray  # [planes, 6]: the lowest corner, then the highest
    # Searching a short list of an exact plane's faces is faster than casting a ray. Other planes have an empty list.
    list_starts: np.ndarray  # [planes + 1]
    listed_faces: np.ndarray  # [entries]
    listed_sides: np.ndarray  # [entries, 3, 4]: each side's inward normal, and its dot product with the side


def once_per_geometry[T](build: Callable[[Geometry], T]) -> Callable[[Geometry], T]:
    """Keep a result for all frequencies and Predictors, and free it with the scene."""
    built: WeakKeyDictionary[Geometry, T] = WeakKeyDictionary()
    building = threading.Lock()

    @wraps(build)
    def kept(geometry: Geometry) -> T:
        with building:
            if geometry not in built:
                built[geometry] = build(geometry)
            return built[geometry]

    return kept


@once_per_geometry
def planes_of(geometry: Geometry) -> Planes:
    return find_planes(geometry.triangles_m, geometry.normals)


@once_per_geometry
def mirrors_of(geometry: Geometry) -> Mirrors:
    planes = planes_of(geometry)
    slack_m = planes.stray_m + geometry.offset_m
    bounds_m = planes.bounds_m + slack_m[:, None, None] * np.array([[-1], [1]])
    counts = np.bincount(planes.of_face)
    listed = (counts <= _MAX_LISTED_FACES) & (planes.stray_m < geometry.offset_m / 2) & (not planes.scanned)
    faces = np.flatnonzero(listed[planes.of_face])
    faces = faces[np.argsort(planes.of_face[faces], kind="stable")]
    corners_m = geometry.triangles_m[faces]
    inward = np.cross(geometry.normals[faces, None], np.roll(corners_m, -1, axis=1) - corners_m)
    inward /= np.linalg.norm(inward, axis=2, keepdims=True)
    sides = np.concatenate([inward, (inward * corners_m).sum(axis=2, keepdims=True)], axis=2)
    lists = np.append(0, np.cumsum(counts * listed)), faces, sides
    return Mirrors(planes.of_face.astype(np.int32), planes.equations, slack_m, bounds_m.reshape(-1, 6), *lists)


@inlined
def listed_face_at(mirrors: Mirrors, plane: int, point_m: Vector) -> int:
    """The face of a listed plane that holds a point; -1 for none, and UNSURE for several or an unlisted plane."""
    face = UNSURE if mirrors.list_starts[plane] == mirrors.list_starts[plane + 1] else -1
    for entry in range(mirrors.list_starts[plane], mirrors.list_starts[plane + 1]):
        sides, inside = mirrors.listed_sides[entry], True
        for side in range(3):
            inside &= dot(row(sides, side), point_m) >= sides[side, 3] - 1e-9
        if inside:
            face = mirrors.listed_faces[entry] if face == -1 else UNSURE
    return face


@inlined
def height_m(mirrors: Mirrors, plane: int, point_m: Vector) -> float:
    return dot(row(mirrors.equations, plane), point_m) - mirrors.equations[plane, 3]


@inlined
def image_m(mirrors: Mirrors, plane: int, point_m: Vector) -> Vector:
    return along(point_m, row(mirrors.equations, plane), -2 * height_m(mirrors, plane, point_m))


@inlined
def commute(mirrors: Mirrors, one: int, other: int) -> bool:
    """Mirrors at right angles give one image in either order, and a receiver sees it in one order at most."""
    return abs(dot(row(mirrors.equations, one), row(mirrors.equations, other))) < _RIGHT_ANGLE_COS


@inlined
def scrambled(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def scrambled_each(values: np.ndarray) -> np.ndarray:
    return unwrap(scrambled)(values)


@inlined
def step_key(mirrors: Mirrors, planes: np.ndarray, keys: np.ndarray, step: int) -> np.uint64:
    """Names a reflection by its plane and those that must precede it. A sequence's key is the sum of its steps'.

    So orders that give the same image share a key, and a path keeps its key as it moves round a room's corner.
    """
    key = np.uint64(planes[step] + 1)
    for before in range(step):
        if not commute(mirrors, planes[before], planes[step]):
            key += keys[before] * np.uint64(3)
    return scrambled(key)


def sequence_keys(mirrors: Mirrors, sequences: np.ndarray) -> np.ndarray:  # [sequences, steps], -1 after the last
    keys = np.zeros(sequences.shape, np.uint64)
    _step_keys(mirrors, sequences, keys)
    return keys.sum(axis=1)


@kernel
def _step_keys(mirrors: Mirrors, sequences: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(sequences)):
        for step in range(sequences.shape[1]):
            if sequences[index, step] >= 0:
                keys[index, step] = step_key(mirrors, sequences[index], keys[index], step)
