"""ScanNet++ scene folders: a coloured mesh whose vertices belong to labelled objects."""

import json
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.labels import material_for
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import check_triangle_count, parsing
from roomwave.scene.scene import Part, Scene

FILES = ("mesh_aligned_0.05.ply", "segments.json", "segments_anno.json")
UNLABELLED = "unlabelled"


def scene_folders(folder: Path) -> list[Path]:
    """The scenes that a path stands for: one scene, its `scans`, a folder of scenes, or the download that holds it."""
    if folder.resolve().name == "scans":
        return [folder.resolve().parent]
    if (folder / "scans").is_dir():
        return [folder]
    for parent in (folder, folder / "data"):
        if any(parent.glob("*/scans")):
            return sorted(path for path in parent.glob("[!.]*") if path.is_dir())
    return []


def read_scannetpp(folder: Path, overrides: Overrides) -> Scene:
    """A scan shows one side of each thing, so each face is a slab of its label's usual thickness."""
    import trimesh

    mesh_path, segments_path, objects_path = paths = [folder / "scans" / name for name in FILES]
    for path in paths:
        if not path.is_file():
            raise InputError(f"The ScanNet++ scene {folder} lacks scans/{path.name}. Download it again.")
    with parsing(mesh_path, "a ScanNet++ mesh"):
        mesh = trimesh.load_mesh(mesh_path, process=False)
        triangles_m, faces = np.asarray(mesh.triangles), np.asarray(mesh.faces)
        colours = np.asarray(mesh.visual.vertex_colors)[faces, :3].mean(axis=1)  # type: ignore[union-attr]
    if not len(faces):
        raise InputError(f"{mesh_path} has no triangles. Download it again.")
    check_triangle_count(mesh_path, len(faces))
    with parsing(segments_path, "ScanNet++ segments"):
        segments = np.array(json.loads(segments_path.read_text(encoding="utf-8-sig"))["segIndices"], np.int64)
    if segments.shape != (len(mesh.vertices),):
        raise InputError(
            f"{segments_path} has {segments.size:,} entries for {len(mesh.vertices):,} vertices. "
            "Download it and the mesh from one release."
        )
    with parsing(objects_path, "ScanNet++ annotations"):
        groups = json.loads(objects_path.read_text(encoding="utf-8-sig"))["segGroups"]
        names, vertex_labels = _vertex_labels(segments, groups)
    first, second, third = vertex_labels[faces].T
    face_labels = np.where(second == third, second, first)
    parts = []
    for number in np.unique(face_labels):
        guess, chosen = material_for(names[number], overrides), face_labels == number
        parts.append(Part(triangles_m[chosen], guess.material, guess.thickness_m, names[number], colours[chosen]))
    return Scene.from_parts(parts, source={"format": "scannetpp"})


def _vertex_labels(segments: np.ndarray, groups: list[dict]) -> tuple[list[str], np.ndarray]:
    """A vertex of several objects takes the label of the smallest, as in ScanNet++'s own toolbox."""
    known, places, sizes = np.unique(segments, return_inverse=True, return_counts=True)
    objects = []
    for group in groups:
        listed = np.array(group["segments"], np.int64)
        found = np.searchsorted(known, listed).clip(max=len(known) - 1)
        objects.append((group["label"].strip().lower() or UNLABELLED, found[known[found] == listed]))
    names, segment_labels = {UNLABELLED: 0}, np.zeros(len(known), np.int64)
    for label, members in sorted(objects, key=lambda entry: -sizes[entry[1]].sum()):
        segment_labels[members] = names.setdefault(label, len(names))
    return list(names), segment_labels[places]
