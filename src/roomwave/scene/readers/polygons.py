"""Triangles from the polygons of mesh files."""

import numpy as np
import shapely

from roomwave.scene.storeys import repeated


def triangulate(
    vertices: np.ndarray, indices: np.ndarray, sizes: np.ndarray, fans: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Vertex indices, [faces, 3], and each triangle's polygon, for polygons whose indices follow one another.

    A fan from the first corner would cover the notch of an L-shaped floor, so `fans` is only for copying other readers.
    """
    polygons, nth = repeated((sizes - 2).clip(0))
    starts = np.cumsum(sizes) - sizes
    corners = indices[starts[polygons, None] + np.column_stack([0 * nth, nth + 1, nth + 2])]
    if fans or (sizes <= 3).all():
        return corners, polygons
    a, b, c = vertices[corners].swapaxes(0, 1)
    vectors = np.cross(b - a, c - a)
    normals = np.column_stack([np.bincount(polygons, axis, len(sizes)) for axis in vectors.T])
    turns = np.einsum("ij,ij->i", vectors, normals[polygons])
    concave = np.unique(polygons[turns < -1e-9 * np.einsum("ij,ij->i", normals, normals)[polygons]])
    kept = ~np.isin(polygons, concave)
    mended = [_concave(vertices, indices[starts[each] :][: sizes[each]], normals[each]) for each in concave]
    owners = np.repeat(concave, [len(each) for each in mended]).astype(int)
    return np.concatenate([corners[kept], *mended]), np.concatenate([polygons[kept], owners])


def _concave(vertices: np.ndarray, ring: np.ndarray, normal: np.ndarray) -> np.ndarray:
    axis = int(np.abs(normal).argmax())
    flat = vertices[ring][:, [(axis + 1) % 3, (axis + 2) % 3]]
    # Exporters join a hole to the outline by an edge run twice, which this turns back into a hole.
    shape = shapely.make_valid(shapely.Polygon(flat), method="structure", keep_collapsed=False)
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(shape), exterior_cw=normal[axis] < 0)
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    return ring[shapely.STRtree(shapely.points(flat)).nearest(shapely.points(corners.reshape(-1, 2)))].reshape(-1, 3)
