"""Where walls cut a map's cells, and smoothing that does not cross them."""

import math

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.maps.plane import Plane
from roomwave.physics.slab import TABLE_STEPS
from roomwave.physics.world import World
from roomwave.results.grid import Grid
from roomwave.scene.shapes import cut_triangles

SMOOTHING_STEPS = (1, 2, 4, 8)  # in cells; each level smooths the one before
_LEAK = 0.02  # of a wall's transmission: enough that a closet which no ray entered is not left empty


class Walls:
    """The walls in one grid. They do not depend on the transmitter."""

    def __init__(self, world: World, grid: Grid) -> None:
        geometry, surfaces = world.geometry, world.surfaces
        segments_m, faces = cut_triangles(geometry.triangles_m, Plane.of(grid, geometry.origin_m).z_m)
        segments = ((segments_m - Plane.of(grid, geometry.origin_m)[:2]) / grid.cell_m).round(4)
        passes = (np.abs(surfaces.table[:, int(0.8 * TABLE_STEPS), 2]) ** 2).astype(np.float32)
        # [4, rows, columns]: how far one can go into a cell from its left, right, lower and upper side.
        self.depths = np.ones((4, *grid.shape), np.float32)
        # The share of power that the worst wall lets through, or 2: on each cell's left and lower edge, and in it.
        on_edges, inside = np.full((2, *grid.shape), 2, np.float32), np.full(grid.shape, 2, np.float32)
        _draw(segments, passes[surfaces.slabs[faces]], self.depths, on_edges, inside)
        self.cut = inside < 2
        self._cut_cells = np.flatnonzero(self.cut)

        self._links = []  # per step: how freely each cell mixes with the one that far to the right, and up
        links = [_neighbour_links(inside, on_edges[0]), _neighbour_links(inside.T, on_edges[1].T).T]
        for step in SMOOTHING_STEPS:
            self._links.append([np.ascontiguousarray(link).ravel() for link in links])
            links = [links[0] * np.roll(links[0], -step, axis=1), links[1] * np.roll(links[1], -step, axis=0)]

        # A wall on an edge cuts neither of its cells, but bounds both.
        self.passes = inside
        for depths, cells, edges in (
            (self.depths[:2], inside, on_edges[0]),
            (self.depths[2:].transpose(0, 2, 1), inside.T, on_edges[1].T),
        ):
            j, i = np.nonzero(edges[:, 1:] < 2)
            for side, column in enumerate((i + 1, i)):
                depths[side, j, column] = 0
                cells[j, column] = np.minimum(cells[j, column], edges[j, i + 1])
        walled = self.passes < 2
        self.depths *= walled
        self.loss = (0.5 - np.log(self.passes.clip(1e-4, 1)) / 5) * walled  # from 0.5 to about 2 at a wall

    def smoothed(self, gain: np.ndarray, levels: int = len(SMOOTHING_STEPS)) -> np.ndarray:  # [levels, rows, columns]
        """Ever wider means of a noisy map."""
        result = np.empty((levels, *gain.shape), np.float32)
        scratch, columns = np.empty(gain.size, np.float32), gain.shape[1]
        for level, step, (right, up) in zip(result, SMOOTHING_STEPS, self._links, strict=False):
            _mix(gain.ravel(), right, step, scratch)
            _mix(scratch, up, step * columns, level.ravel())
            gain = level
        if levels == len(SMOOTHING_STEPS):
            _seep(self.passes, result[-1])
        for level in result:
            _fill_cut_cells(self._cut_cells, self.cut, self.depths, level)
        return result


def _neighbour_links(inside: np.ndarray, on_left_edge: np.ndarray) -> np.ndarray:
    # A cut cell holds both sides of its wall, so it mixes along the wall but hardly with either room.
    links, cut = np.zeros(inside.shape, np.float32), inside < 2
    worst = np.minimum(np.minimum(inside[:, 1:], inside[:, :-1]), on_left_edge[:, 1:])
    alike = (cut[:, 1:] == cut[:, :-1]) & (on_left_edge[:, 1:] == 2)
    links[:, :-1] = np.where(alike, np.where(cut[:, 1:], 0.6, 1), _LEAK * worst)
    return links


