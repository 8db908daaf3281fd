"""The one description of a building that every reader ends in and every engine starts from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError, unknown
from roomwave.scene.materials import Material, as_material
from roomwave.scene.shapes import area_vectors_m2, cut_triangles, unit_normals, upright
from roomwave.scene.storeys import Storey, find_storeys

DEFAULT_THICKNESS_M = 0.1
PER_FACE = ("triangles_m", "material_ids", "thickness_m", "label_ids", "colours")


class Part(NamedTuple):
    """Triangles of one material and label, from which scenes are put together."""

    triangles_m: np.ndarray  # [faces, 3, 3]
    material: Material | str
    thickness_m: float | np.ndarray = DEFAULT_THICKNESS_M  # one value, or [faces]
    label: str = "surface"  # wall, floor, ceiling, door, window, or what a piece of furniture is
    colour: tuple[int, int, int] | np.ndarray = (180, 180, 180)  # RGB from 0 to 255: one colour, or [faces, 3]


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """An immutable building in metres with Z up. Each triangle is one whole slab."""

    triangles_m: np.ndarray  # [faces, 3, 3]
    materials: tuple[Material, ...]
    material_ids: np.ndarray  # [faces]
    thickness_m: np.ndarray  # [faces]
    labels: tuple[str, ...]
    label_ids: np.ndarray  # [faces]
    colours: np.ndarray  # [faces, 3], uint8
    notes: tuple[str, ...] = ()  # what the reader decided or guessed, a sentence each
    known_storeys: tuple[Storey, ...] = ()  # as the file states them; if none, they are found from the geometry
    source: Mapping[str, Any] = field(default_factory=dict)  # JSON values from the reader: units, up, its plan...

    def __post_init__(self) -> None:
        if not np.isfinite(self.triangles_m).all():
            count = int((~np.isfinite(self.triangles_m)).any(axis=(1, 2)).sum())
            raise InputError(f"{count} of the scene's triangles have NaN or infinite coordinates. Export it again.")
        if not (valid := np.isfinite(self.thickness_m) & (self.thickness_m > 0)).all():
            raise InputError(f"A surface is {self.thickness_m[~valid][0]:g} m thick. Give a thickness above 0.")
        for name in PER_FACE:
            getattr(self, name).flags.writeable = False

    @classmethod
    def from_parts(cls, parts: Iterable[Part], **details: Any) -> Self:
        """Join parts; none at all make free space. `details` are `notes`, `known_storeys` and `source`."""
        materials: dict[Material, int] = {}
        labels: dict[str, int] = {}
        columns: list[tuple[Any, ...]] = [
            (np.empty((0, 3, 3)), np.empty(0, np.int32), np.empty(0), np.empty(0, np.int32), np.empty((0, 3), np.uint8))
        ]
        for part in parts:
            triangles_m = np.asarray(part.triangles_m, dtype=float).reshape(-1, 3, 3)
            if count := len(triangles_m):
                columns.append((
                    triangles_m,
                    np.full(count, materials.setdefault(as_material(part.material), len(materials)), np.int32),
                    np.full(count, part.thickness_m, float),
                    np.full(count, labels.setdefault(part.label, len(labels)), np.int32),
                    np.full((count, 3), part.colour, np.uint8),
                ))  # fmt: skip
        arrays: dict[str, Any] = dict(zip(PER_FACE, map(np.concatenate, zip(*columns, strict=True)), strict=True))
        return cls(materials=tuple(materials), labels=tuple(labels), **arrays, **details)

    def parts(self) -> Iterator[Part]:
        """One part for each pair of material and label, with a thickness and a colour per face."""
        keys = self.material_ids.astype(np.int64) * len(self.labels) + self.label_ids
        for key in np.unique(keys):
            material, label = divmod(key, len(self.labels))
            faces = keys == key
            yield Part(
                self.triangles_m[faces],
                self.materials[material],
                self.thickness_m[faces],
                self.labels[label],
                self.colours[faces],
            )

    def __len__(self) -> int:
        return len(self.triangles_m)

    def __repr__(self) -> str:
        size = " x ".join(f"{size_m:.1f}" for size_m in np.ptp(self.bounds_m, axis=0))
        return f"<Scene of {len(self)} triangles, {size} m>"

    @cached_property
    def bounds_m(self) -> np.ndarray:  # [2, 3]: the lowest and the highest corner
        corners_m = self.triangles_m.reshape(-1, 3) if len(self) else np.zeros((1, 3))
        bounds_m = np.array([(axis.min(), axis.max()) for axis in corners_m.T]).T
        bounds_m.flags.writeable = False
        return bounds_m

    @cached_property
    def areas_m2(self) -> np.ndarray:  # [faces]
        return np.linalg.norm(area_vectors_m2(self.triangles_m), axis=1)

    @cached_property
    def normals(self) -> np.ndarray:  # [faces, 3]
        return unit_normals(self.triangles_m)

    @cached_property
    def content_hash(self) -> str:
        """Names the geometry and its radio properties: the key of caches, datasets and per-scene weights."""
        digest = hashlib.sha256(repr([(m.bands, m.scattering, m.xpd) for m in self.materials]).encode())
        for lengths_m in (self.triangles_m, self.thickness_m):
            # Whole micrometres, since the last bits of a computed corner differ between machines.
            digest.update(np.rint(lengths_m * 1e6).astype("<i8").tobytes())
        digest.update(self.material_ids.astype("<i4").tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def storeys(self) -> tuple[Storey, ...]:
        """At least one storey, the lowest first."""
        return self.known_storeys or find_storeys(self)

    def storey_at(self, point_m: ArrayLike) -> Storey:
        """The storey that holds a point. A point in the slab between two counts as on the lower one's ceiling."""
        z_m = np.asarray(point_m)[2]
        return next((storey for storey in self.storeys[::-1] if storey.floor_m < z_m - 1e-3), self.storeys[0])

    def cut(self, z_m: float) -> tuple[np.ndarray, np.ndarray]:  # [segments, 2, 2] in x and y; [segments] faces
        """Where the level plane at `z_m` cuts the sheets: the lines of a floor plan."""
        return cut_triangles(self.triangles_m, z_m)

    def faces_named(self, *names: str) -> np.ndarray:  # [faces], bool
        """The faces whose label or material has one of these names, in any letter case."""
        labels = np.array([label.lower() for label in self.labels], dtype=str)
        materials = np.array([material.name.lower() for material in self.materials], dtype=str)
        wanted = [name.lower() for name in names]
        for name in wanted:
            if name not in labels and name not in materials:
                raise unknown("label or material in this scene", name, sorted({*labels, *materials}))
        return np.isin(labels, wanted)[self.label_ids] | np.isin(materials, wanted)[self.material_ids]

    def with_materials(self, changes: Mapping[str, Material | str | tuple[Material | str, float]]) -> Self:
        """Give the faces of each label or material name a new material, or a (material, thickness_m)."""
        materials, ids, thickness_m = list(self.materials), self.material_ids.copy(), self.thickness_m.copy()
        for name, change in changes.items():
            faces = self.faces_named(name)
            if isinstance(change, tuple):
                change, thickness_m[faces] = change
            if (material := as_material(change)) not in materials:
                materials.append(material)
            ids[faces] = materials.index(material)
        return replace(self, materials=tuple(materials), material_ids=ids, thickness_m=thickness_m)._keeping()

    def without(self, *names: str) -> Self:
        """Drop the faces with these labels or materials."""
        return self._keeping(~self.faces_named(*names))

    def with_wall(
        self,
        start_m: ArrayLike,  # (x, y)
        end_m: ArrayLike,
        material: Material | str = "plasterboard",
        thickness_m: float = DEFAULT_THICKNESS_M,
        z_m: tuple[float, float] | None = None,  # its foot and its top; by default those of the lowest storey
    ) -> Self:
        foot_m, top_m = z_m or (self.storeys[0].floor_m, self.storeys[0].ceiling_m)
        wall = Part(upright(start_m, end_m, foot_m, top_m), material, thickness_m, "wall")
        return self.from_parts([*self.parts(), wall], notes=self.notes, known_storeys=self.known_storeys)

    def translated(self, shift_m: ArrayLike) -> Self:
        shift_m = np.asarray(shift_m, dtype=float)
        storeys = tuple(storey.raised(float(shift_m[2])) for storey in self.known_storeys)
        return replace(self, triangles_m=self.triangles_m + shift_m, known_storeys=storeys, source={})

    def _keeping(self, faces: np.ndarray | slice = slice(None)) -> Self:
        """These faces, with only the materials and labels that they use. An edit outdates `source`."""
        arrays = {name: getattr(self, name)[faces] for name in PER_FACE}
        materials, arrays["material_ids"] = np.unique(arrays["material_ids"], return_inverse=True)
        labels, arrays["label_ids"] = np.unique(arrays["label_ids"], return_inverse=True)
        return replace(
            self,
            materials=tuple(self.materials[index] for index in materials),
            labels=tuple(self.labels[index] for index in labels),
            source={},
            **arrays,
        )
