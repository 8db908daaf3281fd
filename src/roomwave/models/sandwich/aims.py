"""Aims: the ways in which training paths get from a point to the receiver, unfolded into straight lines.

Whatever reflections a path has left, it points at one mirror image of the receiver, and with a diffraction left, at
one mirror image of an edge. An aim holds those mirrorings, so it gives the exact direction for any new link.
"""

import math
from typing import Self

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.models.sandwich.episodes import mirror
from roomwave.models.sandwich.links import Links, unit
from roomwave.models.sandwich.tracer import distance_to_segment_m
from roomwave.physics.vectors import Vector, along, dot, row, scaled, towards
from roomwave.results.rays import Interaction

# An aim is seven rows of three: the images of the three axes and of the origin, a point on the unfolded edge and its
# direction (zero without an edge), and then the number of reflections, the logarithm of its weight, and a zero.
ROWS = 7
_ORIGIN, _EDGE_POINT, _EDGE_AXIS, _FACTS = 3, 4, 5, 6
ALIGNED_RAD = 5e-5  # labels are float32, so smaller angles tell nothing
_SAME = 0.01  # aims that round to the same multiples of this are one


class Aims:
    """Positions are taken relative to `centre_m`."""

    def __init__(self, table: np.ndarray, centre_m: np.ndarray) -> None:  # [aims, ROWS, 3], the most used first
        self.table, self.centre_m = np.ascontiguousarray(table, dtype=float), centre_m
        self.diffracts = self.table[:, _EDGE_AXIS].any(axis=1)
        self.reflections, self.log_weight = self.table[:, _FACTS, :2].T

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    def mined(cls, links: Links, edges_m: np.ndarray, centre_m: np.ndarray, most: int) -> tuple[Self, np.ndarray]:
        """The most used aims of these paths, and each segment's aim: [links, slots, depth + 1], -1 for none."""
        unfolded, known = _unfolded(links, edges_m, centre_m)
        link, slot, _ = np.nonzero(known)
        # Weak paths count as well, since every path has to be followed; strong ones count more.
        weights = 1 + links.valid.shape[1] * links.power[link, slot] / links.power.sum(axis=1)[link]
        keys = np.rint(unfolded[:, :_FACTS].reshape(len(link), -1) / _SAME).astype(np.int32)
        _, groups = np.unique(keys.view(f"V{keys.strides[0]}")[:, 0], return_inverse=True)
        totals = np.bincount(groups, weights)
        kept = np.argsort(-totals, kind="stable")[:most]
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        table = np.array([np.median(unfolded[members[group]], axis=0) for group in kept])
        table[:, _FACTS, 1] = np.log(totals[kept] / totals.max())
        ranks, labels = np.full(len(totals), -1), np.full(known.shape, -1)
        ranks[kept] = np.arange(len(kept))
        labels[known] = ranks[groups]
        return cls(table, centre_m), labels

    def directions(self, points_m: np.ndarray, rx_m: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """[points, 3] twice and [points, choices] -> [points, choices, 3]."""
        directions = np.empty((*aims.shape, 3))
        _directions(self.table, points_m - self.centre_m, rx_m - self.centre_m, np.array(aims, order="C"), directions)
        return directions

    def nearest(self, points_m: np.ndarray, rx_m: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For two directions from each point, [points, 2, 3]: the nearest aim and the angle to it, [points, 2]."""
        aims, cosines = np.zeros(directions.shape[:2], np.int64), np.empty(directions.shape[:2])
        _nearest(self.table, points_m - self.centre_m, rx_m - self.centre_m, directions, aims, cosines)
        return aims, np.arccos(cosines.clip(-1, math.cos(ALIGNED_RAD)))


def _unfolded(links: Links, edges_m: np.ndarray, centre_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The aim of each segment that has one, [segments, ROWS, 3], and which do, [links, slots, depth + 1]."""
    valid = links.valid
    kinds, points_m, directions = links.kinds[valid], links.points_m[valid], links.directions[valid]
    aim = np.zeros((len(kinds), ROWS, 3))
    aim[:, :3] = np.eye(3)
    aims, possible = [aim.copy()], [np.ones(len(kinds), bool)]
    for step in reversed(range(links.depth)):
        rows = np.flatnonzero(kinds[:, step] == Interaction.REFLECTION)
        normals = unit(directions[rows, step + 1] - directions[rows, step])
        shift_m = 2 * np.vecdot(points_m[rows, step] - centre_m, normals)[:, None] * normals
        aim[rows, :_FACTS] = mirror(aim[rows, :_FACTS], normals[:, None])
        aim[rows, _ORIGIN] += shift_m
        aim[rows, _EDGE_POINT] += shift_m * aim[rows, _EDGE_AXIS].any(axis=1, keepdims=True)
        aim[rows, _FACTS, 0] += 1

        rows, still = np.flatnonzero(kinds[:, step] == Interaction.DIFFRACTION), possible[-1].copy()
        if len(rows):
            distances_m = distance_to_segment_m(points_m[rows, step, None], edges_m[:, 0], edges_m[:, 1])
            ends_m = edges_m[distances_m.argmin(axis=1)]
            # A second diffraction has no closed form.
            still[rows] &= (distances_m.min(axis=1) < _SAME) & ~aim[rows, _EDGE_AXIS].any(axis=1)
            aim[rows, _EDGE_POINT], aim[rows, _EDGE_AXIS] = ends_m[:, 0] - centre_m, unit(ends_m[:, 1] - ends_m[:, 0])
        aims.append(aim.copy())
        possible.append(still)
    known = np.zeros((*valid.shape, links.depth + 1), bool)
    known[valid] = np.stack(possible[::-1], axis=1) & (np.arange(links.depth + 1) < links.segments[valid, None])
    return np.stack(aims[::-1], axis=1)[known[valid]], known


@inlined
def _direction(aim: np.ndarray, point_m: Vector, rx_m: Vector) -> Vector:
    image_m = along(along(along(row(aim, _ORIGIN), row(aim, 0), rx_m[0]), row(aim, 1), rx_m[1]), row(aim, 2), rx_m[2])
    axis = row(aim, _EDGE_AXIS)
    if dot(axis, axis) == 0:
        return towards(point_m, image_m)[0]
    # Turned about the edge, the two legs make one straight line: Keller's law.
    before_m, after_m = along(row(aim, _EDGE_POINT), point_m, -1.0), along(image_m, row(aim, _EDGE_POINT), -1.0)
    rise_m = dot(before_m, axis) + dot(after_m, axis)
    before_m, after_m = along(before_m, axis, -dot(before_m, axis)), along(after_m, axis, -dot(after_m, axis))
    first_m = math.sqrt(dot(before_m, before_m)) + 1e-12
    run_m = first_m + math.sqrt(dot(after_m, after_m))
    return towards((0.0, 0.0, 0.0), along(scaled(before_m, run_m / first_m), axis, rise_m))[0]


@kernel
def _directions(table: np.ndarray, points_m: np.ndarray, rx_m: np.ndarray, aims: np.ndarray, out: np.ndarray) -> None:
    for point in range(len(aims)):
        for choice in range(aims.shape[1]):
            x, y, z = _direction(table[aims[point, choice]], row(points_m, point), row(rx_m, point))
            out[point, choice, 0], out[point, choice, 1], out[point, choice, 2] = x, y, z


@kernel
def _nearest(
    table: np.ndarray,
    points_m: np.ndarray,
    rx_m: np.ndarray,
    directions: np.ndarray,
    aims: np.ndarray,
    cosines: np.ndarray,
) -> None:
    aligned = math.cos(ALIGNED_RAD)
    for point in range(len(aims)):
        point_m, target_m = row(points_m, point), row(rx_m, point)
        first, second = row(directions[point], 0), row(directions[point], 1)
        first_cos = second_cos = -1.0
        for aim in range(len(table)):
            direction = _direction(table[aim], point_m, target_m)
            # The first aim that is aligned stays, since it is the most used.
            if first_cos < aligned and dot(direction, first) > first_cos:
                first_cos, aims[point, 0] = dot(direction, first), aim
            if second_cos < aligned and dot(direction, second) > second_cos:
                second_cos, aims[point, 1] = dot(direction, second), aim
            if first_cos >= aligned and second_cos >= aligned:
                break
        cosines[point, 0], cosines[point, 1] = first_cos, second_cos
