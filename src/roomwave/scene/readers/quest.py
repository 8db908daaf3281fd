"""Meta Quest captures: a scanned mesh, with labelled planes and boxes. Metres, with y up."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from roomwave.scene.labels import FITTINGS, SHELL, label_for
from roomwave.scene.readers.inputs import check_triangle_count
from roomwave.scene.readers.roomplan import furniture_box
from roomwave.scene.shapes import level
from roomwave.scene.soup import Group, Soup, placed

_LABELS = {"WINDOW_FRAME": "window", "INVISIBLE_WALL_FACE": None}
_WALL_REACH_M, _FITTING_REACH_M, _BOX_REACH_M = 0.12, 0.25, 0.04


class _Mark(NamedTuple):
    """A labelled box, or a plane across its own z."""

    group: Group
    pose: np.ndarray  # [4, 4]
    low_m: np.ndarray
    high_m: np.ndarray

    def triangles_m(self) -> np.ndarray:
        if self.high_m[2] > self.low_m[2]:
            return placed(furniture_box(self.low_m, self.high_m, self.group.label or "", up=2), self.pose)
        (x0_m, y0_m, _), (x1_m, y1_m, _) = self.low_m, self.high_m
        return placed(level(x0_m, y0_m, x1_m, y1_m, 0), self.pose)

    def holds(self, points_m: np.ndarray, reach_m: float | tuple[float, float, float]) -> np.ndarray:
        own_m = (points_m - self.pose[:3, 3]) @ self.pose[:3, :3]
        return ((own_m >= self.low_m - reach_m) & (own_m <= self.high_m + reach_m)).all(axis=1)


def quest_soup(entities: list[dict[str, Any]], path: Path) -> Soup:
    """The planes and boxes repeat the mesh's surfaces, so where there is a mesh they only label it."""
    marks = list(_marks(entities))
    meshes = [_mesh(entity, path) for entity in entities if "triangleMesh_META" in entity]
    if not meshes:
        return Soup.of((mark.triangles_m(), mark.group._replace(object_id=i), None) for i, mark in enumerate(marks))
    triangles_m = np.concatenate(meshes)
    centres_m, group_ids = triangles_m.mean(axis=1), np.zeros(len(triangles_m), int)
    on_shell = np.zeros(len(triangles_m), bool)
    # Later marks win: the shell, then its doors and windows, then furniture.
    marks.sort(key=lambda mark: (mark.group.label not in SHELL, mark.group.label not in FITTINGS))
    for index, mark in enumerate(marks, 1):
        if mark.group.label in SHELL:
            group_ids[mark.holds(centres_m, _WALL_REACH_M) & ~on_shell] = index
            on_shell |= mark.holds(centres_m, 1.5 * _BOX_REACH_M)
        elif mark.group.label in FITTINGS:
            group_ids[mark.holds(centres_m, (0, 0, _FITTING_REACH_M))] = index
        else:  # the floor under a table and the wall behind a picture stay what they are
            group_ids[mark.holds(centres_m, _BOX_REACH_M) & ~on_shell] = index
    groups = (Group(), *(mark.group for mark in marks))
    return Soup(triangles_m, group_ids, groups, np.full((len(triangles_m), 3), 180, np.uint8))


def _marks(entities: list[dict[str, Any]]) -> Iterator[_Mark]:
    # WebXR lays a plane across its own y, and OpenXR across its z. The floor shows which.
    floors = [entity for entity in entities if str(entity.get("semanticLabel_META")).upper() == "FLOOR"]
    across_y = not floors or abs(_pose(floors[0])[1, 1]) > 0.7
    for entity in entities:
        name = str(entity.get("semanticLabel_META", "")).upper()
        label = _LABELS.get(name, label_for(name) or "furniture")
        if label and (bounds := entity.get("bounded3D_META") or entity.get("bounded2D_META")):
            low_m = np.array([bounds["offset"].get(axis, 0) for axis in "xyz"], float)
            size_m = np.array([bounds["extent"].get(side, 0) for side in ("width", "height", "depth")], float)
            pose = _pose(entity)
            if across_y and "bounded3D_META" not in entity:
                pose = pose[:, [0, 2, 1, 3]]
            yield _Mark(Group(name, stated_label=label), pose, low_m, low_m + size_m)


def _pose(entity: dict[str, Any]) -> np.ndarray:
    place, matrix = entity["locatable_META"], np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([place["orientation"][axis] for axis in "xyzw"]).as_matrix()
    matrix[:3, 3] = [place["position"][axis] for axis in "xyz"]
    return matrix


def _mesh(entity: dict[str, Any], path: Path) -> np.ndarray:
    mesh = entity["triangleMesh_META"]
    vertices = np.frombuffer(base64.b64decode(mesh["vertices"]), "<f4").reshape(-1, 3)
    corners = np.frombuffer(base64.b64decode(mesh["indices"]), "<u4").reshape(-1, 3)
    check_triangle_count(path, len(corners))
    return placed(vertices[corners].astype(float), _pose(entity))
