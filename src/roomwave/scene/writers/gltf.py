"""A scene as glTF, which any 3D program shows, and whose extras let it be read back as the same scene."""

import base64
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.files import written_whole
from roomwave.scene.materials import as_material
from roomwave.scene.scene import Scene

VERSION = 1
EXTRAS = "roomwave"
TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_FLOAT, _BYTE, _VERTEX_DATA = 5126, 5121, 34962


def write(scene: Scene, path: str | Path) -> None:
    """Write binary .glb, or one self-contained .gltf."""
    # Positions are single precision, so the distance of a far building goes into the nodes' translation.
    origin_m = (scene.bounds_m.mean(axis=0) / 100).round() * 100
    tree: dict[str, list[Any]] = {key: [] for key in ("nodes", "meshes", "materials", "accessors", "bufferViews")}
    data = bytearray()

    def accessor(values: np.ndarray, **fields: Any) -> int:
        tree["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes, "target": _VERTEX_DATA}
        )
        tree["accessors"].append({"bufferView": len(tree["accessors"]), "count": len(values), **fields})
        data.extend(values.tobytes())
        return len(tree["accessors"]) - 1

    for part in scene.parts():
        material = as_material(part.material)
        for thickness_m in np.unique(part.thickness_m).tolist():
            faces, index = part.thickness_m == thickness_m, len(tree["meshes"])
            corners = ((part.triangles_m[faces] - origin_m) @ TO_Y_UP.T).reshape(-1, 3).astype("<f4")
            colours = np.pad(np.asarray(part.colour)[faces], ((0, 0), (0, 1)), constant_values=255).repeat(3, axis=0)
            bounds = {"min": corners.min(axis=0).tolist(), "max": corners.max(axis=0).tolist()}
            attributes = {
                "POSITION": accessor(corners, componentType=_FLOAT, type="VEC3", **bounds),
                "COLOR_0": accessor(colours, componentType=_BYTE, type="VEC4", normalized=True),
            }
            own = {"part": index, "label": part.label, "material": material.to_json(), "thickness_m": thickness_m}
            name = f"{part.label} {material.name} {thickness_m * 1000:g} mm"
            primitives = [{"attributes": attributes, "material": index}]
            tree["materials"].append(
                {"name": material.name, "doubleSided": True, "pbrMetallicRoughness": {"metallicFactor": 0}}
            )
            tree["meshes"].append({"name": name, "primitives": primitives, "extras": {EXTRAS: own}})
            tree["nodes"].append({"name": name, "mesh": index, "translation": (TO_Y_UP @ origin_m).tolist()})
    binary = Path(path).suffix.lower() == ".glb"
    address = {} if binary else {"uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
    header = {
        "asset": {
            "version": "2.0",
            "generator": "roomwave",
            "extras": {EXTRAS: {"version": VERSION, "storeys": scene.storeys}},
        },
        "scene": 0,
        "scenes": [{"nodes": list(range(len(tree["nodes"])))}],
        "buffers": [{"byteLength": len(data), **address}],
        **tree,
    }
    text = json.dumps(header).encode()
    if binary:
        text += b" " * (-len(text) % 4)
        sizes = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(data), len(text), b"JSON")
        text = sizes + text + struct.pack("<I4s", len(data), b"BIN\0") + data
    with written_whole(path) as draft:
        draft.write_bytes(text)
