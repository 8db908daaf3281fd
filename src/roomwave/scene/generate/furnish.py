"""Furniture, and where it goes."""

import cmath
import math
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.outlines import point_in
from roomwave.scene.plan.model import Furniture


class Item(NamedTuple):
    size_m: tuple[float, float, float]  # width, depth and height of a usual one
    material: str
    thickness_m: float
    colour: tuple[int, int, int]
    against_wall: bool = True
    base_m: float = 0.0
    shape: Literal["box", "table", "seat", "shelves"] = "box"


# fmt: off
ITEMS = {
    "table": Item((1.6, 0.85, 0.74), "wood", 0.03, (170, 130, 90), False, shape="table"),
    "desk": Item((1.6, 0.8, 0.74), "chipboard", 0.03, (205, 185, 150), shape="table"),
    "chair": Item((0.48, 0.48, 0.9), "wood", 0.02, (110, 85, 65), False, shape="seat"),
    "office chair": Item((0.58, 0.58, 1.0), "wood", 0.05, (45, 48, 55), False, shape="seat"),
    "sofa": Item((2.0, 0.9, 0.8), "wood", 0.08, (105, 115, 130)),
    "bed": Item((1.5, 2.0, 0.55), "wood", 0.08, (215, 215, 225)),
    "cabinet": Item((1.0, 0.45, 1.1), "chipboard", 0.02, (200, 180, 150)),
    "wardrobe": Item((1.5, 0.6, 2.05), "chipboard", 0.02, (225, 220, 210)),
    "storage cabinet": Item((0.95, 0.45, 1.85), "metal", 0.002, (150, 155, 160)),
    "bookshelf": Item((1.2, 0.33, 1.9), "wood", 0.025, (150, 110, 75), shape="shelves"),
    "shelf": Item((1.0, 0.28, 0.6), "wood", 0.02, (190, 160, 120), base_m=1.3, shape="shelves"),
    "kitchen counter": Item((2.2, 0.6, 0.9), "chipboard", 0.03, (185, 180, 170)),
    "kitchen cabinet": Item((1.6, 0.35, 0.7), "chipboard", 0.02, (235, 232, 225), base_m=1.45),
    "refrigerator": Item((0.65, 0.65, 1.8), "metal", 0.002, (220, 224, 228)),
    "heater": Item((1.1, 0.1, 0.6), "metal", 0.002, (238, 238, 232), base_m=0.15),
    "whiteboard": Item((1.8, 0.03, 1.1), "metal", 0.002, (248, 248, 248), base_m=0.9),
    "tv": Item((1.2, 0.06, 0.7), "metal", 0.002, (22, 22, 26), base_m=0.95),
    "monitor": Item((0.58, 0.06, 0.4), "metal", 0.002, (28, 28, 32), base_m=0.86),
    "picture": Item((0.7, 0.03, 0.55), "glass", 0.003, (140, 120, 130), base_m=1.35),
    "box": Item((0.5, 0.4, 0.4), "chipboard", 0.005, (185, 150, 105), False),
    "plant": Item((0.45, 0.45, 1.1), "wood", 0.03, (65, 115, 60), False),
    "trash can": Item((0.32, 0.32, 0.5), "metal", 0.002, (90, 92, 96)),
    "sink": Item((0.65, 0.48, 0.85), "marble", 0.02, (244, 244, 244)),
    "toilet": Item((0.42, 0.68, 0.75), "marble", 0.02, (246, 246, 244)),
    "shower wall": Item((0.9, 0.9, 2.0), "glass", 0.008, (195, 215, 220)),
    "machine": Item((2.2, 1.4, 1.8), "metal", 0.005, (90, 120, 150), False),
    "crate": Item((1.2, 1.0, 1.3), "wood", 0.1, (180, 150, 100), False),
}
USES: dict[str, dict[str, float]] = {
    "office": {"desk": 4, "office chair": 3, "cabinet": 2, "storage cabinet": 1.5, "bookshelf": 1.5, "whiteboard": 1,
               "table": 0.7, "heater": 1, "plant": 0.5, "box": 0.7, "trash can": 0.7},
    "meeting": {"table": 3, "chair": 6, "whiteboard": 1.5, "tv": 1, "cabinet": 1, "heater": 1, "plant": 0.5},
    "living": {"sofa": 2, "table": 1.5, "chair": 2, "tv": 1, "cabinet": 1.5, "bookshelf": 1.5, "shelf": 1,
               "picture": 1, "plant": 1, "heater": 1},
    "bedroom": {"bed": 2.5, "wardrobe": 2, "desk": 1, "chair": 1, "cabinet": 1.5, "shelf": 1, "picture": 1,
                "heater": 1, "box": 0.7},
    "kitchen": {"kitchen counter": 3, "kitchen cabinet": 2.5, "refrigerator": 1.5, "table": 1, "chair": 2, "sink": 0.7,
                "trash can": 0.7},
    "bathroom": {"sink": 2, "toilet": 2, "shower wall": 1.5, "cabinet": 1, "heater": 1, "shelf": 1},
    "workshop": {"machine": 2, "crate": 2, "storage cabinet": 2, "table": 2, "box": 2, "bookshelf": 1},
}
# fmt: on


