"""Walls from a drawing, which shows them as solid bands, as pairs of lines, or as single lines."""

from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from roomwave.scene.plan import PlanStorey, Wall
from roomwave.scene.plan.build import outline_of
from roomwave.scene.plan.strokes import Stroke, as_lines, as_point, clusters, joined
from roomwave.scene.tracing.ink import ink_cover
from roomwave.scene.tracing.masks import Blobs, closed, grown, wider_than
from roomwave.scene.tracing.skeleton import middle_strokes, skeleton_of

MAX_LETTER_M = 0.6  # the span of loose letters, dashes and specks
MAX_HOLLOW_M = 0.48  # between the lines of one wall; cupboards and counters are deeper
MAX_WALL_M = 0.9
MIN_WALL_M = 0.055
MIN_GROUP_M = 0.9  # the span of walls that touch no others
MIN_LINE_M = 2.0  # the length of a single line that is a wall; door leaves and furniture are shorter
_ALONGSIDE_M = 0.35
_MARGIN_M = 0.5


class Traced(NamedTuple):
    walls: list[Stroke]
    windows: list[Stroke]  # stretches of those walls


def trace_drawing(image: Image.Image, image_pixel_m: float) -> Traced:
    """The picture's lower left corner is the origin."""
    cover, pixel_m = ink_cover(image, image_pixel_m)
    # Without a margin, the paper between an outer wall and the picture's edge would look like a hollow wall.
    margin = round(_MARGIN_M / pixel_m)
    sheet = _Sheet(np.pad(cover, margin), pixel_m, image_pixel_m)
    walls = sheet.walls()
    shift = margin * pixel_m * (1 + 1j)
    return Traced(
        *(
            [stroke._replace(start=stroke.start - shift, end=stroke.end - shift) for stroke in strokes]
            for strokes in (walls, sheet.windows(walls))
        )
    )


class _Sheet:
    def __init__(self, cover: np.ndarray, pixel_m: float, image_pixel_m: float) -> None:
        self.cover, self.pixel_m = cover, pixel_m
        marks = Blobs(cover > min(0.4, 0.45 * image_pixel_m / pixel_m))
        ink = marks.only(marks.spans() * pixel_m > MAX_LETTER_M)
        # The ink across a line, in pixels, if the line runs through the middle of the window.
        self.weights = ndimage.uniform_filter(cover, 7) * 7
        on_lines = self.weights[skeleton_of(ink)]
        pen_m = float(np.quantile(on_lines, 0.25)) * pixel_m if len(on_lines) else 0
        self.pen_m = min(pen_m, max(0.035, 1.3 * image_pixel_m))
        self.least = max(MIN_WALL_M, 1.9 * self.pen_m) / pixel_m
        self.solid = wider_than(ink & (cover > 0.5), self.least - 0.01)
        hollow = self._filled(ink & ~grown(self.solid, 1))
        self.is_solid_style = self._length(self.solid) > 1.5 * self._length(hollow)
        # What runs alongside the walls in the other style is a boundary line, a sill or a shelf.
        main, other = (self.solid, hollow) if self.is_solid_style else (hollow, self.solid)
        others = Blobs(other)
        beside = others.count(grown(main, _ALONGSIDE_M / pixel_m)) > 0.8 * others.areas
        touching = others.count(grown(main, 2)) > 0.1 * others.areas
        self.ink = ink & ~grown(others.only(beside & ~touching), 1)
        belongs = (others.count(grown(main, 0.1 / pixel_m)) > 0) | (others.spans() * pixel_m > MIN_LINE_M)
        bands = self.solid | others.only(belongs & ~beside) if self.is_solid_style else self._filled(self.ink)
        self.bands = closed(bands, 4)

    def _length(self, mask: np.ndarray) -> int:
        """Twice the length of bands, in pixels."""
        return int(np.count_nonzero(grown(mask, 1) & ~mask))

    def _filled(self, ink: np.ndarray) -> np.ndarray:
        """The ink's bands, with the paper filled in that lies in long narrow strips, or in the cells of a hatching."""
        narrow = closed(ink, MAX_HOLLOW_M / self.pixel_m)
        gaps = Blobs(narrow & ~ink)
        spans_m, widths_m = gaps.spans() * self.pixel_m, gaps.widths() * self.pixel_m
        is_shut = gaps.count(grown(~narrow, 1)) < 0.2 * gaps.count(grown(ink, 1))  # a scanned line may have breaks
        is_strip = spans_m > np.maximum(3.5 * widths_m, np.where(is_shut, 0, 0.7))
        filled = ink | gaps.only(is_strip | (is_shut & (widths_m < 0.15)))
        bands = wider_than(filled, self.least + 1)
        # Stairs, tiles and tables of text fill whole areas.
        return bands & ~grown(wider_than(bands, MAX_WALL_M / self.pixel_m), 0.1 / self.pixel_m)

    def walls(self) -> list[Stroke]:
        sheet_m = np.array(self.ink.shape[::-1]) * self.pixel_m - 2 * _MARGIN_M
        bands = _building(middle_strokes(self.bands, self.pixel_m, 0.04), sheet_m, MIN_GROUP_M)
        outlines_m = self.pixel_m + (0 if self.is_solid_style else self.pen_m)
        bands = [stroke._replace(thickness_m=max(round(stroke.thickness_m - outlines_m, 2), 0.05)) for stroke in bands]
        lines = middle_strokes(self.ink & ~grown(self.bands, 1), self.pixel_m, 0.04)
        lines = [stroke._replace(thickness_m=0.0) for stroke in lines]
        long = [line for line in lines if line.length_m > MIN_LINE_M]
        if _length_m(bands) < 0.3 * _length_m(long):  # a sketch, all in single lines
            bold = self._as_bold(lines, long)
            return _building(
                joined([*bands, *(line for line in bold if line.length_m > 0.4)], 0.25), sheet_m, MIN_LINE_M
            )
        if not bands:
            return []
        partitions = [] if self.is_solid_style else self._partitions(long, bands)
        return joined([*bands, *partitions, *_links([line for line in lines if line not in partitions], bands)], 0.15)

    def _along(self, picture: np.ndarray, stroke: Stroke) -> np.ndarray:
        """A picture's values under a stroke, a pixel apart."""
        points = np.linspace(stroke.start, stroke.end, round(stroke.length_m / self.pixel_m) + 2) / self.pixel_m
        return ndimage.map_coordinates(picture, [len(picture) - 0.5 - points.imag, points.real - 0.5], order=0)

    def _as_bold(self, lines: list[Stroke], usual: list[Stroke]) -> list[Stroke]:
        """Dimensions and axes are drawn with a finer pen than walls."""
        weights = [np.median(self._along(self.weights, line)) for line in (*lines, *usual)]
        least = 0.7 * np.quantile(weights[len(lines) :], 0.75)
        return [line for line, weight in zip(lines, weights, strict=False) if weight > least]

    def _partitions(self, lines: list[Stroke], walls: list[Stroke]) -> list[Stroke]:
        """The single lines indoors that start at a wall and lead away from it."""
        indoors = _outline(walls).buffer(-0.3)
        bodies = shapely.multilinestrings(as_lines(walls))
        found = []
        for line in lines:
            middle = shapely.points(as_point(line.at(line.length_m / 2)))
            reach_m = shapely.distance(shapely.points([*map(as_point, line[:2])]), bodies).min()
            is_bold = np.median(self._along(self.weights, line)) * self.pixel_m > 0.8 * self.pen_m
            if is_bold and reach_m < 0.4 and middle.within(indoors) and middle.distance(bodies) > 0.75:
                found.append(line)
        return found

    def windows(self, walls: list[Stroke]) -> list[Stroke]:
        """Among solid walls, the hollow stretches of the outer ones."""
        if not (self.is_solid_style and walls):
            return []
        rim, solid, found = _outline(walls).boundary, grown(self.solid, 2), []
        for wall in walls:
            is_hollow = ~self._along(solid, wall).astype(bool)
            steps = np.flatnonzero(np.diff(is_hollow, prepend=False, append=False)).reshape(-1, 2)
            for low_m, high_m in (steps * wall.length_m / len(is_hollow)).tolist():
                window = wall._replace(start=wall.at(low_m), end=wall.at(high_m))
                if high_m - low_m > 0.4 and shapely.centroid(as_lines([window])[0]).distance(rim) < 0.4:
                    found.append(window)
        return found


