"""Ekahau projects: their walls with the losses that the planner gave them, and their access points."""

import math
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from roomwave.errors import InputError, unknown
from roomwave.scene.labels import label_for
from roomwave.scene.losses import material_with_losses
from roomwave.scene.materials import MATERIALS
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import Drawing, OwnMaterial, PlanStorey, Slab, Wall
from roomwave.scene.plan.build import MAX_SPAN_M
from roomwave.scene.plan.model import Point
from roomwave.scene.plan.strokes import as_point
from roomwave.scene.readers.drafting import Draft
from roomwave.scene.readers.esx import Archive
from roomwave.scene.readers.inputs import parsing
from roomwave.scene.scene import Scene

_BAND_GHZ = {"TWO": 2.45, "FIVE": 5.5, "SIX": 6.35}  # so that 5.925 GHz lies halfway between the last two
_USUAL_REFLECTANCE = 1 / 9
_USUAL_ANTENNA_HEIGHT_M = 2.4
_AREA = "attenuation area"
_LATTICE_M, _MAX_LATTICE_LINES = 2.0, 12

type _Record = dict[str, Any]


def read(
    path: Path,
    *,
    floor: str | None = None,
    materials: Overrides | None = None,
    height_m: float | None = None,
    ceiling: bool = True,
) -> Scene:
    """`floor` names a floor plan where the project has several buildings. All of its building is read."""
    draft = Draft(path, materials, height_m, ceiling)
    with parsing(path, "an Ekahau project"), Archive(path) as archive:
        floors = _building(archive, path, floor)
        builds = {key: _build(draft, kind) for key, kind in archive.by_id("wallTypes").items()}
        storeys = [_storey(draft, archive, plan, builds) for plan in floors]
        levels_m = draft.plan(storeys).levels_m()
        access_points = [
            access_point
            for plan, (floor_m, _) in zip(floors, levels_m, strict=True)
            for access_point in _access_points(archive, plan, floor_m)
        ]
        if len(floors) > 1:
            draft.notes.append("The floors are stacked with the lower left corners of their plans over each other.")
        if archive.records("attenuationAreas"):
            draft.notes.append(f"Attenuation areas are lattices of sheets, labelled {_AREA!r}, that reflect nothing.")
        return draft.scene(storeys, access_points=access_points)


def _building(archive: Archive, path: Path, name: str | None) -> list[_Record]:
    """The floor plans of one building, the lowest first, each with its "page" and its "level" in the building."""
    levels = {level["floorPlanId"]: level for level in archive.records("buildingFloors")}
    plans: list[_Record] = [
        plan | {"page": page, "level": levels.get(plan["id"], {"buildingId": plan["id"]})}
        for page, plan in enumerate(archive.records("floorPlans"), 1)
    ]
    if not plans:
        raise InputError(f"{path} has no floor plan. Add one in Ekahau, or save the project with a newer release.")
    names = [str(plan.get("name")) for plan in plans]
    named = [plan for plan, own in zip(plans, names, strict=True) if name is None or own.lower() == str(name).lower()]
    if not named:
        raise unknown("floor", name, names)
    if len(buildings := {plan["level"].get("buildingId") for plan in named}) > 1:
        raise InputError(
            f"The floors of {path} ({', '.join(names[:8])}) are not in one building. "
            f"Choose one, like --read-option 'floor={names[0]}', or floor={names[0]!r} in Python."
        )
    plans = [plan for plan in plans if plan["level"].get("buildingId") in buildings]
    for plan in plans:
        if not (isinstance(plan.get("metersPerUnit"), int | float) and 0 < plan["metersPerUnit"] < 1000):
            raise InputError(f"The floor {plan.get('name')!r} of {path} has no scale. Set it in Ekahau.")
    return sorted(plans, key=lambda plan: plan["level"].get("floorNumber", 0))


def _position_m(plan: _Record, location: _Record) -> Point:
    return as_point(complex(location["coord"]["x"], plan["height"] - location["coord"]["y"]) * plan["metersPerUnit"])


def _build(draft: Draft, kind: _Record, label: str | None = None) -> dict[str, Any]:
    """A wall type or a floor type, as keywords for a plan's entry."""
    name, thickness_m = str(kind.get("name") or "wall"), kind.get("thickness") or 0.1
    # "Wall, Elevator" and "Door, Glass" say first what they are.
    label = label or next((word for word in map(label_for, name.split()) if word in ("door", "window")), "wall")
    bands = [band for band in kind.get("propagationProperties") or () if band.get("band") in _BAND_GHZ]
    bands = bands or ([kind | {"band": "TWO"}] if "attenuationFactor" in kind else [])
    build = draft.build(name, label, thickness_m)
    if bands and not (draft.overrides and draft.overrides.get(name, label)):
        losses_db = {_BAND_GHZ[band["band"]]: max(band["attenuationFactor"] * thickness_m, 0) for band in bands}
        reflectance = bands[0].get("reflectionCoefficient", _USUAL_REFLECTANCE)
        while name.lower() in (*MATERIALS, *map(str.lower, draft.materials)):
            name += " (Ekahau)"
        draft.materials[name] = OwnMaterial.of(material_with_losses(name, thickness_m, losses_db, reflectance))
        build = {"material": name, "thickness_m": thickness_m}
    base_m, top_m = max(kind.get("lowerEdge") or 0.0, 0.0), float(kind.get("upperEdge") or 0)
    is_low = base_m < top_m < 100
    return build | {"label": label, "base_m": base_m, "height_m": top_m - base_m if is_low else None}


