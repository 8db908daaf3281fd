"""A scene made ready for kernels: a search tree, and each face's slab at one frequency."""

import math
import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from roomwave.kernel import kernel, run_chunks
from roomwave.physics.embree import Tree, cast
from roomwave.physics.slab import TABLE_STEPS, fill_table
from roomwave.physics.vectors import row
from roomwave.scene.scene import Scene
from roomwave.scene.shapes import unit_normals, whole_micrometres
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

_RAYS_PER_CHUNK = 1 << 14


class Geometry:
    """A scene's triangles in the kernels' frame, whose origin is `origin_m`, and in the kernels' order.

    The order depends on the triangles alone, so that shuffling a file's faces changes no result.
    """

    def __init__(self, scene: Scene) -> None:
        corners_m = scene.triangles_m.reshape(-1, 3) if len(scene) else np.zeros((1, 3))
        # Embree works in float32, and building models often sit kilometres from their origin.
        self.origin_m = np.quantile(corners_m, 0.5, axis=0, method="lower")
        triangles_m = whole_micrometres(scene.triangles_m - self.origin_m)
        normals = unit_normals(triangles_m)
        faces = np.flatnonzero(normals.any(axis=1))
        keys = (triangles_m.sum(axis=1).round(6) @ (1.0, math.pi, math.e**3))[faces]
        name_ranks = np.argsort(np.argsort([material.name for material in scene.materials]))
        order = np.lexsort((scene.thickness_m[faces], name_ranks[scene.material_ids[faces]], keys))
        self.faces = faces[order]  # the scene's index of each face
        self.triangles_m, self.normals = triangles_m[self.faces], normals[self.faces]
        self.bounds_m = whole_micrometres(scene.bounds_m - self.origin_m)
        # Rounding can leave a hit just behind its face, so a ray that leaves a face starts this far off it.
        self.offset_m = max(1e-4, 1e-6 * float(np.abs(self.bounds_m).max()))
        self.tree = Tree(self.triangles_m)

    def first_hits(
        self,
        origins_m: np.ndarray,  # [rays, 3] or [3], in the scene's frame
        directions: np.ndarray,  # [rays, 3], unit length
        threads: int = 1,
    ) -> tuple[np.ndarray, np.ndarray]:  # [rays] metres, inf for a miss; [rays] faces in our order, -1 for a miss
        directions = np.array(directions, dtype=float, order="C")
        local_m = np.ascontiguousarray(np.broadcast_to(origins_m, directions.shape) - self.origin_m)
        distances_m, faces = np.empty(len(directions)), np.empty(len(directions), np.int64)

        def work(chunk: int, worker: int) -> None:
            rays = slice(chunk * _RAYS_PER_CHUNK, (chunk + 1) * _RAYS_PER_CHUNK)
            _first_hits(self.tree.handle, local_m[rays], directions[rays], distances_m[rays], faces[rays])

        run_chunks(work, math.ceil(len(directions) / _RAYS_PER_CHUNK), threads)
        return distances_m, faces


@kernel
def _first_hits(
    handle: tuple[int, int], origins_m: np.ndarray, directions: np.ndarray, distances_m: np.ndarray, faces: np.ndarray
) -> None:
    for ray in range(len(faces)):
        distances_m[ray], faces[ray] = cast(handle, row(origins_m, ray), row(directions, ray), math.inf)


_geometries: WeakKeyDictionary[Scene, Geometry] = WeakKeyDictionary()
_building = threading.Lock()


def geometry_of(scene: Scene) -> Geometry:
    """The scene's geometry, built once for all frequencies and freed with the scene."""
    with _building:
        if scene not in _geometries:
            _geometries[scene] = Geometry(scene)
        return _geometries[scene]


class Surfaces(NamedTuple):
    """What a kernel needs to follow a ray. A slab is a pair of material and thickness."""

    handle: tuple[int, int]
    offset_m: float
    normals: np.ndarray  # [faces, 3]
    slabs: np.ndarray  # [faces]
    permittivity: np.ndarray  # [slabs], complex
    thickness_rad: np.ndarray  # [slabs], as slab.coefficients takes it
    table: np.ndarray  # [slabs, cos, 4], as slab.tabulated takes it
    scattering: np.ndarray  # [slabs]: a reflection keeps sqrt(1 - scattering^2) of its field
    xpd: np.ndarray  # [slabs]


class World:
    """One scene at one frequency."""

    def __init__(self, scene: Scene, frequency_hz: float) -> None:
        self.scene, self.frequency_hz = scene, frequency_hz
        self.wavelength_m = SPEED_OF_LIGHT_M_PER_S / frequency_hz
        self.geometry = geometry = geometry_of(scene)
        # A complex number sorts as a pair, and far faster than rows do.
        pairs = scene.material_ids[geometry.faces] + 1j * scene.thickness_m[geometry.faces]
        pairs, slabs = np.unique(pairs, return_inverse=True)
        materials = [scene.materials[int(index)] for index in pairs.real]
        permittivity = np.array([material.complex_permittivity(frequency_hz) for material in materials], complex)
        absorbs = np.array([material.absorbs for material in materials], bool)
        thickness_rad = np.where(absorbs, -1.0, 2 * np.pi * pairs.imag / self.wavelength_m)
        table = np.empty((len(pairs), TABLE_STEPS + 2, 4), np.complex64)
        fill_table(permittivity, thickness_rad, table)
        self.surfaces = Surfaces(
            geometry.tree.handle,
            geometry.offset_m,
            geometry.normals,
            slabs.astype(np.uint32),
            permittivity,
            thickness_rad,
            table,
            np.array([material.scattering for material in materials], float),
            np.array([material.xpd for material in materials], float),
        )
