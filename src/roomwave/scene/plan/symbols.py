"""Turning the symbols that draw doors and windows into openings in walls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from roomwave.scene.plan.strokes import Stroke, as_lines

MIN_WIDTH_M = 0.3
_BESIDE_M = 0.12  # how far from a wall's face a symbol's frame or hinge may lie


class Placed(NamedTuple):
    stroke: Stroke  # the opening from side to side, with its wall's thickness and name
    in_gap: bool  # the wall is drawn with a gap there, which nothing fills yet


def place(symbol: list[Stroke], walls: Sequence[Stroke], index: shapely.STRtree, is_flat: bool) -> Placed | None:
    """Where a symbol meets the line of a wall. A window `is_flat`: unlike a door, it does not swing out of it.

    A door's open leaf may lie along a second wall, so a wall with a gap there comes first.
    """
    points = np.array([stroke[:2] for stroke in symbol]).ravel()
    near = [walls[found] for found in index.query(shapely.multilinestrings(as_lines(symbol)), "dwithin", 0.7)]
    options = []
    for wall in near:
        local = (points - wall.start) / wall.heading
        is_on = np.abs(local.imag) < wall.thickness_m / 2 + _BESIDE_M
        if not is_on.any() or (is_flat and is_on.mean() < 0.5):
            continue
        low_m, high_m = local.real[is_on].min(), local.real[is_on].max()
        if (width_m := high_m - low_m) < MIN_WIDTH_M or low_m > wall.length_m + 0.4 or high_m < -0.4:
            continue
        spans_m = [_span_on(wall, other) for other in near]
        middle_m = (low_m + high_m) / 2
        in_gap = not any(span and span[0] <= middle_m <= span[1] for span in spans_m)
        if in_gap:
            stops_m = [stop_m for span in spans_m if span for stop_m in span]
            low_m = max((stop_m for stop_m in stops_m if low_m - 0.4 < stop_m < middle_m), default=low_m)
            high_m = min((stop_m for stop_m in stops_m if middle_m < stop_m < high_m + 0.4), default=high_m)
        stroke = wall._replace(start=wall.at(low_m), end=wall.at(high_m))
        # Where no wall has a gap, the symbol's own wall is the one whose line it keeps closest to.
        aside_m = np.abs(local.imag[is_on]).min() - wall.thickness_m / 2
        options.append(((in_gap, round(width_m, 1), -max(aside_m, 0), wall.length_m), Placed(stroke, in_gap)))
    return max(options, key=lambda option: option[0])[1] if options else None


def _span_on(wall: Stroke, other: Stroke) -> tuple[float, float] | None:
    """The stretch of a wall's endless line that another wall fills or crosses."""
    start, end = wall.local(other.start), wall.local(other.end)
    reach_m = max(wall.thickness_m, other.thickness_m) / 2 + 0.01
    if max(abs(start.imag), abs(end.imag)) < reach_m:
        return min(start.real, end.real), max(start.real, end.real)
    if min(start.imag, end.imag) < reach_m and max(start.imag, end.imag) > -reach_m:
        crossing_m = start.real + (end.real - start.real) * start.imag / (start.imag - end.imag)
        return crossing_m, crossing_m
    return None
