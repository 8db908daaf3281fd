"""ROS occupancy maps: a picture, and a YAML file that scales it."""

import cmath
from typing import Any, Literal

import numpy as np
import shapely
from pydantic import BaseModel, Field, ValidationError

from roomwave.errors import InputError
from roomwave.scene.plan import Drawing
from roomwave.scene.plan.file import first_fault
from roomwave.scene.plan.model import Coordinate
from roomwave.scene.plan.strokes import as_lines, as_point
from roomwave.scene.readers.drafting import Draft
from roomwave.scene.readers.inputs import input_file
from roomwave.scene.readers.pictures import read_picture
from roomwave.scene.scene import Scene


class _Settings(BaseModel, allow_inf_nan=False):
    image: str
    resolution: float = Field(gt=0, le=1)
    origin: tuple[Coordinate, Coordinate, float] = (0.0, 0.0, 0.0)
    negate: bool = False
    occupied_thresh: float = 0.65
    free_thresh: float = 0.196
    mode: Literal["trinary", "scale", "raw"]


def read_fields(fields: dict[str, Any], draft: Draft) -> Scene:
    from roomwave.scene.tracing.occupancy import trace_occupancy

    try:
        settings = _Settings.model_validate(fields | {"mode": str(fields.get("mode") or "trinary").lower()})
    except ValidationError as error:
        raise InputError(f"{draft.path}: {first_fault(error)}") from None
    image = input_file(draft.path.parent / settings.image)
    occupied, free = _cells(np.asarray(read_picture(image, transparent=_UNKNOWN_GREY).image.convert("L")), settings)
    x_m, y_m, yaw_rad = settings.origin
    origin, turn = complex(x_m, y_m), cmath.exp(1j * yaw_rad)
    strokes = [
        stroke._replace(start=origin + stroke.start * turn, end=origin + stroke.end * turn)
        for stroke in trace_occupancy(occupied, free, settings.resolution)
    ]
    storey = draft.storey(draft.walls(strokes))
    if strokes and (hull := shapely.multilinestrings(as_lines(strokes)).convex_hull).area:
        # A robot never sees every outer wall, so the walls enclose nothing for sure.
        storey.outline_m = [as_point(complex(*corner_m)) for corner_m in hull.exterior.coords[:-1]]
    if not yaw_rad:
        storey.drawing = Drawing(path=str(image.resolve()), metres_per_pixel=settings.resolution, origin_m=(x_m, y_m))
    draft.notes.append("All that the laser met is taken for wall, furniture too. `roomwave view` can correct that.")
    return draft.scene([storey])


_UNKNOWN_GREY = 205


def _cells(grey: np.ndarray, settings: _Settings) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are occupied, and which are free."""
    values = np.arange(256)
    if settings.mode == "raw":
        chance = np.where(values <= 100, values / 100, np.nan)
    else:
        chance = values / 255 if settings.negate else 1 - values / 255
        # ROS 2 saves this grey for unknown cells, with a threshold under which it would read as free.
        chance[_UNKNOWN_GREY] = np.nan
    return (chance > settings.occupied_thresh)[grey], (chance < settings.free_thresh)[grey]
