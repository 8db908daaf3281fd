"""Telling indoors from outdoors, on a raster of each storey."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from scipy import ndimage

from roomwave.scene.scene import Scene
from roomwave.scene.storeys import MIN_HEADROOM_M, Storey

_FINEST_CELL_M = 0.05
_MAX_CELLS = 1_000_000
_DOORWAY_M, _GATEWAY_M = 2.5, 6.5  # the widest gaps in an outer wall that still enclose the building
_ON_SURFACE_M = 0.05


class Raster(NamedTuple):
    """A grid over the plan, turned to follow most of the walls."""

    turn: np.ndarray  # [2, 2], from the scene's x and y to the grid's
    origin_m: np.ndarray  # [2], in the turned frame
    cell_m: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, scene: Scene) -> Raster:
        upright = np.abs(scene.normals[:, 2]) < 0.2
        headings = scene.normals[upright, 0] + 1j * scene.normals[upright, 1]
        angle_rad = np.angle(np.sum(scene.areas_m2[upright] * headings**4)) / 4
        turn = np.array([[np.cos(angle_rad), -np.sin(angle_rad)], [np.sin(angle_rad), np.cos(angle_rad)]])
        # A ground plane can be far larger than the building on it.
        corners_m = scene.triangles_m[upright if upright.any() else slice(None), :, :2].reshape(-1, 2) @ turn
        low_m, high_m = corners_m.min(axis=0) - _GATEWAY_M - 1, corners_m.max(axis=0) + _GATEWAY_M + 1
        cell_m = max(_FINEST_CELL_M, float(np.sqrt(np.prod(high_m - low_m) / _MAX_CELLS)))
        columns, rows = np.ceil((high_m - low_m) / cell_m).astype(int).tolist()
        return cls(turn, low_m - cell_m / 2, cell_m, (rows, columns))

    def cells(self, points_m: np.ndarray) -> np.ndarray:  # [..., 2]: column and row, with fractions
        return (points_m[..., :2] @ self.turn - self.origin_m) / self.cell_m

    def points_m(self, cells: np.ndarray) -> np.ndarray:
        return (cells * self.cell_m + self.origin_m) @ self.turn.T

    def look_up(self, image: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """The image's value under each point; beyond the grid, that of its rim."""
        cells = np.clip(np.nan_to_num(self.cells(points_m)), 0, np.array(self.shape[::-1]) - 1).astype(int)
        return image[cells[..., 1], cells[..., 0]]

    def highest(self, shapes_m: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Paint segments or triangles, [shapes, 2 or 3, 2 or 3]. A cell holds the greatest height, or -inf."""
        cells = np.floor(self.cells(shapes_m))
        small = np.ptp(cells, axis=1).max(axis=1, initial=0) <= 1
        image = Image.new("F", self.shape[::-1], -np.inf)
        draw = ImageDraw.Draw(image)
        paint = draw.line if shapes_m.shape[1] == 2 else draw.polygon
        large = np.flatnonzero(~small)[np.argsort(heights[~small])]
        for corners, height in zip(cells[large].tolist(), heights[large].tolist(), strict=True):
            paint(corners, fill=height)
        values = np.array(image)
        corners = np.clip(cells[small], 0, np.array(self.shape[::-1]) - 1).astype(int)
        np.maximum.at(values, (corners[..., 1], corners[..., 0]), heights[small, None].astype(np.float32))
        return values

    def covered_by(self, shapes_m: np.ndarray) -> np.ndarray:
        return self.highest(shapes_m, np.ones(len(shapes_m))) > 0


class Footprint(NamedTuple):
    indoors: np.ndarray  # [rows, columns], bool
    headroom_m: np.ndarray  # [rows, columns]: from the floor to the highest roof, or -inf under the sky
    floored: np.ndarray  # [rows, columns], bool
    enclosed: bool  # whether walls surround it


_footprints: WeakKeyDictionary[Scene, tuple[Raster, list[Footprint]]] = WeakKeyDictionary()


def indoor_mask(scene: Scene, points_m: ArrayLike) -> np.ndarray:  # [..., 3] -> [...], bool
    """Whether each point is within the outer walls, over the floor and under the roof. Courtyards are outdoors."""
    points_m = np.asarray(points_m, dtype=float)
    mask = np.zeros(points_m.shape[:-1], bool)
    if not len(scene):
        return mask
    raster, storey_footprints = footprints(scene)
    for storey, footprint in zip(scene.storeys, storey_footprints, strict=True):
        height_m = points_m[..., 2] - storey.floor_m
        headroom_m = np.maximum(raster.look_up(footprint.headroom_m, points_m), storey.ceiling_m - storey.floor_m)
        within = (height_m > -_ON_SURFACE_M) & (height_m < headroom_m + _ON_SURFACE_M)
        mask |= within & raster.look_up(footprint.indoors, points_m)
    return mask


def footprints(scene: Scene) -> tuple[Raster, list[Footprint]]:
    """One footprint a storey, kept for as long as the scene."""
    if scene not in _footprints:
        raster = Raster.over(scene)
        _footprints[scene] = raster, [_footprint(scene, storey, raster) for storey in scene.storeys]
    return _footprints[scene]


def _footprint(scene: Scene, storey: Storey, raster: Raster) -> Footprint:
    storey_m = storey.ceiling_m - storey.floor_m
    # The upper cut meets the lintels of open doors. Both pass over parapets and balcony rails.
    cuts = [
        scene.cut(storey.floor_m + height_m)[0] for height_m in (min(1.5, 0.6 * storey_m), min(2.3, 0.9 * storey_m))
    ]
    walls = raster.covered_by(np.concatenate(cuts))
    lying_m = scene.triangles_m[np.abs(scene.normals[:, 2]) > 0.3]
    heights_m = lying_m[:, :, 2].mean(axis=1) - storey.floor_m
    overhead = heights_m > min(MIN_HEADROOM_M, 0.9 * storey_m)
    headroom_m = raster.highest(lying_m[overhead], lying_m[overhead, :, 2].max(axis=1) - storey.floor_m)
    roofed, floored = np.isfinite(headroom_m), raster.covered_by(lying_m[np.abs(heights_m) < 0.6])
    sheltered = roofed & floored
    indoors = _enclosed(walls, _DOORWAY_M / raster.cell_m)
    if indoors.sum() < 0.7 * sheltered.sum():  # whole walls are missing, as in many scans
        indoors |= sheltered
    elif (wider := _enclosed(walls, _GATEWAY_M / raster.cell_m)).sum() > 1.5 * indoors.sum():
        indoors = wider
    if not (enclosed := bool(indoors.sum() > 3 * walls.sum())):
        indoors |= floored
    return Footprint(indoors & ~_yards(walls, indoors, roofed, floored, raster), headroom_m, floored, enclosed)


def _enclosed(walls: np.ndarray, gap_cells: float) -> np.ndarray:
    """The cells that a square as wide as the gap cannot reach from outside. It fits into right-angled recesses."""
    size = int(gap_cells) | 1
    regions, _ = ndimage.label(~ndimage.maximum_filter(walls, size))
    return ~ndimage.maximum_filter(regions == regions[0, 0], size)


def _yards(
    walls: np.ndarray, enclosed: np.ndarray, roofed: np.ndarray, floored: np.ndarray, raster: Raster
) -> np.ndarray:
    """Enclosed spaces under the sky, where the rest of the building has a roof, or a floor that they lack."""
    size = int(1.3 / raster.cell_m) | 1
    rooms, count = ndimage.label(enclosed & ~ndimage.maximum_filter(walls, size))
    cells = np.bincount(rooms.ravel(), minlength=count + 1).clip(1)
    roofed_share, floored_share = (
        np.bincount(rooms.ravel(), has.ravel(), count + 1) / cells for has in (roofed, floored)
    )
    yards = roofed_share < 0.3
    if roofed[enclosed].sum() < 0.5 * enclosed.sum():
        yards &= (floored_share < 0.3) & (floored[enclosed].sum() > 0.4 * enclosed.sum())
    yards[0] = False
    if yards[1:].all():
        return np.zeros_like(walls)
    return ndimage.maximum_filter(yards[rooms], size) & ~roofed
