"""Straight stretches of wall as importers find them, and joining them up."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from roomwave.scene.plan.model import Point

SMOOTH_RAD = math.radians(25)  # a smaller turn continues a curve; a larger one is a corner


class Stroke(NamedTuple):
    start: complex  # x + jy, in metres
    end: complex
    thickness_m: float = 0.0  # 0 for a single line
    name: str = "wall"  # of its layer or material

    @property
    def length_m(self) -> float:
        return abs(self.end - self.start)

    @property
    def heading(self) -> complex:
        return (self.end - self.start) / self.length_m

    def local(self, point: complex) -> complex:
        """How far along the stroke a point is, plus j times how far to its left."""
        return (point - self.start) / self.heading

    def at(self, along_m: float) -> complex:
        return self.start + along_m * self.heading


def strokes_along(points_m: np.ndarray, thickness_m: float = 0.0, name: str = "wall") -> list[Stroke]:
    """The pieces of a polyline, [points, 2]."""
    corners = (points_m @ (1, 1j)).tolist()
    return [Stroke(start, end, thickness_m, name) for start, end in pairwise(corners) if abs(end - start) > 1e-9]


def as_lines(strokes: Sequence[Stroke]) -> np.ndarray:  # [strokes] of shapely lines
    return shapely.linestrings(np.array([stroke[:2] for stroke in strokes], complex).view(float).reshape(-1, 2, 2))


def as_point(point: complex) -> Point:
    """To a micrometre, which keeps a written plan readable."""
    return round(point.real, 6) + 0.0, round(point.imag, 6) + 0.0


def neighbours(strokes: Sequence[Stroke], within_m: float) -> list[tuple[int, int]]:
    """The pairs of strokes that come this near, in both orders."""
    lines = as_lines(strokes)
    pairs = shapely.STRtree(lines).query(lines, "dwithin", within_m).T.tolist()
    return sorted((first, second) for first, second in pairs if first != second)


def clusters(strokes: Sequence[Stroke], apart_m: float, reach_m: float = 0.01) -> list[list[Stroke]]:
    """Groups of strokes that come within twice `reach_m`, or that run side by side within `apart_m`."""
    lines = as_lines(strokes)
    blobs = shapely.union_all([*shapely.buffer(lines, apart_m / 2, cap_style="flat"), *shapely.buffer(lines, reach_m)])
    groups: dict[int, list[Stroke]] = {}
    for line, blob in shapely.STRtree(shapely.get_parts(blobs)).query(shapely.centroid(lines), "intersects").T:
        groups.setdefault(blob, []).append(strokes[line])
    return list(groups.values())


def joined(strokes: Sequence[Stroke], slack_m: float) -> list[Stroke]:
    """Run each end that stops in the thickness of another wall, or `slack_m` short of it, up to its centre line.

    Sheets have no width, so rays would pass through the crack.
    """
    near: dict[int, dict[int, Stroke]] = defaultdict(dict)
    for first, second in neighbours(strokes, 1.5 * max((s.thickness_m for s in strokes), default=0) + 2 * slack_m):
        near[first][second] = strokes[second]
    stops: list[list[complex]] = [[] for _ in strokes]  # the points that each stroke must reach
    bridges: dict[frozenset[Point], Stroke] = {}
    for index, stroke in enumerate(strokes):
        for tip in (stroke._replace(start=stroke.end, end=stroke.start), stroke):
            end, met = _corner(tip, near[index], slack_m)
            stops[index].append(end)
            if met is not None:
                stops[met].append(end)
            elif (across := _continuation(tip, near[index].values(), slack_m)) is not None:
                bridge = tip._replace(start=tip.end, end=across)
                bridges.setdefault(frozenset(map(as_point, bridge[:2])), bridge)
    result = []
    for stroke, points in zip(strokes, stops, strict=True):
        start, *_, end = sorted(points, key=lambda point: stroke.local(point).real)
        result.append(stroke._replace(start=start, end=end))
    return [stroke for stroke in (*result, *bridges.values()) if stroke.length_m > 1e-6]


def _corner(tip: Stroke, others: dict[int, Stroke], slack_m: float) -> tuple[complex, int | None]:
    """Where a stroke's end meets the nearest wall across it, and which that is; or else the end itself."""
    moves = []
    for index, other in others.items():
        sine, end = (tip.heading / other.heading).imag, other.local(tip.end)
        if abs(end.imag) < 1e-6 and -1e-6 < end.real < other.length_m + 1e-6:
            return tip.end, index
        if abs(sine) > 0.15:
            move_m = -end.imag / sine
            along_m = other.local(tip.end + move_m * tip.heading).real
            reach_m = (tip.thickness_m + other.thickness_m) / 2 / max(abs(sine), 0.4) + slack_m
            if -min(reach_m, tip.length_m / 2) < move_m < reach_m and -reach_m < along_m < other.length_m + reach_m:
                moves.append((abs(move_m), index, tip.end + move_m * tip.heading))
    _, met, end = min(moves, key=lambda move: move[:2], default=(0, None, tip.end))
    return end, met


def _continuation(tip: Stroke, others: Iterable[Stroke], slack_m: float) -> complex | None:
    """The start of a wall that goes on from this one after a small step or gap."""
    ends = []
    for other in others:
        if abs((tip.heading / other.heading).imag) <= 0.15:
            near, far = sorted(other[:2], key=lambda end: tip.local(end).real)
            reach_m = min(max(tip.thickness_m, other.thickness_m), 0.3) + slack_m
            if abs(near - tip.end) < reach_m and tip.local(far).real > tip.length_m:
                ends.append(near)
    return min(ends, key=lambda end: abs(end - tip.end), default=None)


def runs(strokes: Iterable[Stroke], tolerance_m: float = 1e-4) -> Iterator[tuple[list[Point], float, str]]:
    """Strokes that continue each other, as one line each, with their thickness and name."""
    groups: dict[Hashable, list[Stroke]] = defaultdict(list)
    for stroke in strokes:
        groups[round(stroke.thickness_m, 3), stroke.name].append(stroke)
    for group in groups.values():
        merged = shapely.line_merge(shapely.MultiLineString([[*map(as_point, stroke[:2])] for stroke in group]))
        for line in shapely.get_parts(merged.simplify(tolerance_m)):
            corners = shapely.get_coordinates(line) @ (1, 1j)
            steps = np.diff(corners)
            sharp = np.flatnonzero(np.abs(np.angle(steps[1:] * steps[:-1].conj())) > SMOOTH_RAD) + 1
            for first, last in pairwise([0, *sharp, len(steps)]):
                points_m = [as_point(corner) for corner in corners[first : last + 1].tolist()]
                yield points_m, round(group[0].thickness_m, 3), group[0].name