def _links(lines: list[Stroke], walls: list[Stroke]) -> list[Stroke]:
    """The single lines that carry a wall on to the next: a window, or a stretch whose other line is lost."""
    index, found = shapely.STRtree(as_lines(walls)), list[Stroke]()
    for line in lines:
        near = [index.query(shapely.points(as_point(end)), "dwithin", 0.3) for end in line[:2]]
        middle = line.at(line.length_m / 2)
        if all(map(len, near)) and not len(index.query(shapely.points(as_point(middle)), "dwithin", 0.2)):
            in_line = [walls[wall] for wall in np.concatenate(near) if abs(walls[wall].local(middle).imag) < 0.2]
            in_line = [wall for wall in in_line if abs((wall.heading / line.heading).imag) < 0.1]
            # Of two lines side by side, one is enough.
            if in_line and all(abs(middle - link.at(link.length_m / 2)) > 0.4 for link in found):
                found.append(line._replace(thickness_m=in_line[0].thickness_m))
    return found


def _length_m(strokes: list[Stroke]) -> float:
    return sum(stroke.length_m for stroke in strokes)


def _outline(walls: list[Stroke]) -> shapely.Geometry:
    return outline_of(PlanStorey(walls=[Wall(points_m=[*map(as_point, wall[:2])]) for wall in walls]))


def _building(strokes: list[Stroke], sheet_m: np.ndarray, least_m: float) -> list[Stroke]:
    """Without small groups of strokes (signs and furniture), a frame around the sheet, and rules outside."""
    groups = [group for group in clusters(strokes, 0.0, 0.15) if np.hypot(*_size_m(group)) > least_m]
    for group in groups:
        rest = [stroke for other in groups if other is not group for stroke in other]
        fills_sheet = (_size_m(group) > 0.85 * sheet_m).all() and _length_m(rest) > 0.5 * _length_m(group)
        if fills_sheet and _thickness_m(group) <= 0.8 * _thickness_m(rest):
            groups.remove(group)
            break
    hulls = [shapely.multilinestrings(as_lines(group)).convex_hull for group in groups]
    main = max(hulls, key=lambda hull: hull.area, default=None)
    return [
        stroke
        for group, hull in zip(groups, hulls, strict=True)
        if _thickness_m(group) or hull.intersects(main) or hull.area > _length_m(group)
        for stroke in group
    ]


def _size_m(strokes: list[Stroke]) -> np.ndarray:
    return np.ptp(shapely.get_coordinates(as_lines(strokes)), axis=0)


def _thickness_m(strokes: list[Stroke]) -> float:
    return sum(stroke.thickness_m * stroke.length_m for stroke in strokes) / _length_m(strokes)
