"""How a mesh's triangles join: into bodies, into smooth patches and into flat faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from roomwave.scene.sheets.panels import Panel, axes_for, members
from roomwave.scene.soup import Soup, connected, distinct_rows
from roomwave.scene.storeys import corner_range

WELD_M = 1e-4
MIN_FACE_M2 = 0.01  # smaller flat faces stay as their triangles
MAX_FACES = 60_000  # and so do the smallest beyond this many
_FLAT_M = 0.003
_MAX_FURNITURE_HEIGHT_M = 2.15


@dataclass(eq=False)
class Face:
    """A flat face of a mesh, with what helps to find the other side of its solid."""

    panel: Panel
    side: int = 0  # 1 or -1 if the panel's normal or its opposite points out of the solid; 0 if that is not known
    patch: int = -1  # the smooth surface that it is part of
    patch_width_m: float = 0.0
    closed: bool = False  # whether its body is watertight
    boxed: bool = False  # part of a closed body lower than a room, which is complete in itself


class Topology:
    """A soup in metres, without repeated triangles, and its connections."""

    def __init__(self, soup: Soup) -> None:
        first, ids = distinct_rows(np.rint(soup.triangles.reshape(-1, 3) / WELD_M))
        self.vertices_m = soup.triangles.reshape(-1, 3)[first]
        corners = ids.reshape(-1, 3)
        objects = np.array([group.object_id for group in soup.groups])[soup.group_ids]
        owned = corners
        if objects.any():
            owned = distinct_rows(np.column_stack([ids, np.repeat(objects, 3)]))[1].reshape(-1, 3)
        bodies = connected(int(owned.max()) + 1, owned[:, :2].ravel(), owned[:, 1:].ravel())[owned[:, 0]]
        keep, two_sided = _distinct_faces(soup, owned, bodies)
        self.soup, self.corners, self.bodies = soup.keeping(keep), corners[keep], bodies[keep]
        owned = owned[keep]

        start, end = owned.ravel(), owned[:, [1, 2, 0]].ravel()
        self.edge_ids = distinct_rows(np.column_stack([np.minimum(start, end), np.maximum(start, end)]))[1]
        order = np.argsort(self.edge_ids, kind="stable")
        links = [(order[:-step], order[step:]) for step in (1, 2, 3)]  # four or more faces may share an edge
        same = [self.edge_ids[one] == self.edge_ids[other] for one, other in links]
        self.links = tuple(np.concatenate([link[i][s] for link, s in zip(links, same, strict=True)]) for i in (0, 1))
        # In a body that is wound consistently, as many faces run each edge one way as the other.
        uses, balance = np.bincount(self.edge_ids), np.bincount(self.edge_ids, np.sign(end - start))
        edge_bodies, count = np.repeat(self.bodies, 3), len(two_sided)
        clashes = np.bincount(edge_bodies, ((uses == 2) & (balance != 0))[self.edge_ids], count)
        self.wound = (clashes <= 0.03 * np.bincount(edge_bodies, minlength=count)) & ~two_sided
        self.closed = np.bincount(edge_bodies, (uses == 1)[self.edge_ids], count) == 0

    @cached_property
    def _cosines(self) -> np.ndarray:
        """Between the two faces of each link."""
        one, other = (edges // 3 for edges in self.links)
        cosines = sum(column[one] * column[other] for column in self.soup.normals.T)
        return np.where(self.wound[self.bodies[one]], cosines, np.abs(cosines))

    @cached_property
    def flat_ids(self) -> np.ndarray:  # [faces]: triangles of one flat face share a number
        soup = self.soup
        one, other = (edges[self._cosines > 0.9995] for edges in self.links)
        # A thin triangle's normal is unsure, so its far corner is tried against the larger one's plane.
        swap = soup.areas[one // 3] < soup.areas[other // 3]
        large, small = np.where(swap, other, one) // 3, np.where(swap, one, other)
        apart_m = soup.triangles[small // 3, (small + 2) % 3] - soup.triangles[large, 0]
        off_m = np.abs(np.einsum("ij,ij->i", apart_m, soup.normals[large]))
        flat = (off_m < 2e-3 * np.linalg.norm(apart_m, axis=1).clip(max=0.5)) & (
            soup.group_ids[large] == soup.group_ids[small // 3]
        )
        return connected(len(soup), large[flat], small[flat] // 3)

    @property
    def is_scan(self) -> bool:
        """Whether most of the surface is uneven, with hardly two triangles in a plane."""
        counts, areas_m2 = np.bincount(self.flat_ids), np.bincount(self.flat_ids, self.soup.areas)
        return len(self.soup) > 500 and areas_m2[(counts == 1) | (areas_m2 < 0.05)].sum() > 0.45 * areas_m2.sum()

    def flat_faces(self) -> tuple[list[Face], np.ndarray]:
        """The flat faces, and the triangles that are in none."""
        soup, ids = self.soup, self.flat_ids
        axes, offsets_m, largest = self._planes(ids)
        off_m = np.einsum("fcj,fj->fc", soup.triangles, axes[ids, 2]) - offsets_m[ids, None]
        bent = np.bincount(ids, (np.abs(off_m) > _FLAT_M).any(axis=1))[ids] > 0
        if bent.any():
            ids = np.unique(np.where(bent, len(soup) + np.arange(len(soup)), ids), return_inverse=True)[1]
            axes, offsets_m, largest = self._planes(ids)
        areas_m2 = np.bincount(ids, soup.areas)
        chosen = areas_m2 >= MIN_FACE_M2
        chosen[np.argsort(-areas_m2, kind="stable")[MAX_FACES:]] = False
        patches, patch_widths_m = self._patches()
        low_m, high_m = np.full((2, len(self.closed)), [[np.inf], [-np.inf]])
        foot_m, top_m = corner_range(soup.triangles[:, :, 2])
        np.minimum.at(low_m, self.bodies, foot_m)
        np.maximum.at(high_m, self.bodies, top_m)
        boxed = self.closed & (high_m - low_m < _MAX_FURNITURE_HEIGHT_M)
        labels = [group.label for group in soup.groups]
        faces = []
        for index, shape in self._outlines(np.flatnonzero(chosen[ids]), ids, axes, areas_m2).items():
            face = largest[index]
            body, group = int(self.bodies[face]), int(soup.group_ids[face])
            panel = Panel(axes[index], float(offsets_m[index]), shape, group, soup.colours[face], labels[group], body)
            side = int(np.sign(soup.normals[face] @ panel.normal) * self.wound[body])
            faces.append(
                Face(panel, side, patches[face], patch_widths_m[patches[face]], self.closed[body], boxed[body])
            )
        return faces, np.flatnonzero(~chosen[ids])

    def _planes(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each flat face's axes, offset and largest triangle."""
        soup = self.soup
        largest = np.zeros(ids.max() + 1, int)
        order = np.argsort(soup.areas, kind="stable")
        largest[ids[order]] = order
        weights = soup.areas * np.sign(np.einsum("ij,ij->i", soup.normals, soup.normals[largest[ids]]))
        normals = np.column_stack([np.bincount(ids, weights * column) for column in soup.normals.T])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        normals[np.abs(normals) < 1e-6] = 0
        axes = axes_for(normals / np.linalg.norm(normals, axis=1, keepdims=True))
        along_m = np.einsum("fcj,fj->f", soup.triangles, axes[ids, 2]) / 3
        return axes, (np.bincount(ids, along_m * soup.areas) / np.bincount(ids, soup.areas)).round(7), largest

    def _patches(self) -> tuple[np.ndarray, np.ndarray]:
        """Each triangle's smooth patch, and each patch's width. A curved wall is wide although its facets are not."""
        one, other = (edges[self._cosines > 0.85] for edges in self.links)
        patches = connected(len(self.soup), one // 3, other // 3)
        lengths_m = np.linalg.norm(self.soup.triangles - self.soup.triangles[:, [1, 2, 0]], axis=2).ravel()
        lengths_m[one] = lengths_m[other] = 0
        rims_m = np.bincount(np.repeat(patches, 3), lengths_m)
        return patches, 2 * np.bincount(patches, self.soup.areas) / np.maximum(rims_m, 1e-9)

    def _outlines(
        self, faces: np.ndarray, ids: np.ndarray, axes: np.ndarray, areas_m2: np.ndarray
    ) -> dict[int, shapely.Geometry]:
        """Polygons from the edges that only one of a flat face's triangles has, which is far quicker than a union."""
        if not len(faces):
            return {}
        owners = np.repeat(ids[faces], 3)
        edges = (3 * faces[:, None] + np.arange(3)).ravel()
        first, kinds = distinct_rows(np.column_stack([owners, self.edge_ids[edges]]))
        rim = first[np.bincount(kinds) == 1]
        edges, owners = edges[rim], owners[rim]
        ends = self.corners[edges[:, None] // 3, (edges[:, None] + np.arange(2)) % 3]
        flat_m = np.einsum("ecj,eij->eci", self.vertices_m[ends], axes[owners, :2]).round(7)
        present, compact = np.unique(owners, return_inverse=True)
        shapes = np.empty(0, object)
        if len(rim):
            shapes = shapely.build_area(shapely.multilinestrings(shapely.linestrings(flat_m), indices=compact))
        right = shapely.is_valid(shapes) & np.isclose(shapely.area(shapes), areas_m2[present], rtol=2e-3)
        outlines = dict(zip(present[right].tolist(), shapely.simplify(shapes[right], 2e-5), strict=True))
        overlapped = faces[~np.isin(ids[faces], present[right])]
        for index, own in members(ids[overlapped], overlapped):
            triangles = shapely.polygons(self.vertices_m[self.corners[own]] @ axes[index, :2].T)
            outlines[index] = shapely.union_all(triangles[shapely.is_valid(triangles)], grid_size=1e-6)
        return dict(sorted(outlines.items()))


def _distinct_faces(soup: Soup, corners: np.ndarray, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The triangles to keep, and the bodies in which most have a reversed twin, as SketchUp writes them.

    In other bodies such twins stay: they are where two solids touch.
    """
    a, b, c = corners.T
    winding = np.sign(b - a).astype(np.int64) * np.sign(c - b) * np.sign(a - c)
    kinds = distinct_rows(np.sort(corners, axis=1))[1]
    twinned = ((np.bincount(kinds, winding > 0) > 0) & (np.bincount(kinds, winding < 0) > 0))[kinds]
    two_sided = np.bincount(bodies, soup.areas * twinned) > 0.7 * np.bincount(bodies, soup.areas)
    # Of twins, the one whose name says something stays.
    usable = np.flatnonzero(winding != 0)
    usable = usable[np.argsort(soup.labelled(None)[usable], kind="stable")]
    keys = 2 * kinds.astype(np.int64) + ((winding > 0) & ~two_sided[bodies])
    return np.sort(usable[np.unique(keys[usable], return_index=True)[1]]), two_sided