def _storey(draft: Draft, archive: Archive, plan: _Record, builds: dict[str, dict[str, Any]]) -> PlanStorey:
    points_m = {
        key: _position_m(plan, point["location"])
        for key, point in archive.by_id("wallPoints").items()
        if point["location"]["floorPlanId"] == plan["id"]
    }
    walls = [
        Wall(points_m=[points_m[key] for key in segment["wallPoints"]], **builds[segment["wallTypeId"]])
        for segment in archive.records("wallSegments")
        if all(key in points_m for key in segment["wallPoints"])
    ]
    drawing = Drawing(path=str(draft.path.resolve()), metres_per_pixel=plan["metersPerUnit"], page=plan["page"])
    if not walls and plan.get("imageId"):
        from roomwave.scene.readers.drawing import traced_walls
        from roomwave.scene.readers.pictures import read_picture

        walls = traced_walls(draft, read_picture(draft.path, drawing.page), drawing.metres_per_pixel)
    walls += _attenuation_walls(draft, archive, plan)
    level = plan["level"]
    storey = draft.storey(walls, name=plan.get("name"), drawing=drawing if plan.get("imageId") else None)
    storey.height_m = storey.height_m or level.get("height")
    kind = archive.by_id("floorTypes").get(level.get("floorTypeId", ""), {"name": "floor"})
    build = _build(
        draft, {"thickness": 0.2} | kind | {key: level[key] for key in ("thickness",) if key in level}, "floor"
    )
    storey.floor = Slab(material=build["material"], thickness_m=build["thickness_m"])
    return storey


def _attenuation_walls(draft: Draft, archive: Archive, plan: _Record) -> list[Wall]:
    """Two crossing sets of slabs, each filling half of an area: a ray at any heading has its whole length in them."""
    kinds, walls = archive.by_id("attenuationAreaTypes"), []
    builds: dict[tuple[str, float], dict[str, Any]] = {}
    for area in archive.records("attenuationAreas"):
        if area["floorPlanId"] != plan["id"] or len(area["area"]) < 3:
            continue
        key = area.get("attenuationAreaTypeId") or area["typeId"]
        outline = shapely.Polygon([_position_m(plan, {"coord": corner}) for corner in area["area"]]).buffer(0)
        if outline.length > 4 * MAX_SPAN_M:
            raise InputError(f"An attenuation area of {draft.path} spans over {MAX_SPAN_M:,.0f} m. Check the scale.")
        for line, step_m in _lattice(outline) if outline.area > 0.01 else ():
            if (key, thickness_m := max(round(step_m / 2, 2), 0.01)) not in builds:
                builds[key, thickness_m] = _build(draft, _without_echo(kinds[key], thickness_m), _AREA)
            walls.append(Wall(points_m=list(line.coords), **builds[key, thickness_m]))
    return walls


def _without_echo(kind: _Record, thickness_m: float) -> _Record:
    bands = [band | {"reflectionCoefficient": 0} for band in kind.get("propagationProperties") or ()]
    own = {"name": f"{kind.get('name') or _AREA}, {thickness_m:g} m", "thickness": thickness_m}
    return kind | own | {"propagationProperties": bands, "reflectionCoefficient": 0}


def _lattice(outline: shapely.Geometry) -> Iterator[tuple[shapely.LineString, float]]:
    """Evenly spaced lines across an area, along its length and its width, each with their spacing."""
    corner_m, one_m, _, other_m = np.array(shapely.oriented_envelope(outline).exterior.coords[:4])
    for along_m, across_m in permutations((one_m - corner_m, other_m - corner_m)):
        width_m = float(np.linalg.norm(across_m))
        count = min(math.ceil(width_m / _LATTICE_M), max(_MAX_LATTICE_LINES, math.ceil(width_m / 9)))
        for start_m in corner_m + np.outer((np.arange(count) + 0.5) / count, across_m):
            for line in shapely.get_parts(shapely.LineString([start_m, start_m + along_m]) & outline):
                if line.length > 0.01:
                    yield line, width_m / count


def _access_points(archive: Archive, plan: _Record, floor_m: float) -> Iterator[dict[str, Any]]:
    antennas = archive.by_id("antennaTypes")
    radios: dict[str, list[_Record]] = {}
    for radio in archive.records("simulatedRadios"):
        if radio.get("enabled", True) and radio.get("radioTechnology", "IEEE802_11") == "IEEE802_11":
            radios.setdefault(radio["accessPointId"], []).append(radio)
    for point in archive.records("accessPoints"):
        if (point.get("location") or {}).get("floorPlanId") == plan["id"]:
            own = radios.get(point["id"], [])
            height_m = next((r["antennaHeight"] for r in own if "antennaHeight" in r), _USUAL_ANTENNA_HEIGHT_M)
            yield {
                "name": str(point.get("name") or point["id"]),
                "position_m": [*_position_m(plan, point["location"]), floor_m + height_m],
                "model": " ".join(filter(None, (point.get("vendor"), point.get("model")))),
                "radios": [_radio(radio, antennas.get(radio.get("antennaTypeId", ""), {})) for radio in own],
            }


def _radio(radio: _Record, antenna: _Record) -> dict[str, Any]:
    channels_mhz = radio.get("channelByCenterFrequencyDefinedNarrowChannels") or [
        5950 + 5 * number if antenna.get("frequencyBand") == "SIX" else (2407 if number < 15 else 5000) + 5 * number
        for number in radio.get("channel") or ()
    ]
    return {
        "frequency_hz": 1e6 * channels_mhz[0] if channels_mhz else None,
        "width_mhz": 20 * max(len(channels_mhz), 1),
        "power_dbm": radio.get("transmitPower"),
        "antenna": antenna.get("name"),
    }
