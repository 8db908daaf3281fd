"""Triangles as a file gives them, before they become sheets: solids, duplicates and all."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from roomwave.scene.labels import label_for, names_substance

OPENING = "opening"  # the label of a surface that only marks a hole in a wall


class Group(NamedTuple):
    """What a file says of some triangles."""

    material_name: str = ""
    object_name: str = ""
    object_id: int = 0  # triangles of different objects are never one solid
    stated_label: str | None = None  # where the format says what a thing is
    layers: tuple[tuple[str, float], ...] = ()  # names and thicknesses in metres, of a layered wall or slab
    thickness_m: float | None = None  # where the format states one, for surfaces that are drawn without

    @property
    def label(self) -> str | None:
        return self.stated_label or label_for(self.object_name) or label_for(self.material_name)

    @property
    def name(self) -> str:
        """The name that says most about the material."""
        names = (self.material_name, self.object_name)
        return next(filter(names_substance, names), None) or next(filter(label_for, names), self.material_name)


@dataclass(frozen=True, eq=False)
class Soup:
    triangles: np.ndarray  # [faces, 3, 3]
    group_ids: np.ndarray  # [faces]
    groups: tuple[Group, ...]
    colours: np.ndarray  # [faces, 3], uint8

    @classmethod
    def of(cls, parts: Iterable[tuple[np.ndarray, Group, np.ndarray | None]]) -> Self:
        """Join triangles, each lot with its group and with one colour, a colour a face, or none."""
        parts = [part for part in parts if len(part[0])] or [(np.empty((0, 3, 3)), Group(), None)]
        colours = [np.full((len(faces), 3), 180 if colour is None else colour, np.uint8) for faces, _, colour in parts]
        return cls(
            np.concatenate([faces for faces, _, _ in parts], dtype=float),
            np.repeat(np.arange(len(parts)), [len(faces) for faces, _, _ in parts]),
            tuple(group for _, group, _ in parts),
            np.concatenate(colours),
        )

    def __len__(self) -> int:
        return len(self.triangles)

    def keeping(self, faces: np.ndarray) -> Self:
        return replace(
            self, triangles=self.triangles[faces], group_ids=self.group_ids[faces], colours=self.colours[faces]
        )

    @cached_property
    def _normals_and_areas(self) -> tuple[np.ndarray, np.ndarray]:
        return normals_and_areas(self.triangles)

    @property
    def normals(self) -> np.ndarray:  # [faces, 3]
        return self._normals_and_areas[0]

    @property
    def areas(self) -> np.ndarray:  # [faces]
        return self._normals_and_areas[1]

    def labelled(self, *labels: str | None) -> np.ndarray:  # [faces], bool
        return np.array([group.label in labels for group in self.groups])[self.group_ids]


class Sheets(NamedTuple):
    """Triangles that each stand for a whole slab, and still lack a material."""

    triangles_m: np.ndarray  # [faces, 3, 3]
    group_ids: np.ndarray  # [faces], into the soup's groups
    labels: np.ndarray  # [faces], text
    thickness_m: np.ndarray  # [faces], 0 where the geometry does not tell
    colours: np.ndarray  # [faces, 3]

    @classmethod
    def joined(cls, *several: Sheets) -> Sheets:
        return cls(*map(np.concatenate, zip(*several, strict=True)))


def placed(triangles: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Triangles moved by a 4 x 4 matrix. If it mirrors them, their outer sides stay outside."""
    moved = (np.asarray(triangles).reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 3, 3)
    return moved[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else moved


def normals_and_areas(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = triangles.swapaxes(0, 1)
    vectors = np.cross(b - a, c - a)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-300)[:, None], lengths / 2


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows of whole numbers: the first row of each kind, and every row's kind. Far faster than sorting rows."""
    keys, bound = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        column = column.astype(np.int64) - int(column.min(initial=0))
        size = int(column.max(initial=0)) + 1
        if bound * size >= 2**62:
            kinds, keys = np.unique(keys, return_inverse=True)
            values, column = np.unique(column, return_inverse=True)
            bound, size = len(kinds), len(values)
        keys, bound = keys * size + column, bound * size
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:  # [count]
    """Number the groups that links between `first` and `second` join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]
