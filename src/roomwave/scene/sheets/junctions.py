"""Closing the gaps that open at corners and junctions when solids shrink to their mid-planes."""

from collections.abc import Sequence

import numpy as np
import shapely

from roomwave.scene.sheets.panels import TOUCH_M, Panel, Stack, edges_of, members, overlapping, polygonal
from roomwave.scene.soup import normals_and_areas

_ON_PLANE_M = 5e-5
_PAST_M = 5e-6  # an edge goes this far past its junction, so that rounding opens no slit
_MAX_MOVE_M = 0.8
_SAMPLES = 7


def join(panels: Sequence[Panel], touch_m: float = TOUCH_M) -> None:
    """Move every edge that ends within another panel's solid on to that panel's plane.

    Where three panels meet, a second call fills the corner that the first leaves.
    """
    stack = Stack(panels)
    flat_m, owners = edges_of(stack.shapes)
    ends_m = stack.lifted(flat_m, owners)
    margins_m = stack.depths_m[owners, None, None] / 2 * [[-1], [1]]
    edges, others = overlapping(np.sort(ends_m, axis=1) + margins_m, stack.grown(stack.depths_m / 2 + touch_m))
    own = owners[edges]
    cosines = np.abs(np.einsum("ij,ij->i", stack.normals[own], stack.normals[others]))
    sines = np.sqrt((1 - cosines**2).clip(1e-12))
    heights_m = stack.heights_m(ends_m[edges], others)  # [pairs, 2]
    band_m = stack.depths_m[others] / 2 + stack.depths_m[own] / 2 * cosines + touch_m
    near = (sines > 0.01) & (np.abs(heights_m).max(axis=1, initial=0) <= np.minimum(band_m, _MAX_MOVE_M * sines))
    edges, others, own, cosines, sines, heights_m = (a[near] for a in (edges, others, own, cosines, sines, heights_m))

    # Within its own plane, each end goes straight to the line where the planes meet.
    slopes = stack.flattened(stack.normals[others], own) / sines[:, None]
    moves_m = -(heights_m / sines[:, None])[:, :, None] * slopes[:, None]
    along = np.diff(flat_m[edges], axis=1)[:, 0]
    lengths_m = np.linalg.norm(along, axis=1)
    outwards = along[:, ::-1] * (1, -1) / lengths_m[:, None]
    gains_m = np.einsum("pej,pj->pe", moves_m, outwards)  # above 0 where the panel grows
    facing = np.einsum("pj,pj->p", slopes, outwards)
    targets_m = flat_m[edges] + moves_m

    reach_m = np.minimum((stack.depths_m[own] + stack.depths_m[others] * cosines) / 2 / sines, _MAX_MOVE_M) + touch_m
    there_m = stack.flattened(stack.lifted(targets_m, own), others)
    inset = np.minimum(1.5 * reach_m / lengths_m, 0.45)[:, None, None]  # touching at an end is no junction
    inner_m = there_m + inset * (there_m[:, ::-1] - there_m)
    wanted = np.isin(edges, edges[np.abs(gains_m).max(axis=1, initial=0) > _ON_PLANE_M]) & (np.abs(facing) > 0.7)
    shapely.prepare(stack.shapes)
    meets = wanted.copy()
    meets[wanted] = shapely.dwithin(stack.shapes[others[wanted]], shapely.linestrings(inner_m[wanted]), reach_m[wanted])

    # On a curved wall, every nearby facet's plane passes close by. Only the nearest counts.
    shallow = cosines > 0.75
    distances_m = np.abs(gains_m).max(axis=1, initial=0)
    nearest_m = np.full(len(flat_m), np.inf)
    np.minimum.at(nearest_m, edges[meets], distances_m[meets])
    nearest = distances_m <= nearest_m[edges] + 1e-6
    grow = meets & (gains_m.max(axis=1, initial=0) > _ON_PLANE_M) & (nearest | ~shallow)
    # An edge that overshoots goes back only if it does so all along, and if it meets nothing else.
    over = meets & ~shallow & (nearest_m[edges] > _ON_PLANE_M) & ~np.isin(edges, edges[grow])
    samples_m = inner_m[over, :1] + np.linspace(0, 1, _SAMPLES)[:, None] * np.diff(inner_m[over], axis=1)
    covered = np.zeros((len(flat_m), _SAMPLES), bool)
    hits = shapely.dwithin(stack.shapes[others[over], None], shapely.points(samples_m), reach_m[over, None])
    np.logical_or.at(covered, edges[over], hits)
    cut = over & nearest & covered.all(axis=1)[edges]

    step_m = (np.sign(facing)[:, None] * slopes)[:, None]
    targets_m += _PAST_M * step_m
    starts_m = flat_m[edges] + np.where(grow, -1, 1)[:, None, None] * _PAST_M * step_m
    strips = np.empty(len(edges), object)
    strips[grow | cut] = shapely.convex_hull(shapely.multipoints(np.hstack([starts_m, targets_m])[grow | cut]))
    for index, pairs in members(own[grow], np.flatnonzero(grow)):
        panels[index].shape = polygonal(shapely.union_all([panels[index].shape, *strips[pairs]]))
    for index, pairs in members(own[cut], np.flatnonzero(cut)):
        panels[index].shape = polygonal(panels[index].shape - shapely.union_all(strips[pairs]))


def buried(triangles_m: np.ndarray, slabs: Sequence[Panel]) -> np.ndarray:  # [faces]
    """The share of each triangle that lies in or on the solids of these sheets, as a wall's end or top does."""
    if not slabs or not len(triangles_m):
        return np.zeros(len(triangles_m))
    shares = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [2, 2, 2]]) / 6
    points_m = np.einsum("sc,fcj->fsj", shares, triangles_m)
    stack = Stack(slabs)
    shapely.prepare(stack.shapes)
    margins_m = stack.depths_m / 2 + TOUCH_M
    inside = np.zeros(points_m.shape[:2], bool)
    for start in range(0, len(points_m), 50_000):
        some_m = points_m[start : start + 50_000]
        faces, others = overlapping(np.stack([some_m.min(axis=1), some_m.max(axis=1)], axis=1), stack.grown(margins_m))
        pairs, samples = np.nonzero(np.abs(stack.heights_m(some_m[faces], others)) <= margins_m[others, None] - 0.01)
        faces, others = faces[pairs], others[pairs]
        flat = shapely.points(stack.flattened(some_m[faces, samples], others))
        hit = shapely.dwithin(stack.shapes[others], flat, margins_m[others])
        inside[start + faces[hit], samples[hit]] = True
    return inside.mean(axis=1)


def without_rims(faces: Sequence[Panel], slabs: Sequence[Panel]) -> list[Panel]:
    """The faces that are more than the edge of a solid which a sheet now stands for."""
    triangles_m, owners = Stack(faces).triangles()
    areas_m2 = normals_and_areas(triangles_m)[1]
    hidden_m2 = np.bincount(owners, areas_m2 * buried(triangles_m, slabs), len(faces))
    shown = hidden_m2 < 0.8 * np.bincount(owners, areas_m2, len(faces))
    return [face for face, keep in zip(faces, shown, strict=True) if keep]
