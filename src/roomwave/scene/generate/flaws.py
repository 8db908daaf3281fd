"""How real models differ from a clean plan: walls with two faces, and the rough surfaces of a scan."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely

from roomwave.scene.generate.outlines import ring_m
from roomwave.scene.generate.style import Build
from roomwave.scene.plan.model import Wall
from roomwave.scene.plan.walls import panels
from roomwave.scene.scene import Scene


def two_faced(walls: list[Wall], height_m: float, apart_m: float, as_boxes: bool) -> list[Wall]:
    """Walls as their outlines, each face a whole slab: joined where they meet, or as boxes that overlap."""
    lines, faced = defaultdict(list), []
    for start_m, end_m, foot_m, top_m, surface in panels(walls, height_m):
        fields: Build = surface._asdict() | {"base_m": foot_m, "height_m": top_m - foot_m}
        if surface.label == "wall":
            lines[tuple(fields.items())].append((start_m, end_m))
        else:
            faced.append(Wall(points_m=[start_m, end_m], **fields))
    for index, (key, ends_m) in enumerate(lines.items()):
        joined = shapely.line_merge(shapely.multilinestrings(np.round(ends_m, 6)))
        # Each sort of wall gets a width of its own, so that faces of two materials never share a plane.
        solids = shapely.buffer(
            shapely.get_parts(joined), apart_m / 2 + 0.002 * index, cap_style="flat", join_style="mitre"
        )
        rings = shapely.get_rings(shapely.get_parts(solids if as_boxes else shapely.union_all(solids)))
        faced += [Wall(points_m=ring_m(ring), closed=True, **dict(key)) for ring in rings]
    return faced


def scanned(scene: Scene, rng: np.random.Generator, edge_m: float, rough_m: float, missing: float) -> Scene:
    """Split into triangles with edges under `edge_m`, move their corners by about `rough_m`, and lose some."""
    triangles_m, faces = _split(scene.triangles_m, edge_m)
    # Waves, unlike a draw for each corner, move the corners that neighbours share together.
    waves_per_m = rng.normal(size=(3, 12)) * np.geomspace(0.5, 6 / edge_m, 12)
    phases = (triangles_m.reshape(-1, 3) @ waves_per_m + rng.uniform(0, 7, 12)).astype(np.float32)
    shifts_m = np.sin(phases) @ rng.normal(size=(12, 3)) * rough_m / np.sqrt(6)
    triangles_m = triangles_m + shifts_m.reshape(-1, 3, 3)
    patches = np.sin(triangles_m.mean(axis=1) @ rng.normal(size=(3, 5)) * 1.5).sum(axis=1)
    kept = patches >= np.quantile(patches, missing)
    per_face = {name: getattr(scene, name)[faces[kept]] for name in ("material_ids", "thickness_m", "label_ids")}
    return replace(scene, triangles_m=triangles_m[kept], colours=scene.colours[faces[kept]], **per_face)


def _split(triangles_m: np.ndarray, edge_m: float) -> tuple[np.ndarray, np.ndarray]:  # and the face that each is from
    """Halve each triangle's longest edge until none is too long. Neighbours split a shared edge alike."""
    faces, done = np.arange(len(triangles_m)), []
    while len(faces):
        squares_m2 = ((np.roll(triangles_m, -1, axis=1) - triangles_m) ** 2).sum(axis=2)
        long = squares_m2.max(axis=1) > edge_m**2
        done.append((triangles_m[~long], faces[~long]))
        order = (squares_m2[long].argmax(axis=1) + np.arange(3)[:, None]) % 3
        a, b, c = triangles_m[np.flatnonzero(long), order]
        triangles_m = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
        faces = np.tile(faces[long], 2)
    return np.concatenate([part for part, _ in done]), np.concatenate([part for _, part in done])
