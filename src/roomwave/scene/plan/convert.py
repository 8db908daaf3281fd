"""Making plans from scenes, and one plan from several."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.materials import MATERIALS, Material
from roomwave.scene.plan.model import MAX_THICKNESS_M, Door, OwnMaterial, Plan, PlanStorey, Slab, Wall, Window
from roomwave.scene.plan.strokes import Stroke, runs
from roomwave.scene.scene import Scene
from roomwave.scene.storeys import Storey

_WAIST_M = 1.213  # a height that doors and windows both reach, and at which no model has an edge
_UNDER_CEILING_M = 0.213
_TOLERANCE_M = 0.01
_WALLS = ("wall", "door", "window", "column", "partition", "surface")


def stack(plans: Sequence[Plan]) -> Plan:
    """One plan with the storeys of all, each plan standing on the one before."""
    materials: dict[str, Material] = {}
    storeys, top_m = [], None
    for plan in plans:
        levels_m = plan.levels_m()
        rise_m = 0.0 if top_m is None else top_m - levels_m[0][0]
        for storey, (floor_m, ceiling_m) in zip(plan.model_copy(deep=True).storeys, levels_m, strict=True):
            storey.floor_m, storey.height_m = round(floor_m + rise_m, 9), round(ceiling_m - floor_m, 9)
            storey.name = storey.name or plan.name
            names = {name: _name(plan.material(name), materials) for name in {e.material for e in storey.entries()}}
            for entry in storey.entries():
                entry.material = names[entry.material]
            storeys.append(storey)
        top_m = levels_m[-1][1] + rise_m
    return _plan(storeys, materials)


def _name(material: Material, own: dict[str, Material]) -> str:
    """The name for a material in a plan. It enters `own` unless it is built in."""
    if MATERIALS.get(material.name) == material:
        return material.name
    name = material.name
    while name.lower() in MATERIALS or own.setdefault(name, material) != material:
        name += " (own)"
    return name


def _plan(storeys: list[PlanStorey], materials: dict[str, Material]) -> Plan:
    return Plan(storeys=storeys, materials={name: OwnMaterial.of(material) for name, material in materials.items()})


def plan_from_scene(scene: Scene) -> Plan:
    """The plan that a scene came from, or else its walls, doors, windows, floors and ceilings, storey by storey."""
    if "plan" in scene.source:
        return Plan.model_validate(scene.source["plan"])
    materials: dict[str, Material] = {}
    names = [_name(material, materials) for material in scene.materials]
    storeys = []
    for storey in scene.storeys:
        floor, ceiling = (_slab(scene, names, z_m) for z_m in storey)
        floor_m, height_m = round(storey.floor_m, 4), round(min(max(storey.ceiling_m - storey.floor_m, 0.5), 100), 4)
        if storeys:  # slabs with two faces, or rounding, may make storeys overlap
            storeys[-1].height_m = min(storeys[-1].height_m, round(floor_m - storeys[-1].floor_m, 4))
        walls = list(_walls(scene, names, storey))
        storeys.append(PlanStorey(floor_m=floor_m, height_m=height_m, floor=floor, ceiling=ceiling, walls=walls))
    if not any(storey.walls for storey in storeys):
        raise InputError("The scene has no walls to make a plan of. Convert it to Sionna XML or glTF instead.")
    return _plan(storeys, materials)


def _slab(scene: Scene, names: list[str], z_m: float) -> Slab | None:
    """The commonest make of the level sheets near a height."""
    faces = np.flatnonzero((abs(scene.normals[:, 2]) > 0.95) & (abs(scene.triangles_m[:, 0, 2] - z_m) < 0.35))
    if scene.areas_m2[faces].sum() < 0.02 * np.ptp(scene.bounds_m[:, :2], axis=0).prod() or not len(faces):
        return None
    material = np.bincount(scene.material_ids[faces], scene.areas_m2[faces]).argmax()
    faces = faces[scene.material_ids[faces] == material]
    return Slab(material=names[material], thickness_m=_thickness_m(scene, faces[scene.areas_m2[faces].argmax()]))


def _thickness_m(scene: Scene, face: int) -> float:
    return min(max(round(float(scene.thickness_m[face]), 3), 0.001), MAX_THICKNESS_M)


def _cut(scene: Scene, names: list[str], z_m: float) -> Iterator[tuple[Wall, float, float]]:
    """The walls that a level plane meets, each with the lowest and the highest point of its triangles there."""
    lines_m, faces = scene.cut(z_m)
    is_wall = np.isin(scene.labels, _WALLS)[scene.label_ids[faces]] & (abs(scene.normals[faces, 2]) < 0.5)
    is_wall &= np.abs(lines_m[:, 0] - lines_m[:, 1]).max(axis=1) > 1e-5
    groups = defaultdict(list)
    for line_m, face in zip(lines_m[is_wall], faces[is_wall], strict=True):
        groups[scene.label_ids[face], scene.material_ids[face], _thickness_m(scene, face)].append((line_m, face))
    for (label, material, thickness_m), group in groups.items():
        own_m, heights_m = np.array([line_m for line_m, _ in group]), scene.triangles_m[[f for _, f in group], :, 2]
        index = shapely.STRtree(shapely.linestrings(own_m).ravel())
        label = "wall" if scene.labels[label] == "surface" else scene.labels[label]
        for points_m, *_ in runs((Stroke(*ends) for ends in (own_m.round(5) @ (1, 1j)).tolist()), _TOLERANCE_M):
            line = shapely.linestrings(points_m)
            if line.length > 2 * _TOLERANCE_M:
                met_m = heights_m[index.query(line.buffer(2 * _TOLERANCE_M, cap_style="flat"), "intersects")]
                wall = Wall(points_m=points_m, material=names[material], thickness_m=thickness_m, label=label)
                yield wall, float(met_m.min(initial=z_m)), float(met_m.max(initial=z_m))


def _walls(scene: Scene, names: list[str], storey: Storey) -> Iterator[Wall]:
    """Two cuts tell it all: what the upper one meets reaches the ceiling, and the lower one shows its openings."""
    floor_m, ceiling_m = storey
    waist_m = floor_m + min(_WAIST_M, (ceiling_m - floor_m) / 2)
    upper = list(_cut(scene, names, max(ceiling_m - _UNDER_CEILING_M, waist_m)))
    lower = list(_cut(scene, names, waist_m))
    tall = [shapely.linestrings(wall.points_m) for wall, *_ in upper]
    tall_index = shapely.STRtree(tall)
    for wall, foot_m, top_m in lower:
        line = shapely.linestrings(wall.points_m)
        above = tall_index.query(middle := line.interpolate(0.5, normalized=True), "dwithin", 0.1)
        base_m = round(max(foot_m - floor_m, 0), 3)
        size = {"base_m": base_m, "height_m": round(max(min(top_m, ceiling_m) - floor_m - base_m, 0), 3)}
        if wall.label in ("door", "window") and len(above) and upper[above[0]][0].label == "wall":
            fields = {"at_m": middle.coords[0], "width_m": round(line.length, 3), **size}
            fields |= {"material": wall.material, "thickness_m": wall.thickness_m}
            host = upper[above[0]][0]
            host.doors.append(Door(**fields)) if wall.label == "door" else host.windows.append(Window(**fields))
        elif line.difference(_around(tall, tall_index, line)).length > 0.1:
            yield wall.model_copy(update=size if wall.label in ("door", "window") else {"height_m": _top_m(size)})
    low = [shapely.linestrings(wall.points_m) for wall, *_ in lower]
    low_index = shapely.STRtree(low)
    for (wall, *_), line in zip(upper, tall, strict=True):
        for gap in shapely.get_parts(line.difference(_around(low, low_index, line))):
            if gap.length > 0.3:
                middle_m = gap.interpolate(0.5, normalized=True).coords[0]
                height_m = _lintel_m(scene, middle_m, waist_m, ceiling_m) - floor_m
                wall.doors.append(Door(at_m=middle_m, width_m=round(gap.length, 3), height_m=height_m, open=True))
        yield wall


def _top_m(size: dict[str, float]) -> float:
    return round(size["base_m"] + size["height_m"], 3)


def _around(lines: list[shapely.LineString], index: shapely.STRtree, line: shapely.LineString) -> shapely.Geometry:
    """A narrow band around those of the lines that come near another, and that do not merely cross it."""
    near = [lines[found] for found in index.query(line, "dwithin", 0.1)]
    bands = shapely.buffer(near, 0.1, cap_style="flat")
    return shapely.union_all(
        bands[shapely.length(shapely.intersection(bands, line)) > np.minimum(0.21, shapely.length(near) / 2)]
    )


def _lintel_m(scene: Scene, point_m: tuple[float, float], low_m: float, high_m: float) -> float:
    """The foot of the upright sheet over a doorway."""
    lowest_m, highest_m = scene.triangles_m.min(axis=1), scene.triangles_m.max(axis=1)
    over = ((lowest_m[:, :2] - 0.1 < point_m) & (highest_m[:, :2] + 0.1 > point_m)).all(axis=1)
    feet_m = lowest_m[over & (lowest_m[:, 2] > low_m), 2]
    return round(float(feet_m.min(initial=high_m - _UNDER_CEILING_M)), 3)
