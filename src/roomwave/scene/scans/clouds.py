"""A point cloud as sheets: strays go, planes become walls, floors and ceilings, and the rest becomes furniture."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from roomwave.errors import InputError
from roomwave.scene.assembly import check_span, local_origin, scene_of_sheets
from roomwave.scene.completion import polygon_of
from roomwave.scene.frame import decide_frame
from roomwave.scene.indoors import Raster
from roomwave.scene.labels import SHELL
from roomwave.scene.overrides import Overrides
from roomwave.scene.scans.surfaces import MAX_FLAT_M, Samples, Surface, flat_surfaces, islands
from roomwave.scene.scene import Scene
from roomwave.scene.shapes import quads
from roomwave.scene.sheets import joined_panels, triangulated
from roomwave.scene.sheets.panels import Panel, axes_for, polygonal
from roomwave.scene.sheets.topology import Face
from roomwave.scene.soup import Group, Sheets, Soup, distinct_rows
from roomwave.scene.storeys import Storey, storeys_of

_MIN_POINTS = 200
_SPARSE_REACH_M = 0.7  # a far wall is scanned thinly, but its samples still have neighbours this near
_CELL_M = 0.1
_CLUTTER_M = 0.2
_DOOR_HEIGHT_M = 1.95
_GREY = np.full(3, 180, np.uint8)


def scene_of_cloud(
    points: np.ndarray,  # [points, 3], in the file's frame
    path: Path,
    materials: Overrides,
    units: str | float | None,
    up: str | None,
    ceiling: bool,
    scanner: Sequence[float] = (0, 0, 0),  # where the scanner may have stood
) -> Scene:
    points = points[np.isfinite(points).all(axis=1)]  # scanners write NaN for a ray that met nothing
    origin = local_origin(points)
    points, count = points - origin, len(points)
    size = float(np.ptp(np.quantile(points, [0.02, 0.98], axis=0), axis=0).max()) if count else 0.0
    if count < _MIN_POINTS or not 0 < size < 1e9:
        raise InputError(f"{path} has no faces, and its {count} points make no surfaces. Export a mesh or a full scan.")
    points = points[np.abs(points).max(axis=1) < 10 * size]
    rough = Samples(points[:: len(points) // 300_000 + 1] / size, 1 / 150)
    frame = decide_frame(Soup.of([(_discs(rough, _dense(rough)) * size, Group(), None)]), origin, path.name, units, up)
    check_span(path, size * frame.metres_per_unit)
    points_m = frame.applied(points)

    # A scanner sees its own stand, as a dense knot around it.
    reach_m = np.linalg.norm(points_m - frame.applied(np.asarray(scanner) - origin), axis=1)
    if np.mean(reach_m < 0.35) > 0.03:
        points_m = points_m[reach_m > 0.6]
    samples = Samples(points_m)
    points_m = points_m[_main_body(samples)[samples.of_point]]
    if len(points_m) < _MIN_POINTS:
        raise InputError(f"The points of {path} are too scattered to make surfaces. Export a mesh or a denser scan.")
    samples = Samples(points_m)
    # A floor with holes between its samples would not count as one.
    discs = Soup.of(
        [(_discs(samples, slice(None), np.where(np.abs(samples.normals[:, 2]) > 0.95, 2, 1)), Group(), None)]
    )
    storeys = storeys_of(discs.triangles, discs.normals, discs.areas)
    surfaces = flat_surfaces(samples, storeys, 0.6)
    walls = [surface for surface in surfaces if surface.label == "wall"]
    # The wide planes that a noisy scan needs would take in a quarter of any fog of points.
    least_share = 0.2 if samples.flat_m < MAX_FLAT_M else 0.4
    if sum(len(surface.samples) for surface in surfaces if surface.label in SHELL) < least_share * len(samples):
        raise InputError(f"The points of {path} show no walls and no floor. Check --units and --up, or export a mesh.")

    storeys = tuple(Storey(*(_fitted_height_m(samples, surfaces, z_m) for z_m in storey)) for storey in storeys)
    upright = [panel for wall in walls for panel in _wall_panels(samples, wall, storeys)]
    panels = joined_panels([Face(panel) for panel in upright], [Group()], storeys, touch_m=0.3)
    panels += _level_panels(samples, surfaces, storeys, panels, ceiling)
    sheets = Sheets.joined(triangulated(panels), _clutter(samples, surfaces, storeys))
    notes = [
        f"Read {count:,} points as a scan, without {count - len(points_m):,} strays; {len(walls)} walls were fitted.",
        "Walls, floors and ceilings were continued where furniture or distance hid them.",
    ]
    if ceiling and not any(surface.label == "ceiling" for surface in surfaces):
        notes.append("Added a ceiling on top of the walls, where the file has none. ceiling=false leaves it out.")
    return scene_of_sheets(sheets, [Group()], storeys, frame, origin, materials, False, notes)


def _fitted_height_m(samples: Samples, surfaces: Sequence[Surface], z_m: float) -> float:
    """The height of the largest level surface near a rough one."""
    for surface in surfaces:
        if (
            surface.axes[2, 2] > 0.99
            and abs((own_m := float(np.median(samples.points_m[surface.samples, 2]))) - z_m) < 0.3
        ):
            return own_m
    return z_m


def _dense(samples: Samples) -> np.ndarray:  # [samples], bool
    return samples.reach_m < 3.5 * np.median(samples.reach_m)


def _main_body(samples: Samples) -> np.ndarray:  # [samples], bool
    """Without lone points, and without what was glimpsed far off through a door or a window."""
    dense = np.flatnonzero(_dense(samples) | (samples.reach_m < _SPARSE_REACH_M))
    groups = islands(samples.points_m[dense], max(0.4, 1.5 * float(np.median(samples.reach_m))))
    keep = np.zeros(len(samples), bool)
    large = [own for own in groups if len(own) >= 0.1 * max(map(len, groups))]
    low_m, high_m = np.quantile(samples.points_m[dense[np.concatenate(large)]], [0.005, 0.995], axis=0)
    keep[dense] = ((samples.points_m[dense] > low_m - 0.3) & (samples.points_m[dense] < high_m + 0.3)).all(axis=1)
    return keep


def _discs(
    samples: Samples, which: np.ndarray | slice, growth: np.ndarray | float = 1
) -> np.ndarray:  # [samples, 3, 3]
    """A triangle for each sample, large enough that together they leave few holes."""
    corners = np.array([[0, 1], [-0.866, -0.5], [0.866, -0.5]]) * 1.3
    across = np.einsum("ci,sij->scj", corners, axes_for(samples.normals[which])[:, :2])
    return samples.points_m[which, None] + across * (growth * np.sqrt(samples.areas_m2[which]))[:, None, None]


def _wall_panels(samples: Samples, wall: Surface, storeys: Sequence[Storey]) -> list[Panel]:
    """A wall runs from floor to ceiling wherever any of it was seen, but for doorways: there only its top was."""
    points_m = samples.points_m[wall.samples]
    axes = axes_for(wall.axes[2] * (1, 1, 0) / np.hypot(*wall.axes[2, :2]))
    panels: list[Panel] = []
    for index, storey in enumerate(storeys):
        own_m = points_m[(points_m[:, 2] > storey.floor_m) & (points_m[:, 2] < storey.ceiling_m)]
        if len(own_m) < 10:
            continue
        along_m, heights_m = own_m @ axes[0], own_m[:, 2] - storey.floor_m
        top_m = storeys[index + 1].floor_m if index + 1 < len(storeys) else storey.ceiling_m
        boxes = [shapely.box(start_m, storey.floor_m, end_m, top_m) for start_m, end_m in _stretches(along_m, 1.2)]
        low_m = np.sort(along_m[heights_m < _DOOR_HEIGHT_M - 0.1])
        shape = shapely.union_all(boxes)
        narrowest_m = max(0.65, 3 * float(np.median(samples.reach_m[wall.samples])))
        for start_m, end_m in pairwise([along_m.min() - 0.05, *low_m, along_m.max() + 0.05]):
            if end_m - start_m > narrowest_m and _is_walked_through(samples, wall, start_m, end_m, axes, storey):
                shape -= shapely.box(start_m, storey.floor_m - 1, end_m, storey.floor_m + _DOOR_HEIGHT_M + 0.1)
        if len(low_m) < 0.05 * len(own_m):  # a beam or a lintel
            shape &= shapely.box(along_m.min(), own_m[:, 2].min(), along_m.max(), top_m)
        if shape.area > 0:
            panels.append(Panel(axes, float((own_m @ axes[2]).mean()), shape, 0, _GREY, "wall", body=len(panels)))
    return panels


def _is_walked_through(
    samples: Samples, wall: Surface, start_m: float, end_m: float, axes: np.ndarray, storey: Storey
) -> bool:
    """Whether nothing stands before a gap in a wall, which would explain why the wall was not seen there."""
    offset_m = float(samples.points_m[wall.samples[0]] @ axes[2])
    middle_m = (start_m + end_m) / 2 * axes[0] + offset_m * axes[2]
    for side_m in (-0.45, 0.45):
        spot_m = middle_m + side_m * axes[2] + (0, 0, storey.floor_m + 1.2)
        if samples.tree.query_ball_point(spot_m, 0.28, return_length=True) > 5:
            return False
    return True


def _stretches(values_m: np.ndarray, gap_m: float) -> list[tuple[float, float]]:
    values_m = np.sort(values_m)
    runs = np.split(values_m, np.flatnonzero(np.diff(values_m) > gap_m) + 1)
    return [(run[0] - 0.04, run[-1] + 0.04) for run in runs if run[-1] - run[0] > 0.2]


def _level_panels(
    samples: Samples, surfaces: Sequence[Surface], storeys: Sequence[Storey], walls: Sequence[Panel], add_ceiling: bool
) -> list[Panel]:
    """A floor under all that was seen of each storey, and a ceiling over what no floor covers."""
    low_m, high_m = samples.points_m[:, :2].min(axis=0) - 2, samples.points_m[:, :2].max(axis=0) + 2
    cell_m = max(_CELL_M, float(np.sqrt(np.prod(high_m - low_m) / 2e6)))
    raster = Raster(np.eye(2), low_m, cell_m, tuple(np.ceil((high_m - low_m) / cell_m).astype(int)[::-1]))
    has_ceiling = add_ceiling or any(surface.label == "ceiling" for surface in surfaces)
    lines_m = np.array([wall.lifted(np.reshape(wall.shape.bounds, (2, 2))) for wall in walls]).reshape(-1, 2, 3)
    flat_m = samples.points_m[np.concatenate([surface.samples for surface in surfaces])]
    rim_m = np.concatenate([flat_m[:: len(flat_m) // 50_000 + 1], lines_m.reshape(-1, 3)])
    hull = shapely.multipoints(rim_m[:, :2]).convex_hull
    panels, above = [], shapely.Polygon()
    for storey in storeys[::-1]:
        within = np.abs(flat_m[:, 2] - sum(storey) / 2) < (storey.ceiling_m - storey.floor_m) / 2 + 0.1
        seen = raster.covered_by(np.repeat(flat_m[within, None], 3, axis=1))
        seen |= raster.covered_by(lines_m[(lines_m[:, 0, 2] < sum(storey) / 2) & (lines_m[:, 1, 2] > sum(storey) / 2)])
        size = int(1.5 / cell_m) | 1
        seen = ndimage.minimum_filter(ndimage.binary_fill_holes(ndimage.maximum_filter(seen, size + 2)), size)
        area = polygonal(polygon_of(seen, raster) & hull)
        levels = [("floor", storey.floor_m, area)] + [("ceiling", storey.ceiling_m, area - above)] * has_ceiling
        panels += [Panel(np.eye(3), z_m, shape, 0, _GREY, label) for label, z_m, shape in levels if shape.area > 1]
        above = area
    return panels


def _clutter(samples: Samples, surfaces: Sequence[Surface], storeys: Sequence[Storey]) -> Sheets:
    """A square for each cube of points that is not part of the building, across the way that they face."""
    free = np.zeros(len(samples), bool)
    for storey in storeys:
        free |= (samples.points_m[:, 2] > storey.floor_m + 0.12) & (samples.points_m[:, 2] < storey.ceiling_m - 0.12)
    for surface in surfaces:
        if surface.label != "furniture":
            free[samples.neighbours[surface.samples]] = False
    points_m, facing = samples.points_m[free], np.abs(samples.normals[free]).argmax(axis=1)
    cells = np.floor(points_m / _CLUTTER_M)
    first, ids = distinct_rows(np.column_stack([cells, facing]))
    middles_m, facing = (cells[first] + 0.5) * _CLUTTER_M, facing[first]
    depths_m = np.bincount(ids, points_m[np.arange(len(ids)), facing[ids]]) / np.bincount(ids)
    middles_m[np.arange(len(first)), facing] = depths_m
    filled = (np.bincount(ids, samples.areas_m2[free]) > 0.5 * _CLUTTER_M**2) & (np.bincount(ids) > 2)
    square = np.array([[0, -1, -1], [0, 1, -1], [0, 1, 1], [0, -1, 1]]) * _CLUTTER_M / 2
    squares = np.array([np.roll(square, axis, axis=1) for axis in range(3)])
    triangles_m = quads(middles_m[filled, None] + squares[facing[filled]])
    count = len(triangles_m)
    labels = np.full(count, "furniture", object)
    return Sheets(triangles_m, np.zeros(count, int), labels, np.zeros(count), np.tile(_GREY, (count, 1)))
