"""Making one wall of the two or more parallel lines that draw it."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from roomwave.scene.plan.strokes import SMOOTH_RAD, Stroke, as_lines, as_point, joined, neighbours

MAX_FACES_APART_M = 0.65  # narrower than any door or passage
MAX_CAVITY_M = 0.2  # between two leaves of one wall
MAX_THICKNESS_M = 0.9
_SKIN_M = 0.05  # two lines nearer than this draw a finish, not a leaf
_SAME_LINE_M = 0.003
_SLACK_M = 0.02
_WELD_M = 0.03

type _Span = tuple[float, float]


def centre_lines(faces: Sequence[Stroke]) -> list[Stroke]:
    """Parallel lines become one stroke between them, as thick as they lie apart. Lone lines stay as they are."""
    strokes = _without_caps(faces)
    for _ in range(4):  # each round halves the number of lines in a wall
        paired, rest = _pair_once(strokes)
        strokes = _without_scraps([*paired, *rest])
        if not paired:
            break
    return joined(_welded(strokes), _SLACK_M)


def _without_caps(faces: Sequence[Stroke]) -> list[Stroke]:
    """Drop the line across the end of each wall, which would pair with a face of the wall that it butts into."""
    leaving = defaultdict(list)
    for face in faces:
        leaving[as_point(face.start)].append(face.end - face.start)
        leaving[as_point(face.end)].append(face.start - face.end)

    def is_cap(face: Stroke) -> bool:
        ones, others = (
            [leg for leg in leaving[as_point(end)] if abs((leg / face.heading).imag) > face.length_m + 1e-6]
            for end in face[:2]
        )
        return any(abs(cmath.phase(one / other)) < 0.02 for one in ones for other in others)

    return [face for face in faces if face.thickness_m or face.length_m > MAX_FACES_APART_M or not is_cap(face)]


def _pair_once(strokes: list[Stroke]) -> tuple[list[Stroke], list[Stroke]]:
    """The nearest lines pair first, so that a line goes with its own wall's other face."""
    run_m = _run_lengths_m(strokes)
    candidates = []
    for first, second in neighbours(strokes, MAX_FACES_APART_M):
        one, other = strokes[first], strokes[second]
        if first < second and (facing := _facing(one, other)):
            span, apart_m = facing
            clear_m = apart_m - (one.thickness_m + other.thickness_m) / 2
            limit_m = MAX_CAVITY_M if max(one.thickness_m, other.thickness_m) > _SKIN_M else MAX_FACES_APART_M
            fits = clear_m <= limit_m and 2 * apart_m - clear_m <= MAX_THICKNESS_M
            # The two ends of a short wall are parallel too, but shorter than they lie apart.
            if fits and min(run_m[first], run_m[second]) > 0.9 * apart_m:
                candidates.append((round(apart_m, 4), first, second, span))
    free = [[(0.0, stroke.length_m)] for stroke in strokes]
    paired = []
    for _, first, second, span in sorted(candidates):
        one, other = strokes[first], strokes[second]
        offered = [_seen_from(one, other, piece) for piece in free[second]]
        for piece in _common(_common([span], free[first]), offered):
            opposite = _seen_from(other, one, piece)
            free[first], free[second] = _less(free[first], piece), _less(free[second], opposite)
            paired.append(_between(one, other, piece))
    rest = [
        stroke._replace(start=stroke.at(low_m), end=stroke.at(high_m))
        for stroke, spans in zip(strokes, free, strict=True)
        for low_m, high_m in spans
    ]
    return paired, rest


def _run_lengths_m(strokes: list[Stroke]) -> list[float]:
    """For each stroke, the length of the smooth curve that it is a piece of."""
    runs = [[index] for index in range(len(strokes))]
    for first, second in neighbours(strokes, _SAME_LINE_M):
        if _is_smooth(strokes[first], strokes[second]) and runs[first] is not runs[second]:
            short, long = sorted((runs[first], runs[second]), key=len)
            long += short
            for index in short:
                runs[index] = long
    lengths_m = {id(run): sum(strokes[index].length_m for index in run) for run in {id(r): r for r in runs}.values()}
    return [lengths_m[id(run)] for run in runs]


def _facing(one: Stroke, other: Stroke) -> tuple[_Span, float] | None:
    """The stretch of one stroke that a nearly parallel one lies beside, and how far apart they are."""
    sine = abs((one.heading / other.heading).imag)
    if sine > 0.2:
        return None
    shared = _common([(0.0, one.length_m)], [_seen_from(one, other, (0.0, other.length_m))])
    if not shared:
        return None
    low_m, high_m = shared[0]
    apart_m = abs(other.local(one.at((low_m + high_m) / 2)).imag)
    # Pieces of two curves may be askew, but only over a short way.
    return (shared[0], apart_m) if sine * (high_m - low_m) < 0.03 + 0.5 * apart_m else None


def _across(onto: Stroke, stroke: Stroke, along_m: float) -> float:
    """The place on `onto` opposite a place on `stroke`, square to the line between them, so it works both ways."""
    heading = onto.heading + math.copysign(1, (stroke.heading / onto.heading).real) * stroke.heading
    return ((stroke.at(along_m) - onto.start) / heading).real / (onto.heading / heading).real


