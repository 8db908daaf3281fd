"""Open-RMF building files, as its traffic editor saves them."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.plan import Door, Drawing, PlanStorey
from roomwave.scene.plan.model import Point
from roomwave.scene.plan.strokes import as_point
from roomwave.scene.readers.drafting import Draft
from roomwave.scene.readers.inputs import optional_file, parsing
from roomwave.scene.readers.pictures import picture_size
from roomwave.scene.scene import Scene

# As RMF's own simulations build them.
WALL_HEIGHT_M, WALL_THICKNESS_M, DOOR_HEIGHT_M = 2.5, 0.1, 2.2

type _Level = dict[str, Any]


class _Frame(NamedTuple):
    """From a level's coordinates, as x + jy with y up, to metres."""

    factor: complex
    shift: complex = 0j


def read_fields(fields: dict[str, Any], draft: Draft) -> Scene:
    system = fields.get("coordinate_system", "reference_image")
    if system not in ("reference_image", "cartesian_meters"):
        raise InputError(f"{draft.path} is in {system} coordinates. Save it in reference_image or cartesian_meters.")
    y_up = 1j if system == "cartesian_meters" else -1j
    draft.usual_height_m = WALL_HEIGHT_M
    with parsing(draft.path, "an Open-RMF building"):
        levels = dict(sorted(fields["levels"].items(), key=lambda entry: float(entry[1].get("elevation", 0))))
        reference = levels.get(fields.get("reference_level_name")) or next(iter(levels.values()))
        storeys = []
        for name, level in levels.items():
            frame = _Frame(1) if y_up == 1j else _frame(level, reference)
            if frame is None:
                raise InputError(f"Level {name} of {draft.path} has no scale. Add a measurement in the traffic editor.")
            storeys.append(_storey(draft, str(name), level, frame, y_up))
        if count := sum(len(level.get("models") or ()) for level in levels.values()) + len(fields.get("lifts") or ()):
            draft.notes.append(f"{count} models and lifts are left out, since the file does not give their shapes.")
        return draft.scene(storeys)


def _frame(level: _Level, reference: _Level) -> _Frame | None:
    """Two or more fiducials place a level over the reference level; otherwise its own measurements scale it."""
    own, theirs = ({name: complex(x, -y) for x, y, name in each.get("fiducials") or ()} for each in (level, reference))
    shared = [name for name in own if name in theirs]
    if level is not reference and len(shared) >= 2 and (base := _frame(reference, reference)):
        source, target = np.array([[own[name], 1] for name in shared]), np.array([theirs[name] for name in shared])
        return _Frame(*np.linalg.lstsq(source, target * base.factor)[0].tolist())
    vertices = [complex(*vertex[:2]) for vertex in level.get("vertices") or ()]
    scales = [
        float(parameters["distance"][1]) / abs(vertices[first] - vertices[second])
        for first, second, parameters in level.get("measurements") or ()
    ]
    return _Frame(sum(scales) / len(scales)) if scales else None


def _storey(draft: Draft, name: str, level: _Level, frame: _Frame, y_up: complex) -> PlanStorey:
    vertices_m = [as_point(frame.factor * (x + y * y_up) + frame.shift) for x, y, *_ in level.get("vertices") or ()]
    walls = []
    for first, second, parameters in level.get("walls") or ():
        is_glass = parameters.get("alpha", (3, 1))[1] < 1
        texture = "glass" if is_glass else str(parameters.get("texture_name", (1, "wall"))[1])
        walls.append(draft.wall([vertices_m[first], vertices_m[second]], texture, 0 if is_glass else WALL_THICKNESS_M))
    for first, second, _ in level.get("doors") or ():
        ends_m = [vertices_m[first], vertices_m[second]]
        if width_m := shapely.linestrings(ends_m).length:
            leaf = draft.build("door", "door", area_m2=width_m * DOOR_HEIGHT_M)
            door = Door(at_m=width_m / 2, width_m=width_m, height_m=DOOR_HEIGHT_M, **leaf)
            walls.append(draft.wall(ends_m, thickness_m=WALL_THICKNESS_M, doors=[door]))
    storey = draft.storey(walls, name=name, floor_m=level.get("elevation", 0))
    floors, holes = (
        [[vertices_m[index] for index in polygon["vertices"]] for polygon in level.get(key) or ()]
        for key in ("floors", "holes")
    )
    storey.outline_m = _outline_m(floors)
    if storey.floor:
        storey.floor.holes_m = [hole for hole in holes if len(hole) > 2]
    picture = optional_file(draft.path.parent / (level.get("drawing") or {}).get("filename", ""))
    if picture and y_up == -1j and abs(frame.factor.imag) < 1e-3 * abs(frame.factor):
        origin_m = as_point(frame.factor * -1j * picture_size(picture)[1] + frame.shift)
        storey.drawing = Drawing(path=str(picture.resolve()), metres_per_pixel=abs(frame.factor), origin_m=origin_m)
    return storey


def _outline_m(floors_m: list[list[Point]]) -> list[Point] | None:
    """The edge of the floor polygons, if they make one piece."""
    area = shapely.union_all([shapely.Polygon(ring_m).buffer(0) for ring_m in floors_m if len(ring_m) > 2])
    return list(area.exterior.coords)[:-1] if area.geom_type == "Polygon" and not area.is_empty else None
