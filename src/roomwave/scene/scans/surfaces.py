"""Evenly spread samples of a scan, and the flat surfaces among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from roomwave.scene.sheets.panels import axes_for, members
from roomwave.scene.sheets.roles import level_role, upright_role
from roomwave.scene.soup import connected, distinct_rows
from roomwave.scene.storeys import Storey

FINEST_M = 0.05
MAX_SAMPLES = 300_000
FLAT_M = 0.035  # how far a sample may lie from its plane, unless the scan is noisier
MAX_FLAT_M = 3 * FLAT_M
_MIN_AGREEMENT = 0.88  # the cosine between a sample's normal and its plane's
_MIN_AREA_M2 = 0.3
_NEIGHBOURS = 14
_TRIES, _JURY = 48, 3000


class Samples:
    """A point for each small cube that the scan passes through, with the surface's normal there."""

    def __init__(self, points_m: np.ndarray, step_m: float = FINEST_M) -> None:
        while len((cubes := distinct_rows(np.floor(points_m / step_m)))[0]) > MAX_SAMPLES:
            step_m *= max(1.2, (len(cubes[0]) / MAX_SAMPLES) ** 0.5)
        self.step_m, self.of_point = step_m, cubes[1]
        self.counts = np.bincount(self.of_point)
        self.points_m = np.column_stack([np.bincount(self.of_point, axis) / self.counts for axis in points_m.T])
        self.tree = KDTree(self.points_m, balanced_tree=False)
        count = min(_NEIGHBOURS, len(self.points_m))
        distances_m, self.neighbours = self.tree.query(self.points_m, k=list(range(1, count + 1)))
        self.reach_m = distances_m[:, -1]
        self.areas_m2 = np.pi * self.reach_m**2 / count
        around_m = self.points_m[self.neighbours]
        around_m -= around_m.mean(axis=1, keepdims=True)
        spreads, directions = np.linalg.eigh(around_m.swapaxes(1, 2) @ around_m)
        self.normals = directions[:, :, 0]
        self.flat_m = float(np.clip(4 * np.sqrt(max(np.median(spreads[:, 0]), 0) / count), FLAT_M, MAX_FLAT_M))

    def __len__(self) -> int:
        return len(self.points_m)


class Surface(NamedTuple):
    axes: np.ndarray  # [3, 3]: two directions within the plane, then its normal
    offset_m: float
    samples: np.ndarray  # indices
    label: str


def flat_surfaces(samples: Samples, storeys: Sequence[Storey], gap_m: float) -> list[Surface]:
    """Planes, the largest first, each split where it has gaps wider than `gap_m`."""
    surfaces = []
    for normal, offset_m, own in planes(samples):
        axes = axes_for(normal)
        for island in islands(samples.points_m[own] @ axes[:2].T, gap_m):
            if (area_m2 := samples.areas_m2[own[island]].sum()) < _MIN_AREA_M2:
                continue
            z_m = samples.points_m[own[island], 2]
            if abs(normal[2]) < 0.2:
                foot_m, top_m = np.quantile(z_m, [0.005, 0.995])
                label = upright_role(foot_m - 0.05, top_m + 0.1, storeys)
            else:
                label = level_role(float(z_m.mean()), storeys, area_m2)
            surfaces.append(Surface(axes, offset_m * float(np.sign(normal @ axes[2])), own[island], label))
    return surfaces


def planes(samples: Samples) -> list[tuple[np.ndarray, float, np.ndarray]]:
    """Normals, offsets and samples, by random consensus. The generator is seeded, so every run agrees."""
    rng, found, misses = np.random.default_rng(0), [], 0
    free, points_m, normals = np.arange(len(samples)), samples.points_m, samples.normals
    least = max(20, len(samples) / 3000)
    while len(free) > least and misses < 6:
        tries, jury = rng.integers(len(free), size=_TRIES), rng.integers(len(free), size=_JURY)
        offsets_m = np.einsum("ij,ij->i", normals[tries], points_m[tries])
        votes = _on_plane(points_m[jury], normals[jury], normals[tries].T, offsets_m, samples.flat_m).sum(axis=0)
        best = votes.argmax()
        normal, offset_m = normals[tries[best]], offsets_m[best]
        # Fitting starts near the seed, so that a plane cannot tilt to take in two walls that are not in line.
        distances_m = np.abs(points_m - points_m[tries[best]]) @ np.ones(3)
        for reach_m in (1.0, 3.0, np.inf, np.inf):
            on = _on_plane(points_m, normals, normal, offset_m, samples.flat_m) & (distances_m < reach_m)
            if on.sum() > 5:
                middle_m = points_m[on].mean(axis=0)
                spread, directions = np.linalg.eigh(np.cov(points_m[on].T))
                normal = directions[:, 0] if spread[1] > 0.004 else normal
                offset_m = middle_m @ normal
        misses = misses + 1 if on.sum() < least or samples.areas_m2[free[on]].sum() < _MIN_AREA_M2 else 0
        if not misses:
            found.append((normal, float(offset_m), free[on]))
            # Its fringe goes too, or it would be found again as a second wall.
            on |= _on_plane(points_m, normals, normal, offset_m, 1.6 * samples.flat_m) & _beside(samples, free, on)
            free, points_m, normals = free[~on], points_m[~on], normals[~on]
    return found


def _beside(samples: Samples, free: np.ndarray, on: np.ndarray) -> np.ndarray:
    touched = np.zeros(len(samples), bool)
    touched[samples.neighbours[free[on]]] = True
    return touched[free]


def _on_plane(
    points_m: np.ndarray, normals: np.ndarray, normal: np.ndarray, offset_m: np.ndarray, within_m: float
) -> np.ndarray:
    return (np.abs(points_m @ normal - offset_m) < within_m) & (np.abs(normals @ normal) > _MIN_AGREEMENT)


def islands(points_m: np.ndarray, gap_m: float) -> list[np.ndarray]:
    """The indices of each group of points that has no gap much wider than this."""
    cells = np.floor(points_m / gap_m)
    first, cell_of_point = distinct_rows(cells)
    links = KDTree(cells[first]).query_pairs(1, p=np.inf, output_type="ndarray")
    return [own for _, own in members(connected(len(first), *links.T)[cell_of_point], np.arange(len(points_m)))]
