"""Names each of Sionna RT's paths by the planes and edges that turn it."""

import numpy as np

from roomwave.results.rays import Interaction, starts
from roomwave.scene.scene import Scene

_STEP = 1e-3  # in metres, and in a normal's components
_UP = np.array([0.318, 0.577, 0.752])  # picks one of a plane's two normals; no usual wall is parallel to it


def path_identities(
    scene: Scene,
    origin_m: np.ndarray,
    depth: np.ndarray,  # [paths]
    interactions: np.ndarray,  # [vertices]
    points_m: np.ndarray,  # [vertices, 3]
    faces: np.ndarray,  # [vertices]
) -> np.ndarray:  # [paths], uint64; 0 for a path that nothing turns
    corners_m, points_m = scene.triangles_m[faces] - origin_m, points_m - origin_m
    normals = scene.normals[faces] * np.sign(scene.normals[faces] @ _UP)[:, None]
    planes = np.column_stack([normals, np.einsum("vx,vx->v", normals, corners_m[:, 0])])
    # A diffuse bounce is named by its point, and an edge by its middle.
    places_m = np.where(
        (interactions == Interaction.DIFFRACTION)[:, None], _edge_middles_m(corners_m, points_m), points_m
    )
    places = np.column_stack([places_m, interactions])
    marks = np.where((interactions == Interaction.REFLECTION)[:, None], planes, places)
    # The odd offset keeps round coordinates away from the borders between steps.
    numbers = np.floor(marks / _STEP + 0.4137).astype(np.int64).view(np.uint64)

    identity, first = np.zeros(len(depth), np.uint64), starts(depth)
    for step in range(depth.max(initial=0)):
        paths = np.flatnonzero(depth > step)
        paths = paths[interactions[first[paths] + step] != Interaction.TRANSMISSION]
        for column in numbers[first[paths] + step].T:
            mixed = (identity[paths] + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            identity[paths] = mixed ^ (mixed >> np.uint64(31))
    return identity


def _edge_middles_m(corners_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:  # [n, 3, 3], [n, 3] -> [n, 3]
    """The middle of each triangle's edge that is nearest to its point."""
    edges_m = np.roll(corners_m, -1, axis=1) - corners_m
    areas_m2 = np.linalg.norm(np.cross(edges_m, points_m[:, None] - corners_m), axis=2)
    nearest = np.argmin(areas_m2 / np.linalg.norm(edges_m, axis=2), axis=1)
    return (corners_m + edges_m / 2)[np.arange(len(points_m)), nearest]
