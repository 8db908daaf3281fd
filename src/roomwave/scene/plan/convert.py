"""Making plans from scenes, and one plan from several."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.labels import label_for
from roomwave.scene.materials import MATERIALS, Material
from roomwave.scene.plan.model import MAX_THICKNESS_M, Door, OwnMaterial, Plan, PlanStorey, Point, Slab, Wall, Window
from roomwave.scene.plan.strokes import Stroke, as_point, runs
from roomwave.scene.scene import Scene
from roomwave.scene.storeys import Storey

_WAIST_M = 1.213  # a height that doors and windows both reach, and at which no model has an edge
_UNDER_CEILING_M = 0.213
_TOLERANCE_M = 0.01
_SAME_WALL_M = 0.1
_WALLS = ("wall", "door", "window", "column")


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
    for storey, above in zip_longest(scene.storeys, scene.storeys[1:]):
        floor, ceiling = (_slab(scene, names, z_m) for z_m in storey)
        floor_m, top_m = round(storey.floor_m, 4), round(min(storey.ceiling_m, above.floor_m if above else math.inf), 4)
        height_m = round(min(max(top_m - floor_m, 0.5), 100), 4)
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


class _Cut:
    """The walls that a level plane meets, each as high as the sheets of its kind that stand on its line."""

    def __init__(self, scene: Scene, names: list[str], storey: Storey, z_m: float) -> None:
        labels = [label_for(label) or "wall" for label in scene.labels]
        lowest_m, highest_m = scene.triangles_m[..., 2].min(axis=1), scene.triangles_m[..., 2].max(axis=1)
        is_wall = np.isin(labels, _WALLS)[scene.label_ids] & (abs(scene.normals[:, 2]) < 0.5)
        upright = np.flatnonzero(is_wall & (highest_m > storey.floor_m + 0.01) & (lowest_m < storey.ceiling_m - 0.01))
        standing = shapely.STRtree(shapely.linestrings(scene.triangles_m[upright, :, :2]))
        groups = defaultdict(list)
        for line_m, face in zip(*scene.cut(z_m), strict=True):
            if is_wall[face] and (stroke := Stroke(*(line_m.round(5) @ (1, 1j)).tolist())).length_m:
                groups[scene.label_ids[face], scene.material_ids[face], _thickness_m(scene, face)].append(stroke)
        self.walls: list[Wall] = []
        for (label, material, thickness_m), strokes in groups.items():
            for points_m, *_ in runs(strokes, _TOLERANCE_M):
                if (line := shapely.linestrings(points_m)).length > 3 * _TOLERANCE_M:
                    faces = upright[standing.query(_band(line, 2 * _TOLERANCE_M), "intersects")]
                    faces = faces[(scene.label_ids[faces] == label) & (scene.material_ids[faces] == material)]
                    foot_m = max(lowest_m[faces].min(initial=z_m), storey.floor_m)
                    top_m = min(highest_m[faces].max(initial=z_m), storey.ceiling_m)
                    make = {"material": names[material], "thickness_m": thickness_m, "label": labels[label]}
                    size = {"base_m": round(foot_m - storey.floor_m, 3), "height_m": round(top_m - foot_m, 3)}
                    self.walls.append(Wall.model_validate({"points_m": points_m, **make, **size}))
        self.lines = np.array([shapely.linestrings(wall.points_m) for wall in self.walls], object)
        self._index = shapely.STRtree(self.lines)

    def along(self, line: shapely.LineString) -> Iterator[tuple[Wall | None, shapely.LineString]]:
        """The stretches of a line, each with the wall that runs along it, if any does."""
        for near in sorted(self._index.query(line, "dwithin", _SAME_WALL_M), key=lambda near: -self.lines[near].length):
            band = self.lines[near].buffer(_SAME_WALL_M, cap_style="flat")
            shared = line.intersection(band)
            if shared.length > min(2.1 * _SAME_WALL_M, self.lines[near].length / 2):  # not one that only crosses it
                yield from ((self.walls[near], stretch) for stretch in _stretches(shared))
                line = line.difference(band)
        yield from ((None, stretch) for stretch in _stretches(line))


def _stretches(lines: shapely.Geometry) -> list[shapely.LineString]:
    return [part for part in shapely.get_parts(shapely.line_merge(lines)) if part.length > 3 * _TOLERANCE_M]


def _band(line: shapely.LineString, half_m: float) -> shapely.Polygon:
    """Around a line, but short of its ends, where other walls begin."""
    return line.buffer(half_m, cap_style="flat").difference(line.boundary.buffer(1.4 * half_m, quad_segs=2))


def _middle_m(line: shapely.LineString) -> Point:
    return as_point(complex(*line.interpolate(0.5, normalized=True).coords[0]))


def _walls(scene: Scene, names: list[str], storey: Storey) -> Iterator[Wall]:
    """Two cuts tell it all: what the upper one meets reaches the ceiling, and the lower one shows its openings."""
    floor_m, ceiling_m = storey
    waist_m = floor_m + min(_WAIST_M, (ceiling_m - floor_m) / 2)
    lower, upper = (_Cut(scene, names, storey, z_m) for z_m in (waist_m, max(ceiling_m - _UNDER_CEILING_M, waist_m)))
    for wall, line in zip(lower.walls, lower.lines, strict=True):
        for host, stretch in upper.along(line):
            if host is None:
                yield wall.model_copy(update={"points_m": [as_point(complex(*xy)) for xy in stretch.coords]})
            elif (host.label, host.material) != (wall.label, wall.material):
                fields = wall.model_dump(include={"base_m", "height_m", "material", "thickness_m"})
                fields |= {"at_m": _middle_m(stretch), "width_m": round(stretch.length, 3)}
                if wall.label == "door":
                    host.doors.append(Door(**fields))
                else:
                    host.windows.append(Window(**fields))
    for wall, line in zip(upper.walls, upper.lines, strict=True):
        stretches = list(lower.along(line))
        for gap in (stretch for below, stretch in stretches if below is None and stretch.length > 0.3):
            height_m = round(_lintel_m(scene, _middle_m(gap), waist_m, ceiling_m) - floor_m, 3)
            wall.doors.append(Door(at_m=_middle_m(gap), width_m=round(gap.length, 3), height_m=height_m, open=True))
        # A scrap with nothing under it is a ripple in a scanned ceiling.
        if line.length > 0.5 or any(below for below, _ in stretches):
            yield wall.model_copy(update={"base_m": 0.0, "height_m": None})


def _lintel_m(scene: Scene, point_m: Point, low_m: float, high_m: float) -> float:
    """The foot of the upright sheet over a doorway."""
    lowest_m, highest_m = scene.triangles_m.min(axis=1), scene.triangles_m.max(axis=1)
    over = ((lowest_m[:, :2] - 0.1 < point_m) & (highest_m[:, :2] + 0.1 > point_m)).all(axis=1)
    feet_m = lowest_m[over & (lowest_m[:, 2] > low_m), 2]
    return float(feet_m.min(initial=high_m - _UNDER_CEILING_M))
