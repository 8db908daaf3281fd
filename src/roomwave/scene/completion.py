"""The floor and the ceiling that a model lacks because its maker wanted to see inside."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy import ndimage

from roomwave.scene.indoors import Raster, footprints
from roomwave.scene.scene import Scene
from roomwave.scene.sheets.panels import flat_triangles
from roomwave.scene.storeys import MIN_HEADROOM_M, corner_range

_MIN_AREA_M2 = 2.0


def missing_levels(scene: Scene) -> Iterator[tuple[str, np.ndarray]]:  # "floor" or "ceiling"; [faces, 3, 3]
    """Sheets for the lowest floor and the highest ceiling, where walls enclose a space of which under half has them."""
    walls = np.array([label == "wall" for label in scene.labels])[scene.label_ids] & (np.abs(scene.normals[:, 2]) < 0.3)
    if not walls.any():
        return
    raster, storeys = footprints(scene)
    hull = shapely.MultiPoint(scene.triangles_m[walls, :, :2].reshape(-1, 2)[:: walls.sum() // 100_000 + 1]).convex_hull
    foot_m, top_m = corner_range(scene.triangles_m[walls, :, 2])
    lowest, highest = scene.storeys[0], scene.storeys[-1]
    # The sheet goes where it meets nearly all the walls, which seldom end at quite one height.
    feet_m = foot_m[np.abs(foot_m - lowest.floor_m) < 0.03]
    tops_m = top_m[np.abs(top_m - highest.ceiling_m) < 0.03]
    for label, footprint, present, z_m in (
        ("floor", storeys[0], storeys[0].floored, feet_m.max(initial=lowest.floor_m)),
        ("ceiling", storeys[-1], np.isfinite(storeys[-1].headroom_m), tops_m.min(initial=highest.ceiling_m)),
    ):
        if label == "ceiling" and z_m < highest.floor_m + MIN_HEADROOM_M:
            continue
        if footprint.enclosed and present[footprint.indoors].mean() < 0.5:
            area = polygon_of(ndimage.maximum_filter(footprint.indoors & ~present, 5), raster) & hull
            parts = [part for part in shapely.get_parts(area) if part.area > _MIN_AREA_M2]
            corners_m = flat_triangles(parts)
            if len(corners_m):
                yield label, np.dstack([corners_m, np.full(corners_m.shape[:2], z_m)])


def polygon_of(cells: np.ndarray, raster: Raster) -> shapely.Geometry:
    """The area of an image's true cells, to within one cell."""
    changed = np.flatnonzero(np.diff(cells, axis=0, prepend=~cells[:1]).any(axis=1))
    rows, columns = np.nonzero(np.diff(cells[changed], axis=1, prepend=False, append=False))
    tops = np.append(changed[1:], len(cells))
    runs = shapely.box(columns[::2], changed[rows[::2]], columns[1::2], tops[rows[::2]])
    return shapely.make_valid(
        shapely.transform(shapely.union_all(runs).simplify(1), raster.points_m), method="structure"
    )
