"""Finding a building's storeys in its geometry: where there is room to stand, with walls around."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from roomwave.scene.scene import Scene

MIN_HEADROOM_M = 1.9
PLUMB_LINES = 64  # along each side of the plan
_LEVEL_M = 0.08  # heights this close are one floor, even in a scan
_MIN_FLOOR_WIDTH_M = 1.4  # the tops of racks and beams are narrower


class Storey(NamedTuple):
    floor_m: float
    ceiling_m: float  # the top of the walls where there is no ceiling

    def raised(self, by_m: float) -> Storey:
        return self._replace(floor_m=self.floor_m + by_m, ceiling_m=self.ceiling_m + by_m)


class Survey:
    """Where a grid of plumb lines meets floors and ceilings, and the length of wall at each height, in any unit."""

    def __init__(self, triangles: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> None:
        steepness = np.abs(normals[:, 2])
        upright = (steepness < 0.3) & (areas > 0)
        low, high = corner_range(triangles)
        around = upright if upright.any() else slice(None)  # a ground plane can be far larger than its building
        start = low[around, :2].min(axis=0)
        self.size = np.maximum(high[around, :2].max(axis=0) - start, 1e-9)
        self.lines, self.z = self._plumb(triangles[steepness > 0.5], start)
        foot, top = low[upright, 2], high[upright, 2]
        lengths = areas[upright] / np.maximum(top - foot, 1e-9)
        order = np.argsort(np.concatenate([foot, top]))
        self.steps = np.concatenate([[low[:, 2].min()], np.concatenate([foot, top])[order]])
        self.lengths = np.concatenate([[0], np.cumsum(np.concatenate([lengths, -lengths])[order])])
        lasting = np.diff(self.steps, append=self.steps[-1]) > 0
        self.lengths[~lasting] = np.nan  # between steps at one height, the running sum means nothing
        self.lengths[-1] = 0

    def _plumb(self, triangles: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line and the height of each crossing, sorted by both."""
        # Lines stand off the cells' centres, where they would run along the diagonals of rectangles.
        corners = (triangles[:, :, :2] - start) / self.size * PLUMB_LINES - (0.47, 0.53)
        low, high = corner_range(corners)
        first = np.ceil(low).clip(0, PLUMB_LINES).astype(int)
        spans = (np.floor(high).clip(-1, PLUMB_LINES - 1).astype(int) + 1 - first).clip(0)
        faces, nth = repeated(spans[:, 0] * spans[:, 1])
        cells = first[faces] + np.column_stack(np.divmod(nth, spans[faces, 1]))
        x, y = (corners[faces] - cells[:, None]).transpose(2, 0, 1)
        weights = x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]
        weights /= weights.sum(axis=1, keepdims=True)
        hit = (weights >= 0).all(axis=1)
        heights = triangles[faces[hit], :, 2]
        z = heights[:, 0] + (weights[hit] * (heights - heights[:, :1])).sum(axis=1)
        lines = cells[hit] @ (PLUMB_LINES, 1)
        order = np.lexsort((z, lines))
        return lines[order], z[order]

    @property
    def next_z(self) -> np.ndarray:
        """For each crossing, the height of the next one up its line, or inf under the sky."""
        return np.where(np.diff(self.lines, append=-1) == 0, np.roll(self.z, -1), np.inf)

    def wall_length(self, z: float) -> float:
        return float(self.lengths[max(int(np.searchsorted(self.steps, z, "right")) - 1, 0)])

    def wall_foot(self) -> float:
        """The lowest height with a good part of the walls."""
        return float(self.steps[np.argmax(self.lengths >= 0.3 * np.nanmax(self.lengths))])

    def wall_top(self, z: float) -> float:
        """Where half of the walls that stand at a height have ended."""
        ended = (self.steps >= z) & (self.lengths <= 0.5 * self.wall_length(z))
        return float(self.steps[np.argmax(ended)] if ended.any() else self.steps[-1])


