"""What the page draws of the building: a storey's plan, its mesh, and one surface."""

from typing import Any

import numpy as np

from roomwave.planning.project import Project
from roomwave.scene.edits import surface_at
from roomwave.scene.plan import Plan
from roomwave.scene.plan.walls import centre_line_m
from roomwave.scene.scene import Scene

CUT_HEIGHT_M = 1.21  # through windows and over desks, and not at a round height, where edges lie
OPEN_HEIGHT_M = 2.31  # the 3D view is cut off here, over the doors and under the ceiling
_FLOOR_M = 0.15  # a level face this near to the storey's floor is part of it


def plan_of(project: Project, scene: Scene) -> Plan | None:
    """The project's own plan, or else the one that its scene was built from."""
    fields = scene.source.get("plan")
    return project.plan or (Plan.model_validate(fields) if fields else None)


def storey_plan(project: Project, scene: Scene, storey: int) -> dict[str, Any]:
    plan = plan_of(project, scene)
    z_m = _height_m(scene, storey, CUT_HEIGHT_M)
    segments_m, faces = scene.cut(z_m)
    floor_m = scene.storeys[storey].floor_m
    names = [each.name for each in plan.storeys] if plan else [None] * len(scene.storeys)
    return {
        "storey": storey,
        "storeys": [
            {"name": name or f"Storey {index}", "floor_m": level.floor_m, "ceiling_m": level.ceiling_m}
            for index, (name, level) in enumerate(zip(names, scene.storeys, strict=True))
        ],
        "is_empty": not len(scene),
        "bounds_m": scene.bounds_m[:, :2].ravel().tolist(),
        "notes": scene.notes,
        "plan": None if project.plan else scene.source.get("plan"),
        "arcs": [
            {"points_m": wall.points_m, "line_m": centre_line_m(wall)}
            for wall in (plan.storeys[storey].walls if plan else ())
            if wall.curved
        ],
        "cut": {
            "segments_m": segments_m,
            "thickness_m": scene.thickness_m[faces],
            "material_ids": scene.material_ids[faces].astype(np.int32),
            "materials": [material.name for material in scene.materials],
        },
        "floor_m": _level_faces_m(scene, floor_m - _FLOOR_M, floor_m + _FLOOR_M),
        "furniture_m": _level_faces_m(scene, floor_m + _FLOOR_M, z_m),
    }


def storey_mesh(scene: Scene, storey: int) -> dict[str, Any]:
    """The faces up to where the storey is cut open, counted from `origin_m`."""
    top_m = _height_m(scene, storey, OPEN_HEIGHT_M)
    origin_m = np.append(scene.bounds_m[:, :2].mean(axis=0), scene.storeys[storey].floor_m)
    faces = scene.triangles_m[:, :, 2].min(axis=1) < top_m
    return {
        "origin_m": origin_m.tolist(),
        "top_m": top_m - origin_m[2],
        "corners_m": (scene.triangles_m[faces] - origin_m).astype(np.float32),
        "colours": scene.colours[faces],
        "outline_m": scene.cut(top_m)[0] - origin_m[:2],
    }


def surface(scene: Scene, storey: int, at_m: tuple[float, float]) -> dict[str, Any]:
    """The surface at a point of the storey's plan."""
    point_m = (*at_m, _height_m(scene, storey, CUT_HEIGHT_M))
    faces = surface_at(scene, point_m)
    segments_m, cut_faces = scene.cut(point_m[2])
    first = faces.argmax()
    return {
        "at_m": point_m,
        "label": scene.labels[scene.label_ids[first]],
        "material": scene.materials[scene.material_ids[first]].name,
        "thickness_m": np.median(scene.thickness_m[faces]),
        "area_m2": scene.areas_m2[faces].sum(),
        "segments_m": segments_m[faces[cut_faces]],
    }


def _height_m(scene: Scene, storey: int, above_floor_m: float) -> float:
    level = scene.storeys[storey]
    return level.floor_m + min(above_floor_m, 0.85 * (level.ceiling_m - level.floor_m))


def _level_faces_m(scene: Scene, low_m: float, high_m: float) -> np.ndarray:  # [faces, 3, 2]
    """All anticlockwise, so that faces which overlap fill as one shape."""
    z_m, up = scene.triangles_m[:, 0, 2], scene.normals[:, 2]
    faces = (np.abs(up) > 0.9) & (low_m <= z_m) & (z_m < high_m)
    corners_m = scene.triangles_m[faces, :, :2]
    return np.where(up[faces, None, None] > 0, corners_m, corners_m[:, ::-1])