@kernel
def _draw(
    segments: np.ndarray, passes: np.ndarray, depths: np.ndarray, on_edges: np.ndarray, inside: np.ndarray
) -> None:
    rows, columns = inside.shape
    for index in range(len(segments)):
        x0, y0, x1, y1 = segments[index, 0, 0], segments[index, 0, 1], segments[index, 1, 0], segments[index, 1, 1]
        for j in _bands(min(y0, y1), max(y0, y1), rows):
            left, right = _piece(y0, y1, x0, x1, j)
            for i in _bands(left, right, columns):
                if x0 == x1 == i or y0 == y1 == j:
                    edge = 0 if x0 == x1 == i else 1
                    on_edges[edge, j, i] = min(on_edges[edge, j, i], passes[index])
                    continue
                bottom, top = _piece(x0, x1, y0, y1, i)
                for side, depth in enumerate((left - i, i + 1 - right, bottom - j, j + 1 - top)):
                    depths[side, j, i] = min(depths[side, j, i], max(depth, 0.0))
                inside[j, i] = min(inside[j, i], passes[index])


@inlined
def _bands(low: float, high: float, count: int) -> range:
    """The rows or columns that a span covers. One that only ends on a cell's edge does not enter the cell."""
    return range(max(math.floor(low), 0), min(max(math.ceil(high), math.floor(low) + 1), count))


@inlined
def _piece(a0: float, a1: float, b0: float, b1: float, band: int) -> tuple[float, float]:
    """The range of coordinate b over the part of a segment in which coordinate a lies in band to band + 1."""
    if a0 != a1:
        first, second = (min(max((band - a0) / (a1 - a0), 0.0), 1.0), min(max((band + 1 - a0) / (a1 - a0), 0.0), 1.0))
        b0, b1 = b0 + first * (b1 - b0), b0 + second * (b1 - b0)
    return min(b0, b1), max(b0, b1)


@kernel
def _mix(values: np.ndarray, links: np.ndarray, step: int, mixed: np.ndarray) -> None:
    """One step of diffusion between cells `step` apart in the flattened grid. It keeps the total."""
    share, count = np.float32(0.28), max(len(values) - step, 0)
    ahead, mixed_ahead = values[step:], mixed[step:]
    for index in range(count):
        mixed[index] = values[index] + share * links[index] * (ahead[index] - values[index])
    for index in range(count, len(values)):
        mixed[index] = values[index]
    for index in range(count):
        mixed_ahead[index] += share * links[index] * (values[index] - ahead[index])


@kernel
def _seep(passes: np.ndarray, gain: np.ndarray) -> None:
    """Let the gain fall by no more than 2 dB a cell and twice each wall's loss, so that no reachable area is a hole."""
    rows, columns = gain.shape
    for j in range(rows):
        for i in range(1, columns):
            gain[j, i] = max(gain[j, i], _seeped(gain[j, i - 1], passes[j, i - 1]))
        for i in range(columns - 2, -1, -1):
            gain[j, i] = max(gain[j, i], _seeped(gain[j, i + 1], passes[j, i + 1]))
    for j in range(1, rows):
        for i in range(columns):
            gain[j, i] = max(gain[j, i], _seeped(gain[j - 1, i], passes[j - 1, i]))
    for j in range(rows - 2, -1, -1):
        for i in range(columns):
            gain[j, i] = max(gain[j, i], _seeped(gain[j + 1, i], passes[j + 1, i]))


@inlined
def _seeped(gain: float, passes: float) -> float:
    return gain * (np.float32(0.63) * np.minimum(passes, np.float32(1)) ** 2)


@kernel
def _fill_cut_cells(cells: np.ndarray, cut: np.ndarray, depths: np.ndarray, gain: np.ndarray) -> None:
    """The part of a cut cell that lies open to a room takes that room's gain."""
    rows, columns = gain.shape
    for cell in cells:
        j, i = divmod(cell, columns)
        total = share = 0.0
        for side, (row, column) in enumerate(((j, i - 1), (j, i + 1), (j - 1, i), (j + 1, i))):
            if 0 <= row < rows and 0 <= column < columns and not cut[row, column]:
                total += depths[side, j, i] * gain[row, column]
                share += depths[side, j, i]
        gain[j, i] = total / share if share > 1 else total + (1 - share) * gain[j, i]
