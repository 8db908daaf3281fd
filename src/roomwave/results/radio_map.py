"""A coverage map."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from roomwave.results.grid import Grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RadioMap:
    """Path gain, as each cell's mean. A cell that nothing reaches holds -200 dB."""

    gain_db: np.ndarray  # [y, x], or [tx, y, x] from radio_maps
    tx_m: np.ndarray  # [3], or [tx, 3]
    grid: Grid
    frequency_hz: float
    engine: str
    quality: str
    walls_m: np.ndarray  # [segments, 2, 2]: where the plane cuts the building

    @property
    def x_m(self) -> np.ndarray:
        """The centre of each column."""
        return self.grid.x_m

    @property
    def y_m(self) -> np.ndarray:
        """The centre of each row."""
        return self.grid.y_m

    @property
    def z_m(self) -> float:
        return self.grid.z_m

    @property
    def cell_m(self) -> float:
        return self.grid.cell_m

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        return self.grid.bounds_m

    @property
    def best_gain_db(self) -> np.ndarray:  # [y, x]
        """The gain from the strongest transmitter."""
        return self.gain_db.reshape(-1, *self.grid.shape).max(axis=0)

    def __repr__(self) -> str:
        return f"<RadioMap {self.gain_db.shape} of {self.cell_m:g} m cells at z = {self.z_m:g} m>"

    def plot(self, power_dbm: float | None = None, limits: tuple[float, float] | None = None) -> Figure:
        """A picture of the strongest gain, or of the received power if the transmit power is given."""
        from roomwave.export.maps import plot_map

        return plot_map(self, power_dbm, limits)

    def save(self, path: str | Path, power_dbm: float | None = None) -> None:
        """Write a picture (.png, .jpg, .svg, .pdf), arrays (.npz) or a table (.csv)."""
        from roomwave.export.maps import save_map

        save_map(self, path, power_dbm)

    @staticmethod
    def load(path: str | Path) -> RadioMap:
        """Read a map that was saved as .npz."""
        from roomwave.export.maps import load_map

        return load_map(path)
