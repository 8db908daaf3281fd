"""The transition of the decision process: where a ray next meets a surface or an edge that diffracts."""

import math
from typing import NamedTuple

import numpy as np

from roomwave.kernel import kernel
from roomwave.models.sandwich.links import Links, unit
from roomwave.physics.vectors import along, cross, dot, row, towards
from roomwave.physics.world import geometry_of
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Scene

EDGE_REACH_M = 2e-4  # a ray that passes this near an edge stops on it
MAX_EDGES = 256
# A ray starts this far along itself, clear of the face or the edge that it leaves. Sionna drops segments under 1 cm.
_START_M = 5e-3
_ON_EDGE_M = 1e-3


class Hits(NamedTuple):
    points_m: np.ndarray  # [rays, 3]
    faces: np.ndarray  # [rays]: the scene's triangle, or -1
    edges: np.ndarray  # [rays]: the tracer's edge, or -1. A ray with neither has left the scene.
    axes: np.ndarray  # [rays, 3]: the face's normal on the ray's side, the edge's direction, or zero


def distance_to_segment_m(points_m: np.ndarray, start_m: np.ndarray, end_m: np.ndarray) -> np.ndarray:
    span_m, offset_m = end_m - start_m, points_m - start_m
    share = np.vecdot(offset_m, span_m) / np.maximum(np.vecdot(span_m, span_m), 1e-24)
    return np.linalg.norm(offset_m - share.clip(0, 1)[..., None] * span_m, axis=-1)


def diffracting_edges_m(scene: Scene, links: Links) -> np.ndarray:  # [edges, 2, 3]
    """The sides of the scene's triangles on which these paths diffract, those of the strongest paths first."""
    link, slot, step = np.nonzero(links.kinds == Interaction.DIFFRACTION)
    points_m = links.points_m[link, slot, step][np.argsort(slot, kind="stable")]
    sides_m = scene.triangles_m[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2, 3)
    found: list[np.ndarray] = []
    while len(points_m) and len(found) < MAX_EDGES:
        found.append(sides_m[distance_to_segment_m(points_m[0], sides_m[:, 0], sides_m[:, 1]).argmin()])
        points_m = points_m[1:][distance_to_segment_m(points_m[1:], *found[-1]) > _ON_EDGE_M]
    return np.unique(np.reshape(found, (-1, 2, 3)), axis=0)


class Tracer:
    def __init__(self, scene: Scene, edges_m: np.ndarray) -> None:  # [edges, 2, 3]
        self.scene, self.geometry, self.edges_m = scene, geometry_of(scene), np.ascontiguousarray(edges_m)
        self.reach_m = 2 * float(np.linalg.norm(np.ptp(scene.bounds_m, axis=0)))  # where a ray that leaves ends

    def advance(self, origins_m: np.ndarray, directions: np.ndarray) -> Hits:  # [rays, 3] each
        starts_m = origins_m + _START_M * directions
        distances_m, faces = self.geometry.first_hits(starts_m, directions)
        distances_m, edges = np.minimum(distances_m, self.reach_m), np.full(len(faces), -1)
        _stop_at_edges(self.edges_m, starts_m, np.ascontiguousarray(directions), distances_m, edges)
        on_edge = edges >= 0
        on_face = (faces >= 0) & ~on_edge
        axes = np.zeros_like(starts_m)
        normals = self.geometry.normals[faces[on_face]]
        axes[on_face] = normals * -np.sign(np.vecdot(normals, directions[on_face]))[:, None]
        axes[on_edge] = unit(np.diff(self.edges_m[edges[on_edge]], axis=1)[:, 0])
        faces = np.where(on_face, self.geometry.faces[faces], -1)
        return Hits(starts_m + distances_m[:, None] * directions, faces, edges, axes)


@kernel
def _stop_at_edges(
    edges_m: np.ndarray, starts_m: np.ndarray, directions: np.ndarray, distances_m: np.ndarray, edges: np.ndarray
) -> None:
    """Shorten each ray to the first edge that it grazes."""
    for edge in range(len(edges_m)):
        first_m = row(edges_m[edge], 0)
        axis, length_m = towards(first_m, row(edges_m[edge], 1))
        for ray in range(len(edges)):
            direction, offset_m = row(directions, ray), along(first_m, row(starts_m, ray), -1.0)
            across = cross(direction, axis)
            sine2 = dot(across, across)
            if abs(dot(offset_m, across)) >= EDGE_REACH_M * math.sqrt(sine2):
                continue
            on_ray_m = dot(cross(offset_m, axis), across) / sine2
            on_edge_m = dot(cross(offset_m, direction), across) / sine2
            # The edge's own face is hit at nearly the same distance, and must not win.
            if 0 < on_ray_m < distances_m[ray] + _START_M and 0 <= on_edge_m <= length_m:
                distances_m[ray], edges[ray] = on_ray_m, edge
