"""Random batches of rooms, transmitters, map tiles and links."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from roomwave.data.wiser.dataset import Labels, WiserDataset
from roomwave.errors import InputError
from roomwave.models.wiser.config import MAP_CELLS, WiserConfig
from roomwave.models.wiser.room import Room
from roomwave.results.taps import Taps

CACHED_VOXELS = 40_000_000  # about 3 GB
_TILE_CELLS = 12
# The floor plan's mirrors and quarter turns, under which the physics is the same.
SYMMETRIES = np.array(
    [np.diag([x, y, 1.0])[order] for x, y, order in product((1, -1), (1, -1), ([0, 1, 2], [1, 0, 2]))]
)


class Batch(NamedTuple):
    rooms: Sequence[Room]
    turns: np.ndarray  # [rooms, 3, 3]
    tx_m: np.ndarray  # [rooms, tx, 3]
    cells_m: np.ndarray  # [rooms, tx, y, x, 3]
    gain_db: np.ndarray  # [rooms * tx, y, x]
    valid: np.ndarray
    rx_m: np.ndarray  # [rooms, tx, links, 3]
    taps: Taps  # [rooms * tx * links, slots]


@dataclass
class Batches:
    """Where the network's head can take them, maps come as tiles: many transmitters teach more than many cells."""

    dataset: WiserDataset
    config: WiserConfig
    rooms: int
    transmitters: int
    links: int
    _cache: dict[str, tuple[Room, Labels]] = field(default_factory=dict, init=False)
    _cached_voxels: int = field(default=0, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}, "_cached_voxels": 0}

    def _prepared(self, name: str) -> tuple[Room, Labels]:
        if name in self._cache:
            return self._cache[name]
        voxels = self.dataset.voxels(name)
        prepared = Room(voxels, self.config), self.dataset.labels(name)
        if not prepared[1].links.any():
            raise InputError(f"The split leaves {name} no link to {self.dataset.part} on. Label more --links.")
        if self._cached_voxels < CACHED_VOXELS:
            self._cache[name], self._cached_voxels = prepared, self._cached_voxels + len(voxels.index)
        return prepared

    def draw(self, rng: np.random.Generator) -> Batch:
        rooms, labels = zip(*(self._prepared(name) for name in rng.choice(self.dataset.names, self.rooms)), strict=True)
        items = [
            (scene.tx_m[tx], *self._tile(scene, tx, rng), *self._links(scene, tx, rng))
            for scene in labels
            for tx in np.resize(rng.permutation(np.flatnonzero(scene.links.any(axis=1))), self.transmitters)
        ]
        tx_m, cells_m, gain_db, valid, rx_m, *taps = map(np.stack, zip(*items, strict=True))
        tx_m, cells_m, rx_m = (x.reshape(self.rooms, self.transmitters, *x.shape[1:]) for x in (tx_m, cells_m, rx_m))
        turns = SYMMETRIES[rng.integers(len(SYMMETRIES), size=self.rooms)]
        true = Taps(*(part.reshape(-1, part.shape[-1]) for part in taps))
        return Batch(rooms, turns, tx_m, cells_m, gain_db, valid, rx_m, true)

    def _tile(self, scene: Labels, tx: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """A split can leave a transmitter no map: it then gets a tile with no valid cell."""
        side = MAP_CELLS if self.config.conv_groups else _TILE_CELLS
        valid = scene.map_valid[tx] & scene.maps[tx, :, None, None]
        used = valid.reshape(len(valid), -1, side, MAP_CELLS // side, side).any(axis=(2, 4))
        plane, row, column = np.argwhere(used)[rng.integers(used.sum())] if used.any() else (0, 0, 0)
        tile = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
        return scene.grid(tx, plane).centres_m()[tile], scene.map_gain_db[tx, plane][tile], valid[plane][tile]

    def _links(self, scene: Labels, tx: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        ours = np.flatnonzero(scene.links[tx])
        chosen, taps = np.resize(rng.permutation(ours), self.links), scene.taps
        return tuple(part[tx, chosen] for part in (scene.rx_m, taps.delay_ns, taps.gain_db, taps.valid))
