"""A scene as the network gets it: voxels with what their surfaces are like, in a frame of the room's own."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from roomwave.errors import InputError
from roomwave.physics.slab import TABLE_STEPS
from roomwave.physics.world import World
from roomwave.scene.scene import Scene
from roomwave.scene.voxels import Voxels, voxelise

# The channels of a voxel's values. Normals have no sign, so they are kept as the products xx, yy, zz, xy, xz, yz.
COLOUR, NORMALS, MATERIAL = slice(0, 3), slice(3, 9), slice(9, 16)
MAX_LOSS_DB = 30.0
_PAIRS = np.array([0, 1, 2, 0, 0, 1]), np.array([0, 1, 2, 1, 2, 2])
SQUARE = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])
_HEADINGS = 45
_WALL_SHARE = 0.03  # of the area that faces along an axis, this much may lie beyond the room's wall


def scene_voxels(scene: Scene, frequency_hz: float, voxel_m: float) -> Voxels:
    """Voxels that hold their surfaces' colour, orientation and material."""
    if not scene.areas_m2.any():
        raise InputError("The scene has no surfaces for the wiser network to read. Use engine='hybrid'.")
    normals = scene.normals[:, _PAIRS[0]] * scene.normals[:, _PAIRS[1]]
    values = np.hstack([scene.colours / 255, normals, _materials(scene, frequency_hz)], dtype=np.float32)
    return voxelise(scene, voxel_m, values)


def _materials(scene: Scene, frequency_hz: float) -> np.ndarray:  # [faces, 7]
    """What a data sheet would say of each slab: its loss head-on and at 60 degrees, and five reflectances."""
    world = World(scene, frequency_hz)
    # Each is [slabs, 4]: reflected TE and TM, transmitted TE and TM.
    head_on, oblique, grazing = (np.abs(world.surfaces.table[:, round(cos * TABLE_STEPS)]) for cos in (1, 0.5, 0.25))
    passed = np.column_stack([head_on[:, 2] ** 2, (oblique[:, 2:] ** 2).mean(axis=1)])
    loss = -10 * np.log10(np.maximum(passed, 10 ** (-MAX_LOSS_DB / 10))) / MAX_LOSS_DB
    slabs = np.column_stack([loss, head_on[:, 0], oblique[:, :2], grazing[:, :2]])
    faces = np.zeros((len(scene), slabs.shape[1]))
    faces[world.geometry.faces] = slabs[world.surfaces.slabs]
    return faces


class Surfels(NamedTuple):
    """Voxels in the room's frame, as float32."""

    points_m: np.ndarray  # [voxels, 3]: the centroids
    area_m2: np.ndarray  # [voxels]
    normals: np.ndarray  # [voxels, 6]
    material: np.ndarray  # [voxels, 7]


@dataclass(frozen=True, eq=False)
class Frame:
    """Its origin is the middle of the floor, and its x and y run along the walls."""

    origin_m: np.ndarray  # [3]
    axes: np.ndarray  # [3, 3], as columns
    size_m: np.ndarray  # [3]: from wall to wall, and from floor to ceiling

    @classmethod
    def of(cls, voxels: Voxels) -> Self:
        xx, yy, _, xy, _, _ = voxels.values[:, NORMALS].T
        # Four times a wall's azimuth is the same for all four walls of a rectangle.
        headings = (xx - yy + 2j * xy) ** 2
        upright, angles_rad = voxels.area_m2 * abs(headings) ** 4, np.angle(headings)
        bins = np.rint(angles_rad * _HEADINGS / (2 * np.pi)).astype(int) % _HEADINGS
        # Only the commonest heading counts: a cupboard that stands askew must not turn the room.
        yaw_rad = np.angle(upright @ (headings * (bins == np.bincount(bins, upright).argmax()))) / 4
        cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
        axes = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], float)
        points_m = voxels.centroids_m @ axes
        facing = voxels.area_m2[:, None] * _turned(voxels.values[:, NORMALS], axes)[:, :3].clip(0) ** 4 + 1e-12
        shares = [_WALL_SHARE, 1 - _WALL_SHARE]
        low_m, high_m = np.quantile(points_m, shares, axis=0, weights=facing, method="inverted_cdf")
        middle_m = np.array([*(low_m + high_m)[:2] / 2, low_m[2]])
        return cls(axes @ middle_m, axes, np.maximum(high_m - low_m, voxels.voxel_m))

    def local(self, points_m: np.ndarray) -> np.ndarray:
        return ((points_m - self.origin_m) @ self.axes).astype(np.float32)

    def surfels(self, voxels: Voxels, order: np.ndarray | slice = slice(None)) -> Surfels:
        normals = _turned(voxels.values[:, NORMALS], self.axes)
        tables = self.local(voxels.centroids_m), voxels.area_m2, normals, voxels.values[:, MATERIAL]
        return Surfels(*(np.ascontiguousarray(table[order], np.float32) for table in tables))


def _turned(normals: np.ndarray, axes: np.ndarray) -> np.ndarray:
    products = axes[:, None, _PAIRS[0]] * axes[None, :, _PAIRS[1]]  # [3, 3, 6]
    return normals @ np.array([products[channel == SQUARE].sum(axis=0) for channel in range(6)], np.float32)
