"""Single furnished rooms like those of ScanNet++: closed, labelled and coloured."""

import numpy as np
import shapely

from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.furnish import ITEMS, furnish, placed
from roomwave.scene.generate.outlines import ring_m
from roomwave.scene.plan.build import plan_parts
from roomwave.scene.plan.model import Door, Plan, PlanStorey, Slab, Wall, Window
from roomwave.scene.scene import Scene
from roomwave.scene.storeys import Storey

_USES = {"office": 4, "meeting": 1.5, "living": 2, "bedroom": 2, "kitchen": 1.5, "bathroom": 0.5, "workshop": 0.5}
_COLOURS = {label: item.colour for label, item in ITEMS.items()}


def generate_room(seed: int) -> Scene:
    """A room of 3 to 7 m a side with a corner at the origin. Each label always has the same material."""
    dice = Dice(f"room {seed}")
    length_m, width_m, height_m = dice.uniform(3, 7), dice.uniform(3, 7), dice.uniform(2.4, 3.2)
    outline = shapely.box(0, 0, length_m, width_m)
    for x_m, y_m in dice.sample([(length_m, 0), (0, width_m), (length_m, width_m)], dice.pick({0: 5, 1: 4, 2: 1})):
        x_reach_m, y_reach_m = length_m * dice.uniform(0.08, 0.4), width_m * dice.uniform(0.08, 0.4)
        outline = outline.difference(shapely.box(x_m - x_reach_m, y_m - y_reach_m, x_m + x_reach_m, y_m + y_reach_m))
    corners_m = ring_m(outline.exterior)
    walls = [
        Wall(points_m=[start_m, end_m], material="concrete", thickness_m=0.2)
        for start_m, end_m in zip(corners_m, corners_m[1:] + corners_m[:1], strict=True)
    ]
    long_walls = [(wall, span_m) for wall in walls if (span_m := shapely.linestrings(wall.points_m).length) > 1.5]
    (entrance, span_m), *glazed = dice.sample(long_walls, min(len(long_walls), dice.pick({1: 1, 2: 5, 3: 2})))
    entrance.doors = [Door(at_m=dice.uniform(0.6, span_m - 0.6))]
    for wall, span_m in glazed:
        pane_m = span_m * dice.uniform(0.25, 0.8)
        wall.windows = [Window(at_m=dice.uniform(pane_m / 2 + 0.1, span_m - pane_m / 2 - 0.1), width_m=pane_m)]

    use = dice.pick(_USES)
    furniture = furnish(dice, outline, use, round(4 + outline.area * dice.uniform(0.25, 0.6)), height_m)
    for desk in [piece for piece in furniture if piece.label == "desk" and dice.chance(0.7)]:
        furniture.append(placed("monitor", complex(*desk.at_m), ITEMS["monitor"].size_m, desk.angle_deg))
    ceiling = Slab(material="ceiling_board", thickness_m=0.02)
    storey = PlanStorey(height_m=height_m, outline_m=corners_m, ceiling=ceiling, walls=walls, furniture=furniture)

    rng = np.random.default_rng(dice.getrandbits(64))
    parts = []
    for part in plan_parts(Plan(storeys=[storey])):
        usual = (228, 225, 216) if part.label == "wall" else _COLOURS.get(part.label, part.colour)
        colour = np.clip(np.array(usual) * rng.uniform(0.8, 1.1) + rng.normal(0, 7, 3), 0, 255)
        parts.append(part._replace(colour=colour.astype(np.uint8)))
    source = {"kind": use, "outline_m": [[list(corner_m) for corner_m in corners_m]]}
    return Scene.from_parts(parts, known_storeys=(Storey(0.0, height_m),), source=source)
