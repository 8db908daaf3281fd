"""What is to be predicted in one scene, and what a method answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roomwave.data.wiser.dataset import Labels, WiserDataset
from roomwave.results.grid import Grid
from roomwave.results.taps import Taps
from roomwave.scene.scene import Scene
from roomwave.units import SPEED_OF_LIGHT_M_PER_S


class Prediction(NamedTuple):
    """Of a case's maps and links, in their order. A method may give one view alone."""

    map_gain_db: np.ndarray | None = None  # [maps, y, x]
    taps: Taps | None = None  # [links, slots]


@dataclass(frozen=True, eq=False)
class Case:
    dataset: WiserDataset
    labels: Labels

    @cached_property
    def scene(self) -> Scene:
        return self.dataset.scene(self.labels.name)

    @cached_property
    def maps(self) -> list[tuple[np.ndarray, Grid]]:
        """Each map's transmitter and cells."""
        return [(self.labels.tx_m[tx], self.labels.grid(tx, plane)) for tx, plane in np.argwhere(self.labels.maps)]

    @cached_property
    def cell_ends_m(self) -> tuple[np.ndarray, np.ndarray]:  # each [maps, y, x, 3]: the transmitter, and the cell
        cells_m = np.reshape([grid.centres_m() for _, grid in self.maps], (*self.map_valid.shape, 3))
        tx_m = self.labels.tx_m[np.nonzero(self.labels.maps)[0]]
        return np.broadcast_to(tx_m[:, None, None], cells_m.shape), cells_m

    @cached_property
    def link_ends_m(self) -> tuple[np.ndarray, np.ndarray]:  # each [links, 3]
        return self.labels.tx_m[np.nonzero(self.labels.links)[0]], self.labels.rx_m[self.labels.links]

    @property
    def map_gain_db(self) -> np.ndarray:
        return self.labels.map_gain_db[self.labels.maps]

    @property
    def map_valid(self) -> np.ndarray:
        return self.labels.map_valid[self.labels.maps]

    @property
    def taps(self) -> Taps:
        taps, links = self.labels.taps, self.labels.links
        return Taps(taps.delay_ns[links], taps.gain_db[links], taps.valid[links])

    def free_space(self, tx_m: np.ndarray, rx_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The delay in ns and the gain in dB, with nothing in the way."""
        delay_s = np.maximum(np.linalg.norm(rx_m - tx_m, axis=-1), 0.05) / SPEED_OF_LIGHT_M_PER_S
        return 1e9 * delay_s, -20 * np.log10(4 * np.pi * self.dataset.settings.frequency_hz * delay_s)


type Method = Callable[[Case], Prediction]


def cases_of(dataset: WiserDataset) -> Iterator[Case]:
    return (Case(dataset, dataset.labels(name)) for name in dataset.names)
