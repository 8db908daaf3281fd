"""Building a scene from a plan."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.plan.furniture import furniture_triangles_m
from roomwave.scene.plan.model import Plan, PlanStorey, Slab
from roomwave.scene.plan.walls import Surface, centre_line_m, panels
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import quads
from roomwave.scene.storeys import Storey

MAX_PIECES = 200_000  # of furniture, copies included
MAX_SPAN_M = 2000.0
WIDEST_GAP_M = 3.0  # in an outer wall, for the building still to count as enclosed

_COLOURS = {
    "floor": (168, 160, 148), "ceiling": (240, 240, 236), "concrete": (170, 170, 166), "brick": (178, 110, 88),
    "plasterboard": (232, 228, 218), "glass": (165, 205, 225), "metal": (130, 138, 148), "wood": (176, 136, 92),
    "chipboard": (200, 172, 128), "plywood": (206, 170, 116), "marble": (222, 220, 214),
}  # fmt: skip


def build_scene(plan: Plan, notes: Iterable[str] = (), **source: Any) -> Scene:
    """The plan's sheets. `notes` and `source` are what a reader has to add to the scene's own."""
    return Scene.from_parts(
        plan_parts(plan),
        notes=tuple(notes),
        known_storeys=tuple(Storey(*level_m) for level_m in plan.levels_m()),
        source={"plan": plan.model_dump(mode="json"), **source},
    )


def plan_parts(plan: Plan) -> list[Part]:
    if (count := sum(math.prod(piece.repeat) for storey in plan.storeys for piece in storey.furniture)) > MAX_PIECES:
        raise InputError(f"The plan has {count:,} pieces of furniture; the limit is {MAX_PIECES:,}. Repeat fewer.")
    sheets = defaultdict(list)
    levels_m = plan.levels_m()
    outlines = [outline_of(storey) for storey in plan.storeys]
    for index, (storey, (floor_m, top_m)) in enumerate(zip(plan.storeys, levels_m, strict=True)):
        is_covered = index + 1 < len(levels_m) and levels_m[index + 1][0] - top_m < 1e-6
        cover = outlines[index + 1] if is_covered and plan.storeys[index + 1].floor else shapely.Polygon()
        for surface, triangles_m in _sheets(storey, top_m - floor_m, outlines[index], cover):
            sheets[surface].append(triangles_m + np.array((0, 0, floor_m)))
    parts = []
    for (name, thickness_m, label), pieces_m in sheets.items():
        material = plan.material(name)
        colour = _COLOURS.get(label) or _COLOURS.get(material.name, (190, 186, 178))
        parts.append(Part(np.concatenate(pieces_m), material, thickness_m, label, colour))
    return parts


def _sheets(
    storey: PlanStorey, height_m: float, outline: shapely.Geometry, cover: shapely.Geometry
) -> Iterator[tuple[Surface, np.ndarray]]:
    corners_m = defaultdict(list)
    for start_m, end_m, foot_m, top_m, surface in panels(storey.walls, height_m):
        corners_m[surface].append([(*start_m, foot_m), (*end_m, foot_m), (*end_m, top_m), (*start_m, top_m)])
    for surface, rectangles_m in corners_m.items():
        yield surface, quads(rectangles_m)
    for piece in storey.furniture:
        yield Surface(piece.material, piece.thickness_m, piece.label), furniture_triangles_m(piece)
    slabs = [(storey.floor, "floor", 0.0), (storey.ceiling, "ceiling", height_m)]
    for slab, label, default_m in [*slabs, *((slab, "slab", height_m) for slab in storey.slabs)]:
        if slab:
            z_m = default_m if slab.base_m is None else slab.base_m
            area = _area_of(slab, outline)
            if label == "ceiling" and z_m >= height_m:
                area = area.difference(cover)
            yield Surface(slab.material, slab.thickness_m, slab.label or label), _level_triangles_m(area, z_m)


def _polygon(ring_m: list[tuple[float, float]]) -> shapely.Geometry:
    return shapely.make_valid(shapely.polygons(ring_m), method="structure", keep_collapsed=False)


def _area_of(slab: Slab, outline: shapely.Geometry) -> shapely.Geometry:
    area = _polygon(slab.outline_m) if slab.outline_m else outline
    return area.difference(shapely.union_all([_polygon(hole_m) for hole_m in slab.holes_m])) if slab.holes_m else area


def _level_triangles_m(area: shapely.Geometry, z_m: float) -> np.ndarray:
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(area))
    corners_m = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    return np.dstack([corners_m, np.full(corners_m.shape[:2], z_m)])


def outline_of(storey: PlanStorey) -> shapely.Geometry:
    """The storey's area: as given, or what its walls enclose, or else their convex hull."""
    if storey.outline_m or not storey.walls:
        return _polygon(storey.outline_m) if storey.outline_m else shapely.Polygon()
    lines = shapely.MultiLineString([centre_line_m(wall) for wall in storey.walls])
    x0_m, y0_m, x1_m, y1_m = lines.bounds
    if (span_m := max(x1_m - x0_m, y1_m - y0_m)) > MAX_SPAN_M:
        raise InputError(f"The walls span {span_m:,.0f} m; the limit is {MAX_SPAN_M:,.0f} m. Give them in metres.")
    enclosed = shapely.union_all(shapely.get_parts(shapely.polygonize([shapely.node(lines)])))
    if lines.difference(enclosed.buffer(1e-3)).length < 0.01 * lines.length:
        return enclosed.simplify(1e-6)
    reach_m = WIDEST_GAP_M / 2
    bands = shapely.buffer(shapely.get_parts(lines), reach_m, cap_style="square", join_style="mitre", mitre_limit=2)
    filled = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(shapely.union_all(bands))))
    enclosed = shapely.union_all(filled).buffer(1e-3 - reach_m, join_style="mitre")
    hull = lines.convex_hull
    # Walls that enclose nothing leave only slivers, which an opening removes.
    solid = enclosed.buffer(-0.3, join_style="mitre").buffer(0.35, join_style="mitre")
    if lines.difference(solid).length < 0.1 * lines.length:
        return enclosed.intersection(solid).intersection(hull).buffer(0).simplify(2e-3)
    return hull if hull.area > 0.1 * hull.length else hull.buffer(reach_m, cap_style="square", join_style="mitre")