def corner_range(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's lowest and highest coordinates; many times faster than reducing over so short an axis."""
    a, b, c = triangles.swapaxes(0, 1)
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


def repeated(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each index as many times as its count says, and beside it 0, 1, 2... for each repeat."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - np.repeat(np.cumsum(counts) - counts, counts)


def find_storeys(scene: Scene) -> tuple[Storey, ...]:
    return storeys_of(scene.triangles_m, scene.normals, scene.areas_m2)


def storeys_of(triangles_m: np.ndarray, normals: np.ndarray, areas_m2: np.ndarray) -> tuple[Storey, ...]:
    """At least one storey, the lowest first."""
    if not len(triangles_m):
        return (Storey(0.0, 3.0),)
    survey = Survey(triangles_m, normals, areas_m2)
    floors_m = _floors_m(survey)
    storeys, above_m = [], survey.next_z
    for floor_m, next_floor_m in zip(floors_m, [*floors_m[1:], math.inf], strict=True):
        overhead_m = above_m[(np.abs(survey.z - floor_m) < _LEVEL_M) & (above_m > floor_m + MIN_HEADROOM_M)]
        roofs_m = overhead_m[overhead_m < next_floor_m + _LEVEL_M]
        if len(roofs_m) > 0.35 * len(overhead_m):
            ceiling_m = _middle(roofs_m)
        else:
            ceiling_m = survey.wall_top(floor_m + MIN_HEADROOM_M)
        if ceiling_m < floor_m + 1:  # open ground
            ceiling_m = floor_m + 3
        storeys.append(Storey(floor_m, min(ceiling_m, next_floor_m)))
    return tuple(storeys)


def _middle(values: np.ndarray) -> float:
    """A median that is one of the values."""
    return float(np.sort(values)[len(values) // 2])


def _floors_m(survey: Survey) -> list[float]:
    above_m = survey.next_z
    roomy = above_m - survey.z >= MIN_HEADROOM_M
    z_m, lines, roofed = survey.z[roomy], survey.lines[roomy], np.isfinite(above_m[roomy])
    longest_m = float(np.nanmax(survey.lengths))
    # Where a line finds room under a roof, the level is more surely a floor than the ground or a table top.
    order = np.argsort(z_m)
    z_m, lines, votes = z_m[order], lines[order], np.where(roofed[order], 3, 1)
    floors: dict[float, int] = {}
    while len(z_m):
        start, stop = np.searchsorted(z_m, z_m - _LEVEL_M), np.searchsorted(z_m, z_m + _LEVEL_M)
        total = np.concatenate([[0], np.cumsum(votes)])
        best = np.argmax(total[stop] - total[start])
        level = slice(start[best], stop[best])
        floor_m = _middle(z_m[level])
        walled = survey.wall_length(floor_m + MIN_HEADROOM_M - 0.1) >= 0.04 * longest_m
        gone = np.abs(z_m - floor_m) < 2 * _LEVEL_M
        if walled and (count := _open_lines(survey, lines[level])):
            floors[floor_m] = count
            gone = np.abs(z_m - floor_m) < MIN_HEADROOM_M
        z_m, lines, votes = z_m[~gone], lines[~gone], votes[~gone]
    found_m = sorted(floor_m for floor_m, count in floors.items() if count >= 0.12 * max(floors.values()))
    if not found_m or (longest_m and survey.wall_foot() < found_m[0] - MIN_HEADROOM_M):
        return [survey.wall_foot(), *found_m]
    return found_m


def _open_lines(survey: Survey, lines: np.ndarray) -> int:
    """How many of these lines have others of them all around."""
    grid = np.zeros((PLUMB_LINES, PLUMB_LINES), bool)
    grid.flat[lines] = True
    reach = np.ceil(_MIN_FLOOR_WIDTH_M / 2 / survey.size * PLUMB_LINES).clip(1, PLUMB_LINES // 8).astype(int)
    for axis in (0, 1):
        grid = np.lib.stride_tricks.sliding_window_view(grid, 2 * reach[axis] + 1, axis).all(axis=-1)
    return int(grid.sum())
