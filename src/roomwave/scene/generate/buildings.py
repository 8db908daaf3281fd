"""Whole buildings: a kind, an outline, storeys, and the flaws of a real model."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Polygon

from roomwave.errors import unknown
from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.flaws import scanned, two_faced
from roomwave.scene.generate.layouts import Layout
from roomwave.scene.generate.outlines import corridor_line, divide, footprint, pieces, point_in, ring_m, widened
from roomwave.scene.generate.style import Build, Style, random_style
from roomwave.scene.plan.build import plan_parts
from roomwave.scene.plan.furniture import turned
from roomwave.scene.plan.model import Furniture, Plan, PlanStorey, Slab
from roomwave.scene.scene import Scene
from roomwave.scene.storeys import Storey


class Kind(NamedTuple):
    weight: float
    fill: Callable[[Layout], None]
    length_m: tuple[float, float]
    height_m: tuple[float, float]
    stacked: float  # the chance of several storeys


KINDS = {
    "room": Kind(8, Layout.room, (3, 14), (2.3, 4.2), 0),
    "flat": Kind(13, Layout.flat, (6, 22), (2.3, 3.3), 0.05),
    "house": Kind(9, Layout.flat, (7, 24), (2.5, 3.4), 1),
    "offices": Kind(19, Layout.offices, (10, 56), (2.5, 3.8), 0.15),
    "open_office": Kind(11, Layout.open_office, (12, 60), (2.5, 4), 0.1),
    "warren": Kind(11, Layout.warren, (16, 70), (2.4, 3.6), 0.05),
    "corridor": Kind(8, Layout.corridor, (7, 50), (2.3, 4), 0),
    "hall": Kind(7, Layout.hall, (12, 70), (2.8, 12), 0),
    "warehouse": Kind(7, Layout.warehouse, (14, 70), (3.5, 12), 0),
    "server_room": Kind(7, Layout.server_room, (7, 36), (2.4, 4.5), 0),
}
MAX_SCAN_TRIANGLES = 30_000  # roughly


def generate_building(seed: int, kind: str | None = None) -> Scene:
    """A building of one of KINDS, by default of any. Its lowest floor is at z = 0.

    `scene.source` holds its "kind", its "flaws" and "outline_m", the rings of its floor's outline.
    """
    if kind is not None and kind not in KINDS:
        raise unknown("kind of building", kind, KINDS)
    dice = Dice(f"building {seed}")
    drawn = dice.pick({name: entry.weight for name, entry in KINDS.items()})
    kind = kind or drawn
    outline, corridors = _outline(dice, kind)
    style = random_style(dice)
    storeys = _storeys(dice, style, KINDS[kind], outline, corridors)
    flaws = _add_flaws(dice, storeys, outline)
    plan = Plan(storeys=storeys, materials=style.materials)
    scene = Scene.from_parts(plan_parts(plan), known_storeys=tuple(Storey(*level_m) for level_m in plan.levels_m()))
    if dice.chance(0.3 if outline.area < 150 else 0.05):
        flaws.append("scanned")
        edge_m = max(dice.uniform(0.2, 0.7), math.sqrt(8 * scene.areas_m2.sum() / MAX_SCAN_TRIANGLES))
        rough_m, missing = edge_m * dice.log_uniform(0.005, 0.06), dice.choice([0, 0, 0.03, 0.1])
        scene = scanned(scene, np.random.default_rng(dice.getrandbits(64)), edge_m, rough_m, missing)
    angle_rad = dice.randrange(4) * math.pi / 2
    angle_rad += dice.pick({0.0: 6.5, dice.gauss(0, 0.04): 1, dice.uniform(0, math.pi / 2): 2.5})
    rings_m = [shapely.get_coordinates(shapely.force_3d(ring), include_z=True) for ring in shapely.get_rings(outline)]
    source = {"kind": kind, "flaws": flaws, "outline_m": [turned(ring, angle_rad)[:, :2].tolist() for ring in rings_m]}
    return replace(scene, triangles_m=turned(scene.triangles_m, angle_rad), source=source)


def _outline(dice: Dice, kind: str) -> tuple[Polygon, Geometry]:
    """The building's outline, and its corridors."""
    length_m = dice.log_uniform(*KINDS[kind].length_m)
    if kind not in ("offices", "corridor"):
        return footprint(dice, length_m, max(length_m * dice.uniform(0.35, 1), 2.6)), Polygon()
    line, half_m = corridor_line(dice, length_m), dice.log_uniform(0.65, 1.8)
    if kind == "corridor":
        return pieces(widened(line, half_m * dice.uniform(1, 1.4)))[0], Polygon()
    depth_m = dice.uniform(3, 7.5)
    outline = widened(line, half_m + depth_m)
    if dice.chance(0.25):
        outline = outline.envelope
    if dice.chance(0.5):  # so that corridors end at outer walls, or run along them
        x0, y0, x1, y1 = outline.bounds
        trims_m = [(depth_m + 0.01) * dice.chance(0.5) for _ in range(3)]
        outline = outline.intersection(shapely.box(x0 + trims_m[0], y0 + trims_m[1], x1 - trims_m[2], y1))
    return max(pieces(outline), key=lambda part: part.area), widened(line, half_m)


