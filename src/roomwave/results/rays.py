"""Paths before any antenna: what every path engine finds."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np


class Interaction(IntEnum):
    """What a path does at a point. The values are Sionna RT's."""

    NONE = 0
    REFLECTION = 1
    SCATTERING = 2
    TRANSMISSION = 4
    DIFFRACTION = 8


def starts(counts: np.ndarray) -> np.ndarray:
    """Where each of some runs begins, when they lie end to end."""
    return np.cumsum(counts, dtype=np.int64) - counts


def spans(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices from each of `first` on, `counts` of each, end to end."""
    counts = counts.astype(np.int64)
    return np.repeat(first - starts(counts), counts) + np.arange(counts.sum())


def first_of_each(links: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The index of the first entry for each pair of link and key, in the order of the links."""
    order = np.lexsort((keys, links))
    return order[(np.diff(links[order], prepend=-1) != 0) | (keys[order] != np.roll(keys[order], 1))]


def padded(values: np.ndarray, counts: np.ndarray, fill: float = 0) -> np.ndarray:  # [*counts.shape, slot, ...]
    """Runs that lie end to end, as the rows of an array. It has at least one slot."""
    used = np.arange(max(1, counts.max(initial=0))) < counts[..., None]
    rows = np.full(used.shape + values.shape[1:], fill, values.dtype)
    rows[used] = values
    return rows


class Rays(NamedTuple):
    """The paths from one transmitter to some receivers, in any order. Their vertices lie end to end."""

    link: np.ndarray  # [paths]: the receiver's index
    length_m: np.ndarray  # [paths]
    departure: np.ndarray  # [paths, 3]: unit vectors away from the transmitter
    arrival: np.ndarray  # [paths, 3]: unit vectors away from the receiver, back along the path
    # From the transmitter's field (theta, phi; last axis) to the receiver's, with spreading and without carrier phase.
    transfer: np.ndarray  # [paths, 2, 2], complex
    identity: np.ndarray  # [paths], uint64: names the surfaces that turn the path; 0 for the direct one
    depth: np.ndarray  # [paths]: how many vertices each has
    interactions: np.ndarray  # [vertices], int8
    points_m: np.ndarray  # [vertices, 3], in the scene's frame
    faces: np.ndarray  # [vertices]: the scene's triangle, or -1 where the engine does not know it

    @classmethod
    def none(cls) -> Self:
        counts, vectors, transfer = np.empty(0, np.int64), np.empty((0, 3)), np.empty((0, 2, 2), complex)
        identity, interactions = np.empty(0, np.uint64), np.empty(0, np.int8)
        return cls(counts, np.empty(0), vectors, vectors, transfer, identity, counts, interactions, vectors, counts)

    def vertices(self, paths: np.ndarray) -> np.ndarray:
        """The indices of these paths' vertices."""
        return spans(starts(self.depth)[paths], self.depth[paths])

    def take(self, paths: np.ndarray) -> Self:
        """The paths with these indices, in this order."""
        vertices = self.vertices(paths)
        return type(self)(*(part.take(paths, 0) for part in self[:-3]), *(part.take(vertices, 0) for part in self[-3:]))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))
