"""glTF, as text or binary, and the scenes that we wrote in it ourselves."""

import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh

from roomwave.errors import InputError
from roomwave.scene.labels import label_for
from roomwave.scene.materials import Material
from roomwave.scene.readers.inputs import check_triangle_count, input_file
from roomwave.scene.scene import Part, Scene
from roomwave.scene.soup import Group, Soup, placed
from roomwave.scene.storeys import Storey
from roomwave.scene.writers.gltf import EXTRAS, TO_Y_UP, VERSION

_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")


def header_of(path: Path) -> dict[str, Any]:
    """The JSON part, once its counts are within the limits."""
    if path.suffix.lower() == ".gltf":
        header = json.loads(path.read_text(encoding="utf-8-sig"))
    else:
        with path.open("rb") as file:
            magic, _, size, length, _ = struct.unpack("<4sIIII", file.read(20))
            if magic != b"glTF" or size > path.stat().st_size:
                raise ValueError("not a whole binary glTF file")
            header = json.loads(file.read(length))
    if used := set(_COMPRESSIONS) & set(header.get("extensionsRequired", ())):
        raise InputError(f"{path} is compressed with {used.pop()}. Export it without mesh compression.")
    counts = [
        sum(
            header["accessors"][p.get("indices", p["attributes"]["POSITION"])]["count"] // 3 for p in mesh["primitives"]
        )
        for mesh in header.get("meshes", ())
    ]
    check_triangle_count(path, sum(counts[node["mesh"]] for node in header.get("nodes", ()) if "mesh" in node))
    return header


def _instances(path: Path, header: dict[str, Any]) -> list[tuple[Any, np.ndarray, str]]:
    """Each placed mesh with its matrix and the most telling name among its nodes."""
    buffers = {}
    for uri in (buffer.get("uri", "data:") for buffer in header.get("buffers", ())):
        if not uri.startswith("data:"):
            if "://" in uri:
                raise InputError(f"{path} keeps its data at {uri}. Download that, or export one .glb file.")
            buffers[uri] = buffers[unquote(uri)] = input_file(path.parent / unquote(uri)).read_bytes()
    for key in ("images", "textures"):
        header.pop(key, None)
    with path.open("rb") as file:
        model = trimesh.load_scene(file, path.suffix.lower()[1:], resolver=_Given(buffers), process=False)
    parents, instances = model.graph.transforms.parents, []
    for node in model.graph.nodes_geometry:
        matrix, geometry = model.graph[node]
        names = [node]
        while names[-1] in parents and len(names) < 20:
            names.append(parents[names[-1]])
        name = next(filter(label_for, map(str, [node, geometry, *names[1:]])), str(node))
        instances.append((model.geometry[geometry], np.array(matrix), name))
    return sorted(instances, key=lambda instance: instance[0].metadata.get(EXTRAS, {}).get("part", 0))


class _Given(trimesh.resolvers.ZipResolver):
    """Hands over the buffers that were checked, and opens nothing else."""

    def get(self, name: str) -> bytes:
        return (self.archive or {})[name]


def _colours(mesh: Any) -> np.ndarray | None:
    visual = mesh.visual
    if visual.kind in ("vertex", "face"):
        return visual.face_colors[:, :3]
    if (own := getattr(visual, "vertex_attributes", {}).get("color")) is not None:
        return trimesh.visual.color.to_rgba(own)[mesh.faces[:, 0], :3]
    factor = getattr(getattr(visual, "material", None), "baseColorFactor", None)
    return None if factor is None else factor[:3]


def gltf_contents(path: Path) -> Scene | tuple[Soup, np.ndarray]:
    """A scene that we wrote, or else the file's faces and its loose points."""
    header = header_of(path)
    instances = _instances(path, header)
    meshes = [instance for instance in instances if isinstance(instance[0], trimesh.Trimesh)]
    own = header.get("asset", {}).get("extras")
    if isinstance(own, dict) and EXTRAS in own and all(EXTRAS in mesh.metadata for mesh, _, _ in meshes):
        return _own_scene(path, own[EXTRAS], meshes)
    parts = []
    for mesh, matrix, name in meshes:
        material = getattr(getattr(mesh.visual, "material", None), "name", None) or ""
        # The primitives of one node are parts of one solid, but nothing says which node a primitive came from.
        object_id = (
            hash((mesh.metadata.get("name"), matrix.tobytes()))
            if mesh.metadata.get("from_gltf_primitive")
            else id(matrix)
        )
        parts.append((placed(mesh.vertices[mesh.faces], matrix), Group(material, name, object_id), _colours(mesh)))
    numbers: dict[int, int] = {}
    parts = [(t, g._replace(object_id=numbers.setdefault(g.object_id, len(numbers))), c) for t, g, c in parts]
    clouds = [
        trimesh.transform_points(cloud.vertices, matrix)
        for cloud, matrix, _ in instances
        if isinstance(cloud, trimesh.PointCloud)
    ]
    return Soup.of(parts), np.concatenate([np.empty((0, 3)), *clouds])


def _own_scene(path: Path, details: dict[str, Any], meshes: list[tuple[Any, np.ndarray, str]]) -> Scene:
    if details["version"] > VERSION:
        raise InputError(f"{path} has version {details['version']}, and this release reads {VERSION}. Update roomwave.")
    parts = []
    for mesh, matrix, _ in meshes:
        own = mesh.metadata[EXTRAS]
        triangles_m = placed(mesh.vertices[mesh.faces], matrix) @ TO_Y_UP
        material, colours = Material.from_json(own["material"]), _colours(mesh)
        parts.append(
            Part(
                triangles_m, material, own["thickness_m"], own["label"], (180, 180, 180) if colours is None else colours
            )
        )
    return Scene.from_parts(
        parts,
        notes=("Written by roomwave, so its sheets and materials are taken as they are.",),
        known_storeys=tuple(Storey(*map(float, storey)) for storey in details["storeys"]),
        source={"units": "m", "up": "y"},
    )
