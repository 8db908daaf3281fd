"""Buildings seen from above, and cutting them into rooms."""

import cmath
import math

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from roomwave.scene.generate.dice import Dice
from roomwave.scene.plan.model import Point


def pieces(geometry: Geometry, least_m2: float = 0.5) -> list[Polygon]:
    return [part for part in shapely.get_parts(geometry) if part.geom_type == "Polygon" and part.area > least_m2]


def ring_m(ring: Geometry) -> list[Point]:
    """A ring's corners, each once."""
    return [(x, y) for x, y in shapely.get_coordinates(ring)[:-1].tolist()]


def footprint(dice: Dice, length_m: float, width_m: float) -> Polygon:
    """A rectangle, often with notches, slanted or rounded corners or a courtyard; or an oval."""
    if dice.chance(0.05):
        turns_rad = np.linspace(0, math.tau, dice.choice([6, 7, 9, 25, 41]))[:-1]
        return Polygon(np.stack([1 + np.cos(turns_rad), 1 + np.sin(turns_rad)], axis=1) * (length_m, width_m) / 2)
    shape = shapely.box(0, 0, length_m, width_m)
    for x, y in dice.sample([(0, 0), (0, 1), (1, 0), (1, 1)], dice.pick({0: 4, 1: 3, 2: 2, 3: 0.5, 4: 0.5})):
        corner_m = np.array([x * length_m, y * width_m])
        reach_m = (1 - 2 * np.array([x, y])) * (length_m * dice.uniform(0.1, 0.47), width_m * dice.uniform(0.1, 0.47))
        arc = [(1 - math.sin(turn), 1 - math.cos(turn)) for turn in np.linspace(0, math.pi / 2, 9)]
        cuts: list[list[Point]] = [[(1, 0), (1, 1), (0, 1)], [(1, 0), (0, 1)], arc]
        cut = dice.choices(cuts, [6, 2, 1.5])[0]
        shape = shape.difference(Polygon(corner_m + reach_m * np.array([(1, -1), *cut, (-1, 1), (-1, -1)])))
    if min(length_m, width_m) > 20 and dice.chance(0.25):
        for yard in pieces(shape.buffer(-dice.uniform(7, 14), join_style="mitre"), 20):
            shape = shape.difference(yard)
    return max(pieces(shape), key=lambda part: part.area)


def corridor_line(dice: Dice, span_m: float) -> Geometry:
    """The centre line of a corridor: straight, bent, branched, curved or a ring."""
    x, y = span_m, span_m * dice.uniform(0.3, 1.0)
    share, other = dice.uniform(0.25, 0.75), dice.uniform(0.5, 1.0)
    sweep_rad = dice.choice([dice.uniform(0.6, 3.2), dice.uniform(0.6, 3.2), math.tau])
    arc = np.exp(1j * np.linspace(0, sweep_rad, int(6 * sweep_rad) + 3)) * x / 2 / math.sin(min(sweep_rad, math.pi) / 2)
    ring = [(0, 0), (x, 0), (x, y), (0, y), (0, 0)]
    shapes = {
        "straight": [[(0, 0), (x, 0)]],
        "L": [[(0, 0), (x, 0), (x, y)]],
        "U": [[(0, y * other), (0, 0), (x, 0), (x, y)]],
        "Z": [[(0, 0), (x * share, 0), (x * share, y / 2), (x, y / 2)]],
        "T": [[(0, 0), (x, 0)], [(x * share, y * (other - 1) * dice.chance(0.5)), (x * share, y * other)]],
        "H": [[(0, 0), (x, 0)], [(0, y), (x * other, y)], [(x * share / 2, 0), (x * share / 2, y)]],
        "ring": [ring],
        "ladder": [ring, [(x * share, 0), (x * share, y)]],
        "bent": [[(0, 0), (x * share, 0), (x, x * (1 - share) * other)]],
        "arc": [np.stack([arc.real, arc.imag], axis=1).round(6)],
    }
    weights = {"straight": 3, "L": 2, "U": 2, "Z": 1, "T": 2, "H": 1, "ring": 2, "ladder": 1, "bent": 1, "arc": 1}
    return shapely.MultiLineString(shapes[dice.pick(weights)])


def widened(line: Geometry, by_m: float) -> Geometry:
    return line.buffer(by_m, cap_style="square", join_style="mitre").simplify(1e-6)


def divide(dice: Dice, area: Geometry, room_m2: float, slant: float) -> tuple[list[Polygon], list[LineString]]:
    """Cut an area again and again into rooms of about `room_m2`. Gives the rooms and the walls between them."""
    rooms, walls = [], []
    waiting = pieces(area)
    while waiting:
        part = waiting.pop()
        cut = _cut(dice, part, slant) if part.area > 1.5 * room_m2 * dice.lognormvariate(0, 0.45) else None
        if cut is None:
            rooms.append(part)
            continue
        line, side = cut
        waiting += [*pieces(part.intersection(side)), *pieces(part.difference(side))]
        # Where the cut runs along the part's own edge, a wall stands already.
        walls += [
            wall
            for wall in shapely.get_parts(line.intersection(part))
            if wall.length > 0.05 and wall.centroid.distance(part.boundary) > 0.01
        ]
    return rooms, walls


def _cut(dice: Dice, part: Polygon, slant: float) -> tuple[LineString, Polygon] | None:
    """A line across the part's longer direction, in line with a corner if one is near, and all to one side of it."""
    corners = shapely.get_coordinates(part.exterior) @ (1, 1j)
    edges = np.diff(corners)
    axis = edges[np.abs(edges).argmax()]
    axis /= abs(axis)
    local = corners / axis
    if np.ptp(local.imag) * dice.uniform(0.75, 1.05) > np.ptp(local.real):
        axis, local = axis * 1j, local / 1j
    low, high = local.real.min(), local.real.max()
    if high - low < 3.4:
        return None
    margin = max(1.5, 0.3 * (high - low))
    at = dice.uniform(low + margin, high - margin)
    nearest = local.real[np.abs(local.real - at).argmin()]
    turn = 0.0
    if abs(nearest - at) < 1.5 and low + 1 < nearest < high - 1:
        at = nearest + 1e-7
    elif dice.chance(slant):
        turn = dice.uniform(-0.6, 0.6)
    middle, heading = complex(at, local.imag.mean()) * axis, axis * cmath.exp(1j * turn)
    side = middle + 500 * heading * np.array([-1j, 1j, 1 + 1j, 1 - 1j])
    side_m = np.stack([side.real, side.imag], axis=1)
    return shapely.linestrings(side_m[:2]), shapely.polygons(side_m)


def point_in(dice: Dice, area: Geometry) -> Point:
    x0, y0, x1, y1 = area.bounds
    for _ in range(30):
        if shapely.contains_xy(area, x := dice.uniform(x0, x1), y := dice.uniform(y0, y1)):
            return x, y
    return area.representative_point().coords[0]
