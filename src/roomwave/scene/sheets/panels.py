"""Flat polygons in space, with which solids are turned into sheets, and the search for those that touch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from roomwave.scene.storeys import repeated

TOUCH_M = 0.012  # surfaces this close were meant to meet
SLIVER_M = 0.0005  # polygons narrower than twice this come of rounding
_SLICE_M = 4.0


@dataclass(eq=False)
class Panel:
    axes: np.ndarray  # [3, 3]: two directions within the plane, then its normal
    offset_m: float  # of the plane, along the normal
    shape: shapely.Geometry
    group: int
    colour: np.ndarray
    label: str | None = None
    body: int = -1  # the connected mesh that it came from
    depth_m: float = 0.0  # of the solid that it is the middle of; 0 for a lone face
    thickness_m: float = 0.0  # of matter, where the geometry tells
    tidy_shape: shapely.Geometry | None = None  # the shape when it was last tidied

    @property
    def normal(self) -> np.ndarray:
        return self.axes[2]

    def lifted(self, flat_m: np.ndarray) -> np.ndarray:  # [..., 2] -> [..., 3]
        return flat_m @ self.axes[:2] + self.offset_m * self.axes[2]

    def seen_from(self, other: Panel, shape: shapely.Geometry | None = None) -> shapely.Geometry:
        """This panel's shape, or another in its plane, projected on to another panel's plane."""
        shape = self.shape if shape is None else shape
        if self.axes.tobytes() == other.axes.tobytes():
            return shape
        moved = shapely.transform(shape, lambda flat_m: self.lifted(flat_m) @ other.axes[:2].T)
        return moved if moved.is_valid else polygonal(shapely.make_valid(moved))

    def height_over(self, other: Panel, shape: shapely.Geometry) -> float:
        """How far this panel's plane lies along another's normal, amid a shape in that other plane."""
        x0, y0, x1, y1 = shape.bounds
        point_m = other.lifted(np.array([(x0 + x1) / 2, (y0 + y1) / 2]))
        return float((self.offset_m - point_m @ self.normal) / (self.normal @ other.normal))

    def having(self, shape: shapely.Geometry, **changes: Any) -> Panel:
        return Panel(**{**vars(self), "shape": shape, **changes})


def axes_for(normals: np.ndarray) -> np.ndarray:  # [..., 3] -> [..., 3, 3]
    """Axes that depend on the plane alone, not on its side. On a wall, the second points up."""
    normals = normals * np.where(normals @ (0.31, 0.53, 1.79) < 0, -1.0, 1.0)[..., None]
    first = np.cross(np.where(np.abs(normals[..., 2:]) > 0.9, (0.0, 1, 0), (0.0, 0, 1)), normals)
    first /= np.linalg.norm(first, axis=-1, keepdims=True)
    return np.stack([first, np.cross(normals, first), normals], axis=-2) + 0.0  # which has no negative zero


def polygonal(shape: shapely.Geometry) -> shapely.Geometry:
    """A result of clipping, without the lines and points where shapes only touch."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def flat_triangles(shape: shapely.Geometry | Sequence[shapely.Geometry]) -> np.ndarray:  # [faces, 3, 2]
    return shapely.get_coordinates(shapely.constrained_delaunay_triangles(shape)).reshape(-1, 4, 2)[:, :3]


def width_m(shape: shapely.Geometry) -> float:
    """The width of a strip; half that of a square."""
    return 2 * shape.area / shape.length if shape.length else 0.0


def tidied(panels: Sequence[Panel]) -> list[Panel]:
    """One panel for each connected polygon, without slivers."""
    done = [panel for panel in panels if panel.shape is panel.tidy_shape]
    changed = [panel for panel in panels if panel.shape is not panel.tidy_shape]
    shapes = np.array([panel.shape for panel in changed], object)
    rough = shapely.get_num_coordinates(shapes) > 5
    shrunk = shapely.buffer(shapes[rough], -SLIVER_M, join_style="mitre")
    shapes[rough] = shapely.simplify(shapely.buffer(shrunk, SLIVER_M, join_style="mitre", mitre_limit=50), 2e-5)
    parts, owners = shapely.get_parts(shapes, return_index=True)
    solid = shapely.area(parts) > SLIVER_M * shapely.length(parts)
    pieces = zip(parts[solid], owners[solid], strict=True)
    return done + [changed[owner].having(part, tidy_shape=part) for part, owner in pieces]


