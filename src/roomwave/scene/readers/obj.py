"""Wavefront OBJ. Mesh libraries drop material names that no MTL file defines, and the names are what we need."""

import re
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.readers.inputs import check_triangle_count, optional_file
from roomwave.scene.readers.polygons import triangulate
from roomwave.scene.sheets.panels import members
from roomwave.scene.soup import Group, Soup


def obj_soup(path: Path, fans: bool = False) -> tuple[Soup, np.ndarray]:
    """The faces, and the vertices, which are a point cloud where there are no faces."""
    vertex_lines: list[str] = []
    face_lines: list[str] = []
    groups: dict[Group, int] = {}
    runs = []  # from each face on: its group, and the vertices before it, which negative indices count back from
    colours: dict[str, np.ndarray] = {}
    group, object_name, changed = Group(), "", True
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\\\n", " ").replace("\t", " ")
    for line in text.split("\n"):
        key, _, rest = line.strip().partition(" ")
        if key == "v":
            vertex_lines.append(rest)
            changed = True
        elif key == "f":
            if changed:
                runs.append((len(face_lines), groups.setdefault(group, len(groups)), len(vertex_lines)))
                changed = False
            face_lines.append(rest)
        elif key == "o":
            object_name, changed = rest.strip(), True
            group = group._replace(object_name=object_name, object_id=group.object_id + 1)
        elif key == "g":
            group, changed = (
                group._replace(object_name=" ".join(dict.fromkeys([object_name, rest.strip()])).strip()),
                True,
            )
        elif key == "usemtl":
            group, changed = group._replace(material_name=rest.strip()), True
        elif key == "mtllib" and not fans:
            colours |= _colours(path.parent / Path(rest.strip().replace("\\", "/")).name)
    del text
    check_triangle_count(path, len(face_lines))
    vertices = np.loadtxt(vertex_lines, usecols=(0, 1, 2), ndmin=2) if vertex_lines else np.empty((0, 3))
    if not face_lines:
        return Soup.of([]), vertices
    # No index is 0, so a 0 can mark the end of each face.
    numbers = np.fromstring(re.sub(r"/\S*|#.*", "", "\n0 ".join([*face_lines, ""])), np.int64, sep=" ")
    sizes = np.diff(np.flatnonzero(numbers == 0), prepend=-1) - 1
    starts, group_ids, counts_before = np.array(runs).T
    run_of_face = np.searchsorted(starts, np.arange(len(face_lines)), "right") - 1
    indices = numbers[numbers != 0]
    if len(sizes) != len(face_lines) or sizes.min() < 3:
        raise InputError(
            f"{path} has a face without three vertices, counted from 1. It may be cut off: export it again."
        )
    indices += np.where(indices < 0, np.repeat(counts_before[run_of_face], sizes), -1)
    if indices.min() < 0 or indices.max() >= len(vertices):
        raise InputError(f"{path} has faces on vertices beyond its {len(vertices)}. It is damaged: export it again.")
    check_triangle_count(path, int((sizes - 2).sum()))
    corners, polygons = triangulate(vertices, indices, sizes, fans or not np.isfinite(vertices).all())
    listed = list(groups)
    parts = members(group_ids[run_of_face[polygons]], corners)
    return Soup.of((vertices[own], listed[i], colours.get(listed[i].material_name)) for i, own in parts), vertices


def _colours(path: Path) -> dict[str, np.ndarray]:
    """The diffuse colours of an MTL file. They only serve pictures, so whatever is amiss in it is passed over."""
    if optional_file(path) is None:
        return {}
    colours = {}
    for entry in re.split(r"(?m)^\s*newmtl\s+", path.read_text(encoding="utf-8-sig", errors="replace"))[1:]:
        if match := re.search(r"(?m)^\s*Kd" + r"\s+(\d*\.?\d+)" * 3, entry):
            colours[entry.split("\n")[0].strip()] = np.array(match.groups(), float).clip(0, 1) * 255
    return colours