def _seen_from(onto: Stroke, stroke: Stroke, span: _Span) -> _Span:
    first_m, second_m = (_across(onto, stroke, along_m) for along_m in span)
    return min(first_m, second_m), max(first_m, second_m)


def _common(spans: list[_Span], others: list[_Span]) -> list[_Span]:
    both = ((max(span[0], other[0]), min(span[1], other[1])) for span in spans for other in others)
    return [span for span in both if span[1] - span[0] > 1e-4]


def _less(spans: list[_Span], taken: _Span) -> list[_Span]:
    return _common(spans, [(-math.inf, taken[0]), (taken[1], math.inf)])


def _between(one: Stroke, other: Stroke, span: _Span) -> Stroke:
    """The stroke that fills the room of both."""
    ends, widths_m = [], []
    for along_m in span:
        point = one.at(along_m)
        aside = other.at(_across(other, one, along_m)) - point
        low_m = min(-one.thickness_m / 2, abs(aside) - other.thickness_m / 2)
        high_m = max(one.thickness_m / 2, abs(aside) + other.thickness_m / 2)
        ends.append(point + aside / max(abs(aside), 1e-12) * (low_m + high_m) / 2)
        widths_m.append(high_m - low_m)
    thickness_m = sum(widths_m) / 2
    name = max(one, other, key=lambda stroke: stroke.thickness_m).name
    return Stroke(ends[0], ends[1], thickness_m if thickness_m > _SAME_LINE_M else 0.0, name)


def _without_scraps(strokes: list[Stroke]) -> list[Stroke]:
    """Drop the lone lines that only finish a wall's outline: its ends, and the outsides of its corners."""
    walls = [stroke for stroke in strokes if stroke.thickness_m]
    lone = [stroke for stroke in strokes if not stroke.thickness_m]
    if not (walls and lone):
        return strokes
    thickness_m = np.array([wall.thickness_m for wall in walls])
    bodies = shapely.buffer(as_lines(walls), thickness_m / 2, cap_style="flat")
    lines, touched = shapely.STRtree(bodies).query(as_lines(lone), "dwithin", _SLACK_M)
    longest_m = np.zeros(len(lone))
    # Outside a corner a line runs on for the thickness of the other wall, which it may not touch.
    around, near = shapely.STRtree(bodies).query(as_lines(lone), "dwithin", MAX_FACES_APART_M)
    np.maximum.at(longest_m, around, 1.5 * thickness_m[near] + _SLACK_M)
    longest_m *= np.bincount(lines, thickness_m[touched], len(lone)) > 0
    return [*walls, *(stroke for stroke, most_m in zip(lone, longest_m, strict=True) if stroke.length_m > most_m)]


def _welded(strokes: list[Stroke]) -> list[Stroke]:
    """The pieces of a curved wall come from faces that bend at different places, so their ends nearly meet."""
    ends = [end for stroke in strokes for end in stroke[:2]]
    points = shapely.points(np.array(ends, complex).view(float).reshape(-1, 2))
    welds: dict[int, int] = {}
    for first, second in sorted(shapely.STRtree(points).query(points, "dwithin", _WELD_M).T.tolist()):
        one, other = strokes[first // 2], strokes[second // 2]
        is_alike = abs(one.thickness_m - other.thickness_m) < 0.1 * one.thickness_m
        if is_alike and welds.setdefault(first, first) == first and _is_smooth(one, other):
            welds.setdefault(second, first)
    moved = [ends[welds.get(index, index)] for index in range(len(ends))]
    pieces = zip(strokes, moved[::2], moved[1::2], strict=True)
    return [stroke._replace(start=start, end=end) for stroke, start, end in pieces if start != end]


def _is_smooth(one: Stroke, other: Stroke) -> bool:
    return abs((one.heading / other.heading).imag) < math.sin(SMOOTH_RAD)


def parallel_gaps(strokes: Sequence[Stroke]) -> tuple[float, float] | None:
    """The usual distance from a line to the nearest parallel one, and its usual ratio to their length.

    Both take any unit, so they are evidence of the unit.
    """
    longest = sorted(strokes, key=lambda stroke: -stroke.length_m)[:300]
    starts, ends = np.array([stroke[:2] for stroke in strokes]).T
    gaps, weights = [], []
    for stroke in longest:
        first, second = ((points - stroke.at(stroke.length_m / 2)) / stroke.heading for points in (starts, ends))
        aside = np.abs(first.imag)
        beside = (first.real * second.real <= 0) & (np.abs((second - first).imag) < 0.02 * np.abs(second - first))
        if (beside := beside & (aside > 1e-4 * stroke.length_m)).any():
            gaps.append((aside[beside].min(), aside[beside].min() / stroke.length_m))
            weights.append(stroke.length_m)
    return tuple(np.quantile(gaps, 0.5, axis=0, weights=weights, method="inverted_cdf").tolist()) if gaps else None
