"""Corrections to a scene that has no plan to edit: a mesh, a building model or a scan."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from roomwave.errors import InputError
from roomwave.scene.materials import as_material
from roomwave.scene.scene import DEFAULT_THICKNESS_M, Scene

REACH_M = 0.05  # how far from a surface the point that names it may lie
FLATNESS_M = 0.03  # wide enough for a scanned wall, too narrow for the next wall
MIN_PARALLEL = 0.95


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ChangedSurface(_Edit):
    """A point names the surface, since faces' numbers change whenever the file is exported again."""

    kind: Literal["change"] = "change"
    at_m: tuple[float, float, float]
    material: str | None = None
    thickness_m: float | None = Field(None, gt=0)


class RemovedSurface(_Edit):
    kind: Literal["remove"] = "remove"
    at_m: tuple[float, float, float]


class AddedWall(_Edit):
    kind: Literal["wall"] = "wall"
    start_m: tuple[float, float]
    end_m: tuple[float, float]
    z_m: tuple[float, float]  # its foot and its top
    material: str = "plasterboard"
    thickness_m: float = Field(DEFAULT_THICKNESS_M, gt=0)


type Edit = Annotated[ChangedSurface | RemovedSurface | AddedWall, Field(discriminator="kind")]


def with_edits(scene: Scene, edits: Iterable[Edit]) -> Scene:
    """The scene after each edit in turn. Its storeys stay as they were."""
    for edit in edits:
        scene = replace(scene, known_storeys=scene.storeys)
        match edit:
            case AddedWall():
                scene = scene.with_wall(edit.start_m, edit.end_m, edit.material, edit.thickness_m, edit.z_m)
            case RemovedSurface():
                scene = scene._keeping(~surface_at(scene, edit.at_m))
            case ChangedSurface():
                scene = _changed(scene, edit)
    return scene


def surface_at(scene: Scene, point_m: ArrayLike) -> np.ndarray:  # [faces], bool
    """The flat, connected piece of one material and label that a point lies on: what people call one wall."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    point_m = np.asarray(point_m, dtype=float)
    face = _face_at(scene, point_m)
    normal = scene.normals[face]
    alike = np.flatnonzero(
        (scene.material_ids == scene.material_ids[face])
        & (scene.label_ids == scene.label_ids[face])
        & (np.abs(scene.normals @ normal) > MIN_PARALLEL)
    )
    offsets_m = scene.triangles_m[alike] - scene.triangles_m[face, 0]
    flat = (np.abs(offsets_m @ normal) < FLATNESS_M).all(axis=1)
    alike = alike[flat]
    _, corners = np.unique(np.rint(offsets_m[flat].reshape(-1, 3) * 1e3).astype(int), axis=0, return_inverse=True)
    corners = corners.reshape(-1, 3)
    edges = coo_array(
        (np.ones(corners.size), (corners.ravel(), np.roll(corners, 1, axis=1).ravel())), shape=(corners.max() + 1,) * 2
    )
    pieces = connected_components(edges, directed=False)[1][corners[:, 0]]
    faces = np.zeros(len(scene), bool)
    faces[alike[pieces == pieces[alike == face]]] = True
    return faces


def _face_at(scene: Scene, point_m: np.ndarray) -> int:
    from trimesh.triangles import closest_point

    offsets_m = scene.triangles_m - point_m
    boxed = ((offsets_m.min(axis=1) < REACH_M) & (offsets_m.max(axis=1) > -REACH_M)).all(axis=1)
    if len(near := np.flatnonzero(boxed & (scene.areas_m2 > 0))):
        distances_m = np.linalg.norm(closest_point(offsets_m[near], np.zeros((len(near), 3))), axis=1)
        if distances_m.min() < REACH_M:
            return int(near[distances_m.argmin()])
    raise InputError(
        f"An edit names the surface at {tuple(point_m.round(2).tolist())}, but the scene has none within {REACH_M} m "
        "of there. If the building's file has changed, remove that entry from the project's edits."
    )


def _changed(scene: Scene, edit: ChangedSurface) -> Scene:
    faces = surface_at(scene, edit.at_m)
    materials, ids, thickness_m = list(scene.materials), scene.material_ids.copy(), scene.thickness_m.copy()
    if edit.material is not None:
        material = {known.name: known for known in materials}.get(edit.material) or as_material(edit.material)
        if material not in materials:
            materials.append(material)
        ids[faces] = materials.index(material)
    if edit.thickness_m is not None:
        thickness_m[faces] = edit.thickness_m
    return replace(scene, materials=tuple(materials), material_ids=ids, thickness_m=thickness_m)._keeping()
