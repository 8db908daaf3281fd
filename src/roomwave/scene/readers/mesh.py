"""Meshes: OBJ, PLY, STL, glTF and COLLADA."""

from pathlib import Path

import numpy as np

from roomwave.scene.readers.inputs import input_file, parsing
from roomwave.scene.scene import Part, Scene


def raw_triangles(path: Path) -> np.ndarray:  # [faces, 3, 3]
    """A mesh file's triangles, just as it holds them."""
    import trimesh

    with parsing(path, "a mesh"):
        return np.array(trimesh.load_mesh(input_file(path), process=False, skip_materials=True).triangles)


def read(path: Path) -> Scene:
    return Scene.from_parts([Part(raw_triangles(path), "concrete")])
