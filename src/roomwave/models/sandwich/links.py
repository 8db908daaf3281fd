"""Links with their paths in arrays of a fixed size: what the models learn from, and are scored against."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from roomwave.results.paths import Paths
from roomwave.results.rays import Interaction
from roomwave.units import NO_SIGNAL_DB, from_db, to_db

MAX_PATHS = 30
DEPTH = 4


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True, eq=False)
class Links:
    tx_m: np.ndarray  # [links, 3]
    rx_m: np.ndarray  # [links, 3]
    gain_db: np.ndarray  # [links, slots], the strongest first; NO_SIGNAL_DB in an empty slot
    kinds: np.ndarray  # [links, slots, depth]: values of Interaction, then NONE
    points_m: np.ndarray  # [links, slots, depth, 3]: where each happens

    @classmethod
    def from_paths(cls, paths: Paths, depth: int = DEPTH, slots: int = MAX_PATHS) -> Self:
        """The strongest paths of one transmitter, none of which has more than `depth` interactions."""
        links = len(paths.rx_m)
        gain_db = np.full((links, slots), NO_SIGNAL_DB, np.float32)
        kinds, points_m = np.zeros((links, slots, depth), np.int8), np.zeros((links, slots, depth, 3))
        for room, values in ((gain_db, paths.gain_db), (kinds, paths.interactions), (points_m, paths.points_m)):
            common = tuple(slice(min(sizes)) for sizes in zip(room.shape, values.shape, strict=True))
            room[common] = values[common]
        return cls(np.tile(paths.tx_m, (links, 1)), paths.rx_m, gain_db, kinds, points_m)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.tx_m)

    def __getitem__(self, links: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[links] for field in fields(self)))

    @property
    def depth(self) -> int:
        return self.kinds.shape[2]

    @cached_property
    def valid(self) -> np.ndarray:  # [links, slots]
        return self.gain_db > NO_SIGNAL_DB

    @cached_property
    def segments(self) -> np.ndarray:  # [links, slots]: 0 in an empty slot
        return np.where(self.valid, (self.kinds > 0).sum(axis=2) + 1, 0)

    @cached_property
    def turns(self) -> np.ndarray:  # [links, slots, depth]
        return (self.kinds == Interaction.REFLECTION) | (self.kinds == Interaction.DIFFRACTION)

    @cached_property
    def indirect(self) -> np.ndarray:  # [links, slots]
        """Every path but the straight one, which may cross walls."""
        return self.valid & self.turns.any(axis=2)

    @cached_property
    def power(self) -> np.ndarray:  # [links, slots]
        return np.where(self.valid, from_db(self.gain_db.astype(float)), 0.0)

    @cached_property
    def total_gain_db(self) -> np.ndarray:  # [links]
        return to_db(self.power.sum(axis=1))

    @cached_property
    def nodes_m(self) -> np.ndarray:  # [links, slots, depth + 2, 3]
        """The transmitter, the interactions, and the receiver in every place that is left."""
        tx_m, rx_m = (np.broadcast_to(m[:, None, None], (*self.valid.shape, 1, 3)) for m in (self.tx_m, self.rx_m))
        return np.concatenate([tx_m, np.where(self.kinds[..., None] > 0, self.points_m, rx_m), rx_m], axis=2)

    @cached_property
    def length_m(self) -> np.ndarray:  # [links, slots]
        return np.linalg.norm(np.diff(self.nodes_m, axis=2), axis=3).sum(axis=2)

    @cached_property
    def directions(self) -> np.ndarray:  # [links, slots, depth + 1, 3]
        """Of each segment. The last one is repeated in the places that are left."""
        steps = np.minimum(np.arange(self.depth + 1), np.maximum(self.segments, 1)[..., None] - 1)
        return np.take_along_axis(unit(np.diff(self.nodes_m, axis=2)), steps[..., None], axis=2)

    def reversed(self) -> Self:
        """The same paths, from the receiver to the transmitter."""
        steps, count = np.arange(self.depth), self.segments[..., None] - 1
        order = np.where(steps < count, count - 1 - steps, steps)
        kinds = np.take_along_axis(self.kinds, order, axis=2)
        points_m = np.take_along_axis(self.points_m, order[..., None], axis=2)
        return type(self)(self.rx_m, self.tx_m, self.gain_db, kinds, points_m)

    def strongest(self, slots: int) -> Self:
        return type(self)(
            self.tx_m, self.rx_m, self.gain_db[:, :slots], self.kinds[:, :slots], self.points_m[:, :slots]
        )

    def by_transmitter(self) -> list[np.ndarray]:
        """The indices of each run of links that share a transmitter."""
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.tx_m, axis=0).any(axis=1)) + 1)
