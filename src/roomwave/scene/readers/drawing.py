"""Drawings in PNG, JPEG and PDF: scaled by two points and their distance, with walls traced from the picture."""

import math
from pathlib import Path

import shapely

from roomwave.errors import InputError
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import Drawing, Plan, Wall, Window
from roomwave.scene.plan.build import MAX_SPAN_M
from roomwave.scene.plan.strokes import as_point
from roomwave.scene.readers.drafting import Draft
from roomwave.scene.readers.pictures import Picture, read_picture
from roomwave.scene.scene import Scene

MIN_SPAN_M = 2.0
MAX_PIXEL_M = 0.25

type Scale = tuple[tuple[float, float], tuple[float, float], float]  # two pixels, and the metres between them


def read(
    path: Path,
    *,
    scale: Scale | None = None,
    page: int = 1,
    materials: Overrides | None = None,
    height_m: float | None = None,
    ceiling: bool = True,
) -> Scene:
    if scale is None:
        unit = "points (1/72 inch)" if path.suffix.lower() == ".pdf" else "pixels"
        raise InputError(
            f"{path} is a drawing and needs a scale: two places in {unit} and the metres between them, "
            "like --scale 120,80,940,80,12.5 or scale=((120, 80), (940, 80), 12.5). Or set it in `roomwave view`."
        )
    draft = Draft(path, materials, height_m, ceiling)
    drawing = Drawing(path=str(path.resolve()), metres_per_pixel=metres_per_pixel(scale), page=1)
    walls = traced_walls(draft, read_picture(path, page), drawing.metres_per_pixel)
    return draft.scene([draft.storey(walls, drawing=drawing.model_copy(update={"page": page}))])


def metres_per_pixel(scale: Scale) -> float:
    try:
        (x0, y0), (x1, y1), distance_m = scale
        pixel_m = distance_m / math.hypot(x1 - x0, y1 - y0)
    except TypeError, ValueError, ZeroDivisionError:
        pixel_m = math.nan
    if not 0 < pixel_m < math.inf:
        raise InputError(
            f"The scale is {scale!r}. Give two different pixels and a distance above 0: ((120, 80), (940, 80), 12.5)."
        )
    return pixel_m


def trace(picture: Picture, pixel_m: float) -> Plan:
    """A plan of the picture's walls, perhaps of none, with the picture's lower left corner at the origin."""
    draft = Draft(Path("drawing"), None)
    return draft.plan([draft.storey(traced_walls(draft, picture, pixel_m))])


def traced_walls(draft: Draft, picture: Picture, pixel_m: float) -> list[Wall]:
    from roomwave.scene.tracing.drawings import trace_drawing

    span_m, image_pixel_m = max(picture.width, picture.height) * pixel_m, picture.width * pixel_m / picture.image.width
    if not MIN_SPAN_M <= span_m <= MAX_SPAN_M or image_pixel_m > MAX_PIXEL_M:
        raise InputError(
            f"At this scale the drawing spans {span_m:,.4g} m, at {image_pixel_m:.3g} m a pixel. Tracing needs "
            f"{MIN_SPAN_M:g} to {MAX_SPAN_M:,.0f} m and pixels under {MAX_PIXEL_M} m: give the distance in metres."
        )
    traced = trace_drawing(picture.image, image_pixel_m)
    walls = draft.walls(traced.walls)
    hosts = shapely.STRtree([shapely.linestrings(wall.points_m) for wall in walls])
    for window in traced.windows:
        middle_m, width_m = as_point(window.at(window.length_m / 2)), round(window.length_m, 2)
        glass = draft.build("window", "window", area_m2=1.3 * width_m)
        walls[hosts.nearest(shapely.points(middle_m))].windows.append(Window(at_m=middle_m, width_m=width_m, **glass))
    draft.notes.append("The walls are traced from the picture, and doorways left open. Check them in `roomwave view`.")
    return walls