def _storeys(dice: Dice, style: Style, kind: Kind, outline: Polygon, corridors: Geometry) -> list[PlanStorey]:
    count = dice.pick({2: 3, 3: 1 if outline.area < 600 else 0}) if dice.chance(kind.stacked) else 1
    height_m = dice.log_uniform(*kind.height_m)
    yards_m = [ring_m(ring) for ring in outline.interiors]
    x, y = point_in(dice, outline)
    half_x, half_y = dice.uniform(0.5, 1.4), dice.uniform(1.2, 2.5)
    growth = dice.pick({1: 5, 2.5: 1, 0.01: 0.7})  # a stairwell, an atrium, or next to nothing
    well = shapely.box(x - half_x * growth, y - half_y * growth, x + half_x * growth, y + half_y * growth)
    storeys = []
    for index in range(count):
        layout = Layout(dice, style, outline, corridors, height_m)
        kind.fill(layout)
        layout.enclose()
        if index + 1 < count and outline.contains(well) and dice.chance(0.6):
            layout.furniture += _stairs(well, height_m, style)
        if height_m > 2.9 and dice.chance(0.12):
            hung: Build = {
                "material": dice.pick({"ceiling_board": 3, "plasterboard": 2, "metal": 0.5}),
                "thickness_m": 0.015,
            }
            layout.slabs.append(
                Slab(base_m=height_m - dice.uniform(0.3, 0.6), holes_m=yards_m, label="ceiling", **hung)
            )
        storeys.append(
            PlanStorey(
                height_m=height_m,
                outline_m=ring_m(outline.exterior),
                floor=Slab(holes_m=[*yards_m, ring_m(well.exterior)] if index else [], **style.floor),
                ceiling=Slab(holes_m=yards_m, **style.ceiling),
                walls=layout.walls,
                furniture=layout.furniture,
                slabs=layout.slabs,
            )
        )
    return storeys


def _stairs(well: Polygon, height_m: float, style: Style, steps: int = 12) -> list[Furniture]:
    x0, y0, x1, y1 = well.bounds
    tread_m = (y1 - y0) / steps
    return [
        Furniture(
            label="stairs",
            shape="table",
            at_m=((x0 + x1) / 2, y0 + (step + 0.5) * tread_m),
            size_m=(x1 - x0, tread_m, height_m * (step + 1) / (steps + 1)),
            **style.floor,
        )
        for step in range(steps)
    ]


def _add_flaws(dice: Dice, storeys: list[PlanStorey], outline: Polygon) -> list[str]:
    """Change the storeys as modellers and exporters do, and name the changes."""
    top, flaws = storeys[-1], []
    ceiling = dice.pick({"whole": 6.5, "no ceiling": 2.7, "part of a ceiling": 0.8})
    if ceiling == "no ceiling":
        top.ceiling, top.slabs = None, []
    elif ceiling != "whole" and top.ceiling:
        parts = divide(dice, outline, outline.area / 4, 0)[0]
        top.ceiling.holes_m += [ring_m(part.exterior) for part in dice.sample(parts, dice.randint(1, len(parts)))]
    if dice.chance(0.2) and storeys[0].floor:
        flaws.append("ground around it")
        storeys[0].floor.outline_m = ring_m(widened(outline.envelope, dice.uniform(0.01, 4)).exterior)
    walls = dice.pick({"sheets": 7, "two-faced walls": 2, "walls as boxes": 1})
    if walls != "sheets":
        apart_m = dice.log_uniform(0.08, 0.45)
        for storey in storeys:
            storey.walls = two_faced(storey.walls, storey.height_m or 0, apart_m, walls == "walls as boxes")
        for storey, upper in pairwise(storeys) if dice.chance(0.7) else ():
            if (above := upper.floor) and storey.height_m:
                storey.slabs.append(above.model_copy(update={"base_m": storey.height_m - 0.2, "label": "ceiling"}))
    return [*flaws, *(name for name in (ceiling, walls) if name not in ("whole", "sheets"))]
