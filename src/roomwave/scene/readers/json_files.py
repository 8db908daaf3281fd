"""JSON scans: telling Apple RoomPlan's from Meta Quest's."""

import json
from pathlib import Path

from roomwave.errors import InputError
from roomwave.scene.assembly import scene_of_soup
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import parsing
from roomwave.scene.readers.quest import quest_soup
from roomwave.scene.readers.roomplan import roomplan_soup
from roomwave.scene.scene import Scene


def read(
    path: Path, materials: Overrides, units: str | float | None = None, up: str | None = None, ceiling: bool = True
) -> Scene:
    with parsing(path, "a RoomPlan or Quest scan"):
        capture = json.loads(path.read_text(encoding="utf-8-sig"))
        match capture:
            case {"spatialEntities": list(entities)}:
                soup = quest_soup(entities, path)
            case {"walls": list()} | {"rooms": list()}:
                soup = roomplan_soup(capture)
            case _:
                raise InputError(
                    f"{path} is JSON, but neither a RoomPlan scan (with walls) nor a Quest capture "
                    "(with spatialEntities). Export the scan again, or give the file its own format's suffix."
                )
    return scene_of_soup(soup, path, materials, units, up, ceiling, (1.0, "y"), trusted=True)