class Stack:
    """The fields of many panels as arrays."""

    def __init__(self, panels: Sequence[Panel]) -> None:
        self.axes = np.array([panel.axes for panel in panels]).reshape(-1, 3, 3)
        self.normals = self.axes[:, 2]
        self.offsets_m = np.array([panel.offset_m for panel in panels])
        self.depths_m = np.array([panel.depth_m for panel in panels])
        self.shapes = np.array([panel.shape for panel in panels], object)
        flat_m, owners = shapely.get_coordinates(self.shapes, return_index=True)
        corners_m = self.lifted(flat_m, owners)
        self.boxes_m = np.full((len(panels), 2, 3), [[np.inf], [-np.inf]])
        np.minimum.at(self.boxes_m[:, 0], owners, corners_m)
        np.maximum.at(self.boxes_m[:, 1], owners, corners_m)

    def lifted(self, flat_m: np.ndarray, panels: np.ndarray) -> np.ndarray:  # [n, ..., 2], [n] -> [n, ..., 3]
        origins_m = self.offsets_m[panels, None] * self.normals[panels]
        within_m = np.einsum("n...i,nij->n...j", flat_m, self.axes[panels, :2])
        return within_m + np.expand_dims(origins_m, tuple(range(1, flat_m.ndim - 1)))

    def flattened(self, points_m: np.ndarray, panels: np.ndarray) -> np.ndarray:  # [n, ..., 3], [n] -> [n, ..., 2]
        return np.einsum("n...j,nij->n...i", points_m, self.axes[panels, :2])

    def heights_m(self, points_m: np.ndarray, panels: np.ndarray) -> np.ndarray:  # [n, ..., 3], [n] -> [n, ...]
        along_m = np.einsum("n...j,nj->n...", points_m, self.normals[panels])
        return (along_m.T - self.offsets_m[panels]).T

    def grown(self, by_m: float | np.ndarray) -> np.ndarray:  # [panels, 2, 3]
        return self.boxes_m + np.multiply.outer(np.broadcast_to(by_m, len(self.boxes_m)), [[-1], [1]])

    def facing_pairs(
        self, reach_m: float | np.ndarray, max_angle_deg: float, overlap_m: float
    ) -> tuple[np.ndarray, ...]:
        """Nearly parallel pairs within the sum of their reaches, and the height of the second over the first.

        Their boxes must overlap within the plane by twice `overlap_m`; a negative value lets them lie side by side.
        """
        reach_m = np.broadcast_to(reach_m, len(self.shapes))
        margins_m = reach_m[:, None] * np.abs(self.normals) - overlap_m * (1 - self.normals**2)
        boxes_m = np.sort(self.boxes_m + margins_m[:, None] * [[-1], [1]], axis=1)
        first, second = overlapping(boxes_m, boxes_m)
        cosines = np.einsum("ij,ij->i", self.normals[first], self.normals[second])
        keep = (first < second) & (np.abs(cosines) > math.cos(math.radians(max_angle_deg)))
        first, second = first[keep], second[keep]
        middles_m = (
            np.maximum(boxes_m[first, 0], boxes_m[second, 0]) + np.minimum(boxes_m[first, 1], boxes_m[second, 1])
        ) / 2
        gaps_m = self.heights_m(middles_m, first) - np.sign(cosines[keep]) * self.heights_m(middles_m, second)
        near = np.abs(gaps_m) <= reach_m[first] + reach_m[second]
        return first[near], second[near], gaps_m[near]

    def triangles(self) -> tuple[np.ndarray, np.ndarray]:  # [faces, 3, 3]; [faces] panels
        parts, owners = shapely.get_parts(shapely.constrained_delaunay_triangles(self.shapes), return_index=True)
        return self.lifted(shapely.get_coordinates(parts).reshape(-1, 4, 2)[:, :3], owners), owners


def edges_of(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:  # [edges, 2, 2]; [edges] shapes
    """The edges of polygons, each with the inside on its left."""
    parts, shape_of_part = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    flat_m, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    starts = np.flatnonzero((np.diff(ring_of_corner) == 0) & np.diff(flat_m, axis=0).any(axis=1))
    return np.stack([flat_m[starts], flat_m[starts + 1]], axis=1), shape_of_part[part_of_ring[ring_of_corner[starts]]]


def overlapping(these_m: np.ndarray, those_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of boxes, [boxes, 2, 3], that overlap, in order."""
    found = [(np.empty(0, int), np.empty(0, int))]
    those_by_slice = dict(_slices(those_m))
    # The search tree is flat, so a tall building is searched a slice at a time.
    for level, these in _slices(these_m):
        if (those := those_by_slice.get(level)) is not None:
            tree = shapely.STRtree(shapely.box(*those_m[those, :, :2].reshape(-1, 4).T))
            first, second = tree.query(shapely.box(*these_m[these, :, :2].reshape(-1, 4).T))
            first, second = these[first], those[second]
            low_m = np.maximum(these_m[first, 0, 2], those_m[second, 0, 2])
            keep = (low_m <= np.minimum(these_m[first, 1, 2], those_m[second, 1, 2])) & (low_m // _SLICE_M == level)
            found.append((first[keep], second[keep]))
    first, second = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((second, first))
    return first[order], second[order]


def _slices(boxes_m: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    filled = np.flatnonzero(boxes_m[:, 0, 2] <= boxes_m[:, 1, 2])
    low, high = (boxes_m[filled, :, 2] // _SLICE_M).astype(int).T
    boxes, nth = repeated(high - low + 1)
    yield from members(low[boxes] + nth, filled[boxes])


def members(keys: np.ndarray, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key with the values that have it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(values[order], starts[1:]), strict=False)