def furnish(dice: Dice, room: shapely.Polygon, use: str, count: int, height_m: float) -> list[Furniture]:
    """Up to `count` things that suit the room's use, inside it and clear of each other."""
    corners = (shapely.get_coordinates(shapely.orient_polygons(room).exterior) @ (1, 1j)).tolist()
    edges = [(start, end - start) for start, end in pairwise(corners) if end != start]
    lengths_m = [abs(edge) for _, edge in edges]
    drafts, outlines = [], []
    for _ in range(2 * count):
        item = ITEMS[label := dice.pick(USES[use])]
        width_m, depth_m, tall_m = (size_m * dice.uniform(0.82, 1.2) for size_m in item.size_m)
        start, edge = dice.choices(edges, lengths_m)[0]
        heading = -edge / abs(edge)  # which puts its back, at +y, to the wall
        if item.against_wall and dice.chance(0.9):
            middle = start + edge * dice.random() - 1j * heading * (depth_m / 2 + dice.uniform(0.03, 0.15))
        else:
            middle = complex(*point_in(dice, room))
            heading *= cmath.exp(1j * dice.uniform(-3, 3) * dice.chance(0.3))
        size_m = (width_m, depth_m, max(min(tall_m, height_m - item.base_m - 0.1), 0.05))
        drafts.append((label, middle, size_m, math.degrees(cmath.phase(heading))))
        outlines.append([middle + heading * complex(x * width_m, y * depth_m) / 2 for x, y in _SQUARE])
    footprints = shapely.polygons(np.array(outlines, complex).view(float).reshape(-1, 4, 2))
    clashes = shapely.intersects(footprints[:, None], footprints)
    kept: list[int] = []
    for index in np.flatnonzero(shapely.contains(room, footprints)).tolist():
        if len(kept) < count and not clashes[index, kept].any():
            kept.append(index)
    return [placed(*drafts[index]) for index in kept]


_SQUARE = ((-1, -1), (1, -1), (1, 1), (-1, 1))


def placed(label: str, middle: complex, size_m: tuple[float, float, float], angle_deg: float) -> Furniture:
    item = ITEMS[label]
    return Furniture(
        label=label,
        at_m=(middle.real, middle.imag),
        size_m=size_m,
        angle_deg=angle_deg,
        shape=item.shape,
        base_m=item.base_m,
        material=item.material,
        thickness_m=item.thickness_m,
    )


def in_rows(
    dice: Dice,
    area: shapely.Geometry,
    size_m: tuple[float, float, float],
    gaps_m: tuple[float, float],
    share: float = 1.0,
    **fields: Any,
) -> list[Furniture]:
    """Equal things on a grid, wherever they fit in the area; `share` of the places are taken."""
    if area.is_empty:
        return []
    if dice.chance(0.5):
        size_m, gaps_m = (size_m[1], size_m[0], size_m[2]), gaps_m[::-1]
    x0, y0, x1, y1 = area.bounds
    half_x, half_y = size_m[0] / 2, size_m[1] / 2
    x, y = np.meshgrid(
        np.arange(x0 + half_x + dice.uniform(0.01, 0.6), x1, size_m[0] + gaps_m[0]),
        np.arange(y0 + half_y + dice.uniform(0.01, 0.6), y1, size_m[1] + gaps_m[1]),
    )
    shapely.prepare(area)
    fits = shapely.contains(area, shapely.box(x - half_x, y - half_y, x + half_x, y + half_y))
    places_m = zip(x[fits].tolist(), y[fits].tolist(), strict=True)
    return [Furniture(at_m=at_m, size_m=size_m, **fields) for at_m in places_m if dice.chance(share)]
