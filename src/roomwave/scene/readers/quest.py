"""Meta Quest captures: a scanned mesh, with labelled planes and boxes. Metres, with y up."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from roomwave.scene.labels import FITTINGS, SHELL, label_for
from roomwave.scene.readers.inputs import check_triangle_count
from roomwave.scene.readers.roomplan import furniture_box
from roomwave.scene.shapes import level
from roomwave.scene.soup import Group, Soup, placed

_LABELS = {"WINDOW_FRAME": "window", "INVISIBLE_WALL_FACE": None}
_WALL_REACH_M, _FITTING_REACH_M, _BOX_REACH_M = 0.12, 0.25, 0.04


def quest_soup(entities: list[dict[str, Any]], path: Path) -> Soup:
    """The planes and boxes repeat the mesh's surfaces, so where there is a mesh they only label it."""
    meshes = [_mesh(entity, path) for entity in entities if "triangleMesh_META" in entity]
    marks = []
    for entity in entities:
        name = str(entity.get("semanticLabel_META", "")).upper()
        label = _LABELS.get(name, label_for(name) or "furniture")
        if label and (bounds := entity.get("bounded3D_META") or entity.get("bounded2D_META")):
            low = np.array([bounds["offset"].get(axis, 0) for axis in "xyz"], float)
            high = low + [bounds["extent"].get(side, 0) for side in ("width", "height", "depth")]
            marks.append((Group(name, "", len(marks), label), _pose(entity), low, high))
    if not meshes:
        return Soup.of(
            (
                placed(
                    furniture_box(low, high, group.label or "", 2)
                    if high[2] > low[2]
                    else level(*low[:2], *high[:2], 0),
                    pose,
                ),
                group,
                None,
            )
            for group, pose, low, high in marks
        )
    triangles = np.concatenate(meshes)
    centres, group_ids = triangles.mean(axis=1), np.zeros(len(triangles), int)
    # Later marks win: the shell, then its doors and windows, then furniture.
    marks.sort(key=lambda mark: (mark[0].label not in SHELL, mark[0].label not in FITTINGS))
    for index, (group, pose, low, high) in enumerate(marks, 1):
        if group.label in SHELL:
            reach_m = np.full(3, _WALL_REACH_M)
        elif group.label in FITTINGS:
            reach_m = np.array([0, 0, _FITTING_REACH_M])
        else:
            reach_m = np.full(3, _BOX_REACH_M)
        local = (centres - pose[:3, 3]) @ pose[:3, :3]
        inside = ((local >= low - reach_m) & (local <= high + reach_m)).all(axis=1)
        if group.label not in (*SHELL, *FITTINGS):  # the floor under a table and the wall behind a picture stay
            inside &= ~_on_shell(centres, marks)
        group_ids[inside] = index
    groups = (Group(), *(group._replace(object_id=0) for group, *_ in marks))
    return Soup(triangles, group_ids, groups, np.full((len(triangles), 3), 180, np.uint8))


def _on_shell(points: np.ndarray, marks: list[tuple[Group, np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    near = np.zeros(len(points), bool)
    for group, pose, _, _ in marks:
        if group.label in SHELL:
            near |= np.abs((points - pose[:3, 3]) @ pose[:3, 2]) < 1.5 * _BOX_REACH_M
    return near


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
