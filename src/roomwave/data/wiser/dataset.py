"""Reading a dataset: one scene's labels, splits, and a PyTorch `Dataset`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch.utils.data import Dataset

from roomwave.data.store import MANIFEST, Store
from roomwave.data.wiser.settings import KIND, Settings
from roomwave.errors import InputError, unknown
from roomwave.results.grid import Grid
from roomwave.results.paths import PathList, Paths
from roomwave.results.taps import Taps
from roomwave.scene.packing import unpacked
from roomwave.scene.scene import PER_FACE, Scene
from roomwave.scene.voxels import Voxels

HOLD_OUTS = ("transmitters", "heights", "rooms")
PARTS = ("all", "train", "test")
_VOXEL_KEYS = ("origin_m", "index", "area_m2", "offset_m", "values")
_KEYS = (
    *("tx_m", "map_corner_m", "map_cell_m", "map_z_m", "map_height_ids", "map_gain_db", "map_valid"),
    *("rx_m", "rx_height_ids", "tap_delay_ns", "tap_gain_db", "tap_valid"),
)


@dataclass(frozen=True, eq=False)
class Labels:
    """One scene's labels, in its own coordinates. `maps` and `links` mark those of the split's part."""

    name: str
    scene_hash: str
    tx_m: np.ndarray  # [tx, 3]
    map_corner_m: np.ndarray  # [2]
    map_cell_m: float
    map_z_m: np.ndarray  # [tx, map]
    map_gain_db: np.ndarray  # [tx, map, y, x]
    map_valid: np.ndarray
    rx_m: np.ndarray  # [tx, link, 3]
    taps: Taps  # [tx, link, slot]
    maps: np.ndarray  # [tx, map], bool
    links: np.ndarray  # [tx, link], bool

    def grid(self, tx: int, plane: int) -> Grid:
        x0_m, y0_m = self.map_corner_m.tolist()
        return Grid(x0_m, y0_m, float(self.map_z_m[tx, plane]), self.map_cell_m, *self.map_valid.shape[2:])


@dataclass(frozen=True)
class Split:
    """Holds out a share of each scene's transmitters, of the receiver heights, or of the rooms."""

    hold_out: str = "rooms"
    share: float = 0.2

    def __post_init__(self) -> None:
        if self.hold_out not in HOLD_OUTS:
            raise unknown("thing to hold out", self.hold_out, HOLD_OUTS)
        if not 0 <= self.share < 1:
            raise InputError(f"The share to hold out is {self.share:g}. Give a number from 0 up to 1, such as 0.2.")

    def held(self, kind: str, count: int) -> np.ndarray:  # [count], bool
        """Evenly spread. With a share above 0, one at least is held out and one at least is kept."""
        if kind != self.hold_out or not self.share or count < 2:
            return np.zeros(count, bool)
        number = min(max(round(self.share * count), 1), count - 1)
        return np.isin(np.arange(count), ((np.arange(number) + 0.5) * count / number).astype(int))


class WiserDataset(Dataset):
    """An item is one transmitter in one scene: a dictionary of NumPy arrays with the voxels, maps and taps.

    `part` is all, train or test, under `split`. The last `cached_scenes` scenes that were read stay in memory.
    """

    def __init__(self, folder: str | Path, part: str = "all", split: Split | None = None, cached_scenes: int = 4):
        if part not in PARTS:
            raise unknown("part", part, PARTS)
        self.store, self.part, self.split = Store.open(folder, KIND), part, split or Split()
        try:
            self.settings = Settings.from_json(self.store.settings)
        except TypeError as error:
            raise InputError(f"{self.store.folder / MANIFEST} is damaged. Restore it from a copy.") from error
        if not (names := self.store.names()):
            raise InputError(
                f"The dataset in {folder} has no finished scene. Run its `roomwave dataset` command again."
            )
        self.names = [name for name, chosen in zip(names, self._chosen("rooms", len(names)), strict=True) if chosen]
        self.transmitters = np.flatnonzero(self._chosen("transmitters", self.settings.transmitters))
        self._cached_scenes = cached_scenes
        self._read = lru_cache(cached_scenes)(lambda name: (self.voxels(name), self.labels(name)))

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.store.folder, self.part, self.split, self._cached_scenes)

    def _chosen(self, kind: str, count: int) -> np.ndarray:
        if self.part == "all" or kind != self.split.hold_out:
            return np.ones(count, bool)
        return self.split.held(kind, count) == (self.part == "test")

    def labels(self, name: str) -> Labels:
        arrays, details = self.store.read(name, _KEYS)
        tx = self._chosen("transmitters", len(arrays["tx_m"]))[:, None]
        heights = self._chosen("heights", len(self.settings.heights_m))
        return Labels(
            name=name,
            scene_hash=details["hash"],
            map_cell_m=float(arrays["map_cell_m"]),
            taps=Taps(**_under("tap_", arrays)),
            maps=tx & heights[arrays["map_height_ids"]],
            links=tx & heights[arrays["rx_height_ids"]],
            **{key: arrays[key] for key in ("tx_m", "map_corner_m", "map_z_m", "map_gain_db", "map_valid", "rx_m")},
        )

    def voxels(self, name: str) -> Voxels:
        arrays = self.store.read(name, [f"voxel_{key}" for key in _VOXEL_KEYS]).arrays
        return Voxels(voxel_m=self.settings.voxel_m, **_under("voxel_", arrays))

    def scene(self, name: str) -> Scene:
        arrays, details = self.store.read(name, [f"scene_{key}" for key in PER_FACE])
        return unpacked(_under("scene_", arrays), details["scene"])

    def paths(self, name: str, tx: int) -> Paths:
        """The raw paths from one transmitter."""
        if not self.settings.raw_paths:
            raise InputError(f"The dataset in {self.store.folder} was made with --no-raw-paths, so it has only taps.")
        arrays = self.store.read(
            name, ["tx_m", "rx_m", *(f"path_{key}" for key in ("counts", *PathList._fields))]
        ).arrays
        flat = _under("path_", arrays)
        counts = flat.pop("counts")
        every = Paths(arrays["tx_m"], arrays["rx_m"][tx], self.settings.frequency_hz, counts, PathList(**flat))
        return every[tx]

    def __len__(self) -> int:
        return len(self.names) * len(self.transmitters)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        scene, turn = divmod(range(len(self))[index], len(self.transmitters))
        (voxels, labels), tx = self._read(self.names[scene]), self.transmitters[turn]
        maps, links, grid = labels.maps[tx], labels.links[tx], labels.grid(tx, 0)
        return {
            "scene": labels.name,
            "voxel_index": voxels.index,
            "voxel_centres_m": voxels.centres_m,
            "voxel_area_m2": voxels.area_m2,
            "voxel_values": voxels.values,
            "tx_m": labels.tx_m[tx],
            "map_x_m": grid.x_m,
            "map_y_m": grid.y_m,
            "map_z_m": labels.map_z_m[tx, maps],
            "map_gain_db": labels.map_gain_db[tx, maps],
            "map_valid": labels.map_valid[tx, maps],
            "rx_m": labels.rx_m[tx, links],
            "tap_delay_ns": labels.taps.delay_ns[tx, links],
            "tap_gain_db": labels.taps.gain_db[tx, links],
            "tap_valid": labels.taps.valid[tx, links],
        }


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
