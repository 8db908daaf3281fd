"""Antennas that are mounted on a wall, a ceiling or a floor."""

import numpy as np

from roomwave.physics.world import Geometry, geometry_of
from roomwave.scene.scene import Scene

TOUCHING_M = 1e-3
CLEARANCE_M = 0.02  # above the 1 cm under which a path's segment does not count


def fibonacci_sphere(count: int) -> np.ndarray:  # [count, 3]
    """Evenly spread unit vectors."""
    z = 1 - (2 * np.arange(count) + 1) / count
    azimuth_rad = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - z * z) * np.cos(azimuth_rad), np.sqrt(1 - z * z) * np.sin(azimuth_rad), z], axis=1)


_AROUND = fibonacci_sphere(256)
# Short rays along each axis, four beside the point, so that each face of a corner is met.
_FEELERS = np.repeat(np.eye(3), 4, axis=0)
_FEELER_STARTS_M = TOUCHING_M * np.array(
    [np.roll((-1, a, b), axis) for axis in range(3) for a in (-0.3, 0.3) for b in (-0.2, 0.2)]
)


def off_surfaces(scene: Scene, points_m: np.ndarray) -> np.ndarray:  # [points, 3]
    """Move each point that lies on a sheet, where it would shine on both sides, to the side where the room is."""
    geometry, points_m = geometry_of(scene), points_m.copy()
    for index in np.flatnonzero((_touched_faces(geometry, points_m) >= 0).any(axis=1)):
        faces = _touched_faces(geometry, points_m[index, None])[0]
        normals: list[np.ndarray] = []
        for normal in geometry.normals[faces[faces >= 0]]:
            if all(abs(normal @ other) < 0.9 for other in normals):
                normals.append(normal * np.sign(normal @ (0.3, 0.5, 0.8)))
        signs = 1 - 2 * (np.arange(2 ** len(normals))[:, None] >> np.arange(len(normals)) & 1)
        outwards = max(signs[:, :, None] * normals, key=lambda side: _roominess(geometry, points_m[index], side))
        points_m[index] += CLEARANCE_M * outwards.sum(axis=0)
    return points_m


def _touched_faces(geometry: Geometry, points_m: np.ndarray) -> np.ndarray:  # [points, feelers], -1 for none
    origins_m = (points_m[:, None] + _FEELER_STARTS_M).reshape(-1, 3)
    distances_m, faces = geometry.first_hits(origins_m, np.tile(_FEELERS, (len(points_m), 1)))
    return np.where(distances_m < 2 * TOUCHING_M, faces, -1).reshape(-1, len(_FEELERS))


def _roominess(geometry: Geometry, mount_m: np.ndarray, outwards: np.ndarray) -> tuple[bool, bool, bool, float]:
    """Ranks the side that these normals point to.

    First that it is not inside a wall or a slab, then indoors, then under the mount, then with the most space.
    """
    side_m = mount_m + CLEARANCE_M * outwards.sum(axis=0)
    distances_m, _ = geometry.first_hits(side_m, _AROUND)
    nearest = (_AROUND @ outwards.T).min(axis=1)
    away_m = distances_m[nearest >= nearest.max() - 0.4]
    hit = np.isfinite(away_m)
    space_m = float(np.where(hit, np.minimum(away_m, 30), 0).mean())
    is_open, is_indoors = np.median(away_m) > 0.8, np.isfinite(distances_m).mean() > 0.7
    return bool(is_open), bool(is_indoors), bool(side_m[2] < mount_m[2] - 0.01), round(space_m, 3)
