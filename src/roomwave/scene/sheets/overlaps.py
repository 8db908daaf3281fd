"""Parallel sheets that share a place: copies, solids that touch, doors in walls, and steps in a wall's thickness."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from roomwave.scene.labels import FITTINGS, SHELL, material_for
from roomwave.scene.sheets.junctions import without_rims
from roomwave.scene.sheets.panels import SLIVER_M, TOUCH_M, Panel, Stack, axes_for, polygonal, tidied, width_m
from roomwave.scene.soup import OPENING, Group

_SAME_PLANE_M = 0.002
_PARALLEL_DEG = 1.0
_FITTING_REACH_M = 0.08  # how far a door or a window may stand off its wall


def _neighbours(
    panels: Sequence[Panel], reach_m: float, angle_deg: float = _PARALLEL_DEG, overlap_m: float = -TOUCH_M
) -> list[tuple[int, int]]:
    """Parallel panels whose solids come within a distance, the closest first."""
    stack = Stack(panels)
    first, second, gaps_m = stack.facing_pairs((stack.depths_m + reach_m) / 2, angle_deg, overlap_m)
    order = np.argsort(np.abs(gaps_m).round(4), kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _substance(panel: Panel, groups: Sequence[Group]) -> object:
    group = groups[panel.group]
    guess = material_for(group.name, label=panel.label)
    return group.layers or (guess.material.name if guess.basis == "substance" else panel.label)


def _precedence(panel: Panel) -> tuple[bool, bool, bool, float, float]:
    # Area decides between unnamed faces: a floor wins over the bottom of a cupboard.
    structural = panel.label in SHELL
    return panel.label in FITTINGS, panel.body >= 0, structural, panel.depth_m, round(panel.shape.area, 4)


def without_overlaps(panels: Sequence[Panel], groups: Sequence[Group]) -> list[Panel]:
    """Count matter once: of copies one stays, and solids of one substance that touch become one."""
    panels = list(panels)
    for _ in range(4):  # each round can join two of a wall's layers
        merged = []
        for first, second in _neighbours(panels, _SAME_PLANE_M, overlap_m=2 * SLIVER_M):
            one, other = panels[first], panels[second]
            overlap = polygonal(one.shape & other.seen_from(one))
            if width_m(overlap) < 2 * SLIVER_M:
                continue
            gap_m = other.height_over(one, overlap)
            alike = _substance(one, groups) == _substance(other, groups)
            thin, thick = sorted((one, other), key=lambda panel: panel.depth_m)
            losers = []
            if abs(gap_m) < _SAME_PLANE_M:
                losers = [min(other, one, key=_precedence)]
            elif abs(gap_m) + thin.depth_m / 2 < thick.depth_m / 2 + _SAME_PLANE_M:
                on_board = thin.body != thick.body and (thick.depth_m < 0.05 or thin.shape.area > 2 * thick.shape.area)
                if thin.label not in FITTINGS and (alike or thin.body == thick.body) and not on_board:
                    losers = [thin]
            elif alike and thin.depth_m and not groups[one.group].layers and _are_leaves(thin, thick):
                low_m = min(-one.depth_m / 2, gap_m - other.depth_m / 2)
                high_m = max(one.depth_m / 2, gap_m + other.depth_m / 2)
                depth_m = round(high_m - low_m, 4)
                offset_m = one.offset_m + (low_m + high_m) / 2
                merged.append(one.having(overlap, offset_m=offset_m, depth_m=depth_m, thickness_m=depth_m))
                losers = [one, other]
            for loser in losers:
                loser.shape = polygonal(loser.shape - one.seen_from(loser, overlap))
        panels = tidied([*panels, *merged])
        if not merged:
            break
    return panels


def _are_leaves(thin: Panel, thick: Panel) -> bool:
    """Whether two solids that touch are layers of one wall, and not a wall and a board that leans on it."""
    return thin.label in SHELL or (thin.label is None and thin.depth_m >= 0.04 and thick.depth_m >= 0.04)


def with_fittings_in_walls(panels: Sequence[Panel]) -> list[Panel]:
    """Put each door and window in the plane of its wall, where it fills the opening or else makes one."""
    hosts: dict[int, list[Panel]] = defaultdict(list)
    for first, second in _neighbours(panels, _FITTING_REACH_M, 4.0):
        for fitting, wall in ((first, panels[second]), (second, panels[first])):
            is_host = panels[fitting].label in (*FITTINGS, OPENING) and wall.label in (*SHELL, None)
            if is_host and wall.shape.dwithin(panels[fitting].seen_from(wall), 0.2):
                hosts[fitting].append(wall)
    by_wall: dict[Panel, list[int]] = defaultdict(list)
    for fitting, walls in hosts.items():
        by_wall[max(walls, key=lambda wall: (wall.depth_m, round(wall.shape.area, 4)))].append(fitting)
    kept = [panel for index, panel in enumerate(panels) if index not in hosts]
    fitted = []
    for wall, fittings in by_wall.items():
        shapes = np.array([panels[fitting].seen_from(wall) for fitting in fittings], object)
        # A leaf or a pane, with its frame and trim.
        for outline in shapely.get_parts(shapely.union_all(shapely.buffer(shapes, 0.02, join_style="mitre"))):
            parts = [fittings[index] for index in np.flatnonzero(shapely.intersects(shapes, outline))]
            walls = list(dict.fromkeys(wall for part in parts for wall in hosts[part]))
            fitted += _fitted([panels[part] for part in parts], outline, wall, walls)
    jambs = without_rims([panel for panel in kept if panel.label in FITTINGS], frames_of(fitted))
    rest = [panel for panel in kept if panel.label not in FITTINGS]
    return tidied([panel for panel in (*rest, *jambs, *fitted) if panel.label != OPENING])


def frames_of(panels: Sequence[Panel]) -> list[Panel]:
    """The space in which each door or window has its frame, its trim and its handles."""
    fittings = [panel for panel in panels if panel.label in FITTINGS]
    return [panel.having(panel.shape, depth_m=panel.depth_m + 2 * _FITTING_REACH_M) for panel in fittings]


def _fitted(parts: list[Panel], outline: shapely.Geometry, wall: Panel, walls: list[Panel]) -> list[Panel]:
    opening = outline.buffer(-0.02, join_style="mitre")
    solid = shapely.union_all([each.seen_from(wall) for each in walls if abs(each.height_over(wall, outline)) < 0.03])
    if (opening & solid).area < 0.5 * opening.area:  # the opening is there already
        opening = polygonal(outline - solid)
        for hole in shapely.get_rings(shapely.get_parts(wall.shape)):
            if (gap := shapely.Polygon(hole)).area < 1.3 * (gap & outline).area and gap.area < 0.99 * wall.shape.area:
                opening = polygonal((opening | gap) - solid)
    for each in walls:
        each.shape = polygonal(each.shape - wall.seen_from(each, opening))
    by_group: dict[int, list[Panel]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: -round(part.shape.area, 4)):
        by_group[part.group].append(part)
    fitted = []
    for own in list(by_group.values())[::-1]:  # the largest comes last, and takes all that is left
        main = own[0]
        shape = opening
        if main is not next(iter(by_group.values()))[0]:
            shape = polygonal(shapely.union_all([part.seen_from(wall) for part in own]) & opening)
            if main.shape.area < 0.15 * outline.area:
                continue
        # The panes of double glazing add up.
        panes = [part for part in own if (part.seen_from(main) & main.shape).area > 0.7 * main.shape.area]
        thickness_m = round(sum(part.thickness_m for part in panes), 4)
        depth_m = max(wall.depth_m, main.depth_m)
        fitted.append(
            main.having(shape, axes=wall.axes, offset_m=wall.offset_m, depth_m=depth_m, thickness_m=thickness_m)
        )
        opening = polygonal(opening - shape)
    return fitted


def bridges(panels: Sequence[Panel], touch_m: float) -> list[Panel]:
    """Strips that close the step where a wall goes on in another plane, as it does when its thickness changes."""
    walls = [panel for panel in panels if panel.label in (*SHELL, *FITTINGS)]
    strips = []
    for first, second in _neighbours(walls, touch_m):
        one, other = sorted((walls[first], walls[second]), key=lambda panel: -panel.depth_m)
        beyond = other.seen_from(one)
        if abs(gap_m := other.height_over(one, beyond)) < 2 * _SAME_PLANE_M or not one.shape.dwithin(beyond, TOUCH_M):
            continue
        only_here, only_there = polygonal(one.shape - beyond), polygonal(beyond - one.shape)
        if min(width_m(only_here), width_m(only_there)) < TOUCH_M:
            continue
        seam = only_here.boundary & only_there.buffer(2 * SLIVER_M, join_style="mitre")
        for line in shapely.get_parts(shapely.get_parts(seam)):
            points_m = one.lifted(shapely.get_coordinates(line))
            for start_m, end_m in pairwise(points_m):
                if (length_m := np.linalg.norm(end_m - start_m)) > TOUCH_M:
                    axes = axes_for(np.cross(end_m - start_m, one.normal) / length_m)
                    step_m = gap_m * one.normal
                    shape = shapely.Polygon(np.array([start_m, end_m, end_m + step_m, start_m + step_m]) @ axes[:2].T)
                    strips.append(one.having(shape, axes=axes, offset_m=float(start_m @ axes[2]), body=-1, depth_m=0.0))
    return strips
