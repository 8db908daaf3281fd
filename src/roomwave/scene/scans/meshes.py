"""A scanned mesh as sheets. Its vertices move on to fitted planes, so that it stays as watertight as it was."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from roomwave.scene.labels import SHELL
from roomwave.scene.scans.surfaces import FINEST_M, FLAT_M, MAX_SAMPLES, Samples, Surface, flat_surfaces
from roomwave.scene.sheets.panels import overlapping
from roomwave.scene.sheets.topology import Topology
from roomwave.scene.soup import Sheets, Soup
from roomwave.scene.storeys import Storey

_MAX_WALL_M = 0.45
_FILLET_M = 0.15  # scans round off corners, and what lies this near a wall is still wall


def sheets_of_scan(topology: Topology, storeys: Sequence[Storey]) -> Sheets:
    soup = topology.soup
    step_m = max(FINEST_M, float(np.sqrt(1.6 * soup.areas.sum() / MAX_SAMPLES)))
    points_m, faces = _spread_over(soup, step_m)
    samples = Samples(points_m, step_m)
    surfaces = flat_surfaces(samples, storeys, max(0.25, 3 * samples.step_m))
    owners = np.full(len(samples), -1)  # the last row of each table below is for no surface
    for index, surface in enumerate(surfaces):
        owners[surface.samples] = index
    normals = np.array([*(surface.axes[2] for surface in surfaces), np.zeros(3)])
    offsets_m = np.array([*(surface.offset_m for surface in surfaces), 0])
    shifts_m, thickness_m, hidden = _two_faced(samples, surfaces, _sides(samples, surfaces, soup.normals[faces]))

    # A sample on no surface follows its neighbours, which takes surfaces out to their rims.
    around = np.where(owners[samples.neighbours] >= 0, np.arange(samples.neighbours.shape[1]), 99).argmin(axis=1)
    leaders = samples.neighbours[np.arange(len(samples)), around]
    nearest = leaders[samples.tree.query(topology.vertices_m)[1]]
    heights_m = np.einsum("ij,ij->i", topology.vertices_m, normals[owners[nearest]]) - offsets_m[owners[nearest]]
    on_plane = np.abs(heights_m) < 1.5 * FLAT_M
    moves_m = np.where(on_plane, shifts_m[nearest] - heights_m, 0)
    vertices_m = topology.vertices_m + moves_m[:, None] * normals[owners[nearest]]

    corners = topology.corners
    labels = _labels(samples, surfaces, owners)[nearest[corners[:, 0]]]
    named = np.array([group.label for group in soup.groups], object)[soup.group_ids]
    labels = np.where(soup.labelled(None), labels, named)
    keep = ~(hidden[nearest] & on_plane)[corners].all(axis=1)
    faces_m = (thickness_m[nearest] * on_plane)[corners].max(axis=1)
    return Sheets(*(column[keep] for column in (vertices_m[corners], soup.group_ids, labels, faces_m, soup.colours)))


def _spread_over(soup: Soup, step_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Points on the triangles, several to each square of this side, and the triangle of each."""
    rng = np.random.default_rng(0)
    ends_m2 = np.cumsum(soup.areas)
    faces = np.searchsorted(ends_m2, np.arange(0, ends_m2[-1], step_m**2 / 4))
    return np.einsum("pc,pcj->pj", rng.dirichlet(np.ones(3), len(faces)), soup.triangles[faces]), faces


def _sides(samples: Samples, surfaces: Sequence[Surface], point_normals: np.ndarray) -> np.ndarray:  # [surfaces]
    """1 or -1 if a surface's normal or its opposite points into the room; 0 if the mesh's winding does not tell."""
    normals = np.column_stack([np.bincount(samples.of_point, axis) / samples.counts for axis in point_normals.T])
    facing = np.array([normals[surface.samples].mean(axis=0) @ surface.axes[2] for surface in surfaces])
    floors = [index for index, surface in enumerate(surfaces) if surface.label == "floor"]
    inside_out = bool(floors) and facing[floors[0]] < 0
    return np.sign(facing) * (np.abs(facing) > 0.3) * (-1 if inside_out else 1)


def _labels(samples: Samples, surfaces: Sequence[Surface], owners: np.ndarray) -> np.ndarray:  # [samples]
    labels = np.array([*(surface.label for surface in surfaces), "furniture"], object)[owners]
    shell = np.flatnonzero(np.array([*(surface.label in SHELL for surface in surfaces), False])[owners])
    rest = np.flatnonzero(labels == "furniture")
    if len(shell) and len(rest):
        reach_m = max(_FILLET_M, 2 * samples.step_m)
        distances_m, nearest = KDTree(samples.points_m[shell]).query(
            samples.points_m[rest], distance_upper_bound=reach_m
        )
        near = np.isfinite(distances_m)
        labels[rest[near]] = labels[shell[nearest[near]]]
    return labels


def _two_faced(
    samples: Samples, surfaces: Sequence[Surface], sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For walls scanned from both sides: each sample's shift to the mid-plane, its thickness, and whether it goes."""
    shifts_m, thickness_m, hidden = np.zeros(len(samples)), np.zeros(len(samples)), np.zeros(len(samples), bool)
    shell = [surface for surface in surfaces if surface.label in SHELL]
    sides = sides[[surface.label in SHELL for surface in surfaces]]
    own_m = [samples.points_m[surface.samples] for surface in shell]
    boxes_m = np.array([(m.min(axis=0) - _MAX_WALL_M / 2, m.max(axis=0) + _MAX_WALL_M / 2) for m in own_m])
    pairs = []
    for first, second in zip(*overlapping(*[boxes_m.reshape(-1, 2, 3)] * 2), strict=True):
        one, other = shell[first], shell[second]
        gap_m = float(own_m[second].mean(axis=0) @ one.axes[2]) - one.offset_m
        cosine = one.axes[2] @ other.axes[2]
        back_to_back = sides[first] * gap_m <= 0 <= sides[second] * cosine * gap_m
        if first < second and abs(cosine) > 0.997 and back_to_back and 0.05 < abs(gap_m) < _MAX_WALL_M:
            pairs.append((abs(gap_m), gap_m, first, second))
    for _, gap_m, first, second in sorted(pairs):
        one, other = shell[first], shell[second]
        here, there = (surface.samples[thickness_m[surface.samples] == 0] for surface in (one, other))
        here_m, there_m = (samples.points_m[own] @ one.axes[:2].T for own in (here, there))
        apart_here_m = KDTree(there_m).query(here_m, distance_upper_bound=0.5)[0]
        apart_there_m = KDTree(here_m).query(there_m, distance_upper_bound=0.5)[0]
        behind = there[apart_there_m < samples.step_m]
        if samples.areas_m2[behind].sum() < 1 or len(behind) < 0.25 * min(len(here), len(there)):
            continue
        hidden[behind] = True
        here, there = here[apart_here_m < 2 * samples.step_m], there[apart_there_m < 2 * samples.step_m]
        shifts_m[here], shifts_m[there] = gap_m / 2, -gap_m / 2 * np.sign(one.axes[2] @ other.axes[2])
        thickness_m[here] = thickness_m[there] = round(abs(gap_m), 2)
    return shifts_m, thickness_m, hidden
