"""Starting a project from a building's file."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from roomwave.planning import wifi
from roomwave.planning.project import POWER_DBM, AccessPoint, Project, Radio, is_example, scene_of


def new_project(scene_path: str, options: Mapping[str, Any] | None = None) -> Project:
    """A project in the current folder, with any access points that the file holds. `options` are load_scene's."""
    stored = to_jsonable_python(dict(options or {}))
    materials = stored.pop("materials") if isinstance(stored.get("materials"), dict) else {}
    path = scene_path if is_example(scene_path) else Path(scene_path).expanduser().as_posix()
    name = path.partition(":")[2].capitalize() if is_example(path) else Path(path).absolute().stem
    project = Project(name=name, scene=path, scene_options=stored, materials=materials)
    points: dict[str, AccessPoint] = {}
    for index, point in enumerate(scene_of(project, Path()).source.get("access_points", ()), 1):
        own = point["name"] if point["name"] not in points else f"{point['name']} ({index})"
        radios = tuple(map(_radio, point["radios"])) or (Radio(),)
        points[own] = AccessPoint(name=own, position_m=point["position_m"], radios=radios)
    return project.changed(access_points=list(points.values()))


def _radio(stated: Mapping[str, Any]) -> Radio:
    """Where a file gives no channel, the name of the antenna may still tell the band."""
    named = re.search(r"(?i)(2\.4|5|6) ?GHz", stated["antenna"] or "")
    band = wifi.band_at(stated["frequency_hz"] or 0) or wifi.as_band(named[1] if named else 5)
    radio = Radio(band=band, power_dbm=POWER_DBM if stated["power_dbm"] is None else stated["power_dbm"])
    channel = round(((stated["frequency_hz"] or 0) / 1e6 - wifi.BANDS[band].base_mhz) / 5)
    with suppress(ValueError):
        return radio.changed(channel=channel, width_mhz=stated["width_mhz"])
    return radio
