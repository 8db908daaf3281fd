"""Turning walls with doors and windows into upright rectangles that do not overlap."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.plan.model import Opening, Point, Wall

ARC_ERROR_M = 0.01  # how far a curved wall's straight pieces may stray from its circle
MAX_BESIDE_M = 0.5  # how far from its wall the point that places an opening may lie
_TINY_M = 1e-6


class Surface(NamedTuple):
    material: str
    thickness_m: float
    label: str


class Panel(NamedTuple):
    start_m: Point
    end_m: Point
    foot_m: float
    top_m: float
    surface: Surface


class _Claim(NamedTuple):
    """A rectangle that a wall or an opening would fill, along one line of the plan."""

    low_m: float
    high_m: float
    rank: tuple[int, float, int]  # where claims overlap the lowest wins
    foot_m: float
    top_m: float
    surface: Surface | None  # None for an open hole


def centre_line_m(wall: Wall) -> list[Point]:
    """The wall as straight pieces. A closed one ends where it starts."""
    points_m = [*wall.points_m, wall.points_m[0]] if wall.closed else wall.points_m
    if not wall.curved:
        return points_m
    if len(points_m) == 4:
        return _arc_m(wall.points_m, whole=True)
    arcs_m = [_arc_m(points_m[index : index + 3]) for index in range(0, len(points_m) - 2, 2)]
    return [points_m[0], *(point_m for arc_m in arcs_m for point_m in arc_m[1:])]


def _arc_m(points_m: list[Point], whole: bool = False) -> list[Point]:
    start_m, middle_m, end_m = points_m
    start = complex(*start_m)
    middle, end = complex(*middle_m) - start, complex(*end_m) - start
    cross = (middle.conjugate() * end).imag
    if abs(cross) < 1e-9:
        return [start_m, middle_m, end_m]
    centre = (abs(middle) ** 2 * end - abs(end) ** 2 * middle) / (2j * cross)
    turn = math.copysign(math.tau, cross)
    sweep_rad = turn if whole else float(np.angle((end - centre) / -centre)) % turn
    count = min(math.ceil(abs(sweep_rad) / min(math.sqrt(8 * ARC_ERROR_M / abs(centre)), math.pi / 6)), 1000)
    inner = start + centre - centre * np.exp(1j * sweep_rad * np.arange(1, count) / count)
    return [start_m, *zip(inner.real.tolist(), inner.imag.tolist(), strict=True), start_m if whole else end_m]


def panels(walls: list[Wall], height_m: float) -> list[Panel]:
    """Where walls share a stretch the thickest counts, once, and an opening in one goes through them all."""
    lines: dict[tuple[float, ...], tuple[complex, complex, list[_Claim]]] = {}
    origin = complex(*walls[0].points_m[0]) if walls else 0j
    for order, wall in enumerate(walls):
        line_m = centre_line_m(wall)
        corners = [complex(*point_m) for point_m in line_m]
        along_m = [0.0, *accumulate(abs(end - start) for start, end in pairwise(corners))]
        claims = list(_claims(wall, order, line_m, along_m[-1], height_m))
        for (start, end), (start_m, end_m) in zip(pairwise(corners), pairwise(along_m), strict=True):
            if end_m - start_m < _TINY_M:
                continue
            heading = (end - start) / abs(end - start)
            sign = 1 if heading.real + 0.0123 * heading.imag > 0 else -1
            axis = sign * heading
            key = (round(axis.real, 5), round(axis.imag, 5), round(((start - origin) / axis).imag + 1.23e-4, 3))
            anchor, axis, line = lines.setdefault(key, (start, axis, []))
            offset_m = ((start - anchor) / axis).real
            for claim in claims:
                low_m, high_m = max(claim.low_m, start_m) - start_m, min(claim.high_m, end_m) - start_m
                if high_m - low_m > _TINY_M:
                    low_m, high_m = sorted((offset_m + sign * low_m, offset_m + sign * high_m))
                    line.append(_Claim(round(low_m, 9), round(high_m, 9), *claim[2:]))
    found = []
    for anchor, axis, line in lines.values():
        for low_m, high_m, foot_m, top_m, surface in _settled(line):
            start, end = anchor + axis * low_m, anchor + axis * high_m
            found.append(Panel((start.real, start.imag), (end.real, end.imag), foot_m, top_m, surface))
    return found


def _claims(wall: Wall, order: int, line_m: list[Point], length_m: float, height_m: float) -> Iterator[_Claim]:
    """The wall and its openings, measured along the whole wall."""
    top_m = height_m if wall.height_m is None else wall.base_m + wall.height_m
    rank = (1 if wall.label in ("door", "window") else 2, -wall.thickness_m, order)
    yield _Claim(0.0, length_m, rank, wall.base_m, top_m, Surface(wall.material, wall.thickness_m, wall.label))
    for label, openings in (("door", wall.doors), ("window", wall.windows)):
        for opening in openings:
            middle_m = _distance_along_m(opening, label, line_m, length_m)
            surface = None if opening.open else Surface(opening.material, opening.thickness_m, label)
            span_m = max(opening.base_m, wall.base_m), min(opening.base_m + opening.height_m, top_m)
            for lap in (-1, 0, 1) if line_m[0] == line_m[-1] else (0,):
                low_m = middle_m - opening.width_m / 2 + lap * length_m
                yield _Claim(low_m, low_m + opening.width_m, (0, label == "window", order), *span_m, surface)


def _distance_along_m(opening: Opening, label: str, line_m: list[Point], length_m: float) -> float:
    if isinstance(opening.at_m, tuple):
        line, point = shapely.linestrings(line_m), shapely.points(opening.at_m)
        if (beside_m := line.distance(point)) <= MAX_BESIDE_M:
            return line.project(point)
        fault = f"lies {beside_m:.2f} m from it. Move it to within {MAX_BESIDE_M} m"
    elif 0 <= opening.at_m <= length_m + _TINY_M:
        return opening.at_m
    else:
        fault = f"lies past its end. Give 0 to {length_m:.2f} m"
    raise InputError(f"The {label} at {opening.at_m} in the wall from {line_m[0]} to {line_m[-1]} {fault}.")


def _settled(claims: list[_Claim]) -> Iterator[tuple[float, float, float, float, Surface]]:
    """Sweep along one line, giving each spot to its best claim, in rectangles as long as possible."""
    starting = defaultdict(list)
    for claim in claims:
        starting[claim.low_m].append(claim)
    active: list[_Claim] = []
    growing: dict[tuple[float, float, Surface], float] = {}
    for stop_m in sorted({end_m for claim in claims for end_m in claim[:2]}):
        active = [claim for claim in (*active, *starting[stop_m]) if claim.high_m > stop_m]
        column = _column(active)
        for piece in [piece for piece in growing if piece not in column]:
            if stop_m - (low_m := growing.pop(piece)) > _TINY_M:
                yield low_m, stop_m, *piece
        for piece in column:
            growing.setdefault(piece, stop_m)


def _column(claims: list[_Claim]) -> list[tuple[float, float, Surface]]:
    """What stands at one spot of a line, from the floor up."""
    column: list[tuple[float, float, Surface]] = []
    claims = sorted(claims, key=lambda claim: claim.rank)
    for foot_m, top_m in pairwise(sorted({z_m for claim in claims for z_m in (claim.foot_m, claim.top_m)})):
        surface = next((claim.surface for claim in claims if claim.foot_m <= foot_m and top_m <= claim.top_m), None)
        if surface and column and column[-1][1:] == (foot_m, surface):
            column[-1] = (column[-1][0], top_m, surface)
        elif surface and top_m - foot_m > _TINY_M:
            column.append((foot_m, top_m, surface))
    return column
