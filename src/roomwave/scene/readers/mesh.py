"""Meshes and the point clouds that share their formats: OBJ, PLY, STL, glTF and COLLADA."""

import re
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import check_point_count, check_triangle_count, input_file, parsing
from roomwave.scene.scene import Scene
from roomwave.scene.soup import Group, Soup

_STL_HEADER_BYTES, _STL_FACE_BYTES = 84, 50


def raw_triangles(path: Path) -> np.ndarray:  # [faces, 3, 3]
    """The triangles of a PLY or OBJ file, just as it holds them."""
    from roomwave.scene.readers.obj import obj_soup

    with parsing(path := input_file(path), "a mesh"):
        soup = obj_soup(path, fans=True)[0] if path.suffix.lower() == ".obj" else _ply(path)[0]
    if not len(soup):
        raise InputError(f"{path} has no faces. It may be cut off: export it again.")
    return soup.triangles


def read(
    path: Path, materials: Overrides, units: str | float | None = None, up: str | None = None, ceiling: bool = True
) -> Scene:
    suffix = path.suffix.lower()
    stated: tuple[float | None, str | None] = (None, None)
    points = np.empty((0, 3))
    with parsing(path, suffix[1:].upper()):
        if suffix == ".obj":
            from roomwave.scene.readers.obj import obj_soup

            soup, points = obj_soup(path)
        elif suffix == ".dae":
            from roomwave.scene.readers.collada import collada_soup

            soup, stated = collada_soup(path)
        elif suffix in (".gltf", ".glb"):
            from roomwave.scene.readers.gltf import gltf_contents

            if isinstance(contents := gltf_contents(path), Scene):
                if units is not None or up is not None:
                    raise InputError(f"roomwave wrote {path.name}, so its unit and up axis are known. Leave them out.")
                return contents
            (soup, points), stated = contents, (1.0, "y")
        else:
            soup, points = _ply(path) if suffix == ".ply" else (_stl(path), points)
    if len(soup):
        from roomwave.scene.assembly import scene_of_soup

        return scene_of_soup(soup, path, materials, units, up, ceiling, stated)
    if not len(points):
        raise InputError(f"{path} has no surfaces. If it is not {suffix[1:].upper()}, give it its own format's suffix.")
    from roomwave.scene.scans.clouds import scene_of_cloud

    return scene_of_cloud(points, path, materials, units, up, ceiling)


def _ply(path: Path) -> tuple[Soup, np.ndarray]:
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    with path.open("rb") as file:
        header = file.read(1 << 16).partition(b"end_header")[0]
        counts = {name: int(count) for name, count in re.findall(rb"element\s+(vertex|face)\s+(\d+)", header)}
        check_point_count(path, counts.get(b"vertex", 0))
        check_triangle_count(path, counts.get(b"face", 0))
        file.seek(0)
        fields = load_ply(file, fix_texture=False, skip_materials=True)
    vertices = np.array(fields.get("vertices", ()), float).reshape(-1, 3)
    faces = triangulate_quads(fields["faces"]) if fields.get("faces") is not None else np.empty((0, 3), int)
    if len(vertices) < counts.get(b"vertex", 0) or len(faces) < counts.get(b"face", 0) or (faces < 0).any():
        raise ValueError("it holds less than its header says")
    if not len(faces):
        return Soup.of([]), vertices
    colours = fields.get("face_colors")
    if (own := fields.get("vertex_colors")) is not None:
        colours = own[faces[:, 0]]
    if colours is not None and np.shape(colours)[:1] == (len(faces),):
        colours = colours[:, :3] * (255 if colours.dtype.kind == "f" and colours.max() <= 1 else 1)
    else:
        colours = None
    return Soup.of([(vertices[faces], Group(), colours)]), vertices


def _stl(path: Path) -> Soup:
    from trimesh.exchange.stl import load_stl

    with path.open("rb") as file:
        header = file.read(_STL_HEADER_BYTES)
        count = int.from_bytes(header[80:], "little")
        if path.stat().st_size == _STL_HEADER_BYTES + _STL_FACE_BYTES * count:
            check_triangle_count(path, count)
        elif b"endsolid" not in (text := file.read())[-400:].lower():
            raise ValueError("it is neither a whole binary file nor whole text")
        else:
            check_triangle_count(path, text.count(b"endfacet"))
        file.seek(0)
        fields = load_stl(file)
    solids = fields.get("geometry", {fields.get("metadata", {}).get("name") or "": fields})
    return Soup.of(
        (np.array(solid["vertices"], float)[solid["faces"]], Group(object_name=str(name), object_id=index), None)
        for index, (name, solid) in enumerate(solids.items())
    )
