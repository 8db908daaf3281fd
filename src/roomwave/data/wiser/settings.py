"""Every setting of a dataset. The manifest holds them."""

from dataclasses import dataclass, field
from typing import Any, Self

from roomwave.engines import QUALITIES
from roomwave.errors import InputError, unknown
from roomwave.models.wiser.config import MAP_CELLS
from roomwave.units import checked_frequency_hz

KIND = "wiser"
LABELLERS = {"roomwave": "hybrid", "sionna": "sionna"}  # and the engine of each
MAX_LINKS = 1_000_000  # of one scene


@dataclass(frozen=True, kw_only=True)
class Settings:
    labeller: str = "roomwave"
    frequency_hz: float = 5.5e9
    antennas: str = "isotropic: a vertical source, and both polarisations summed at the receiver"
    mechanisms: tuple[str, ...] = ("direct", "reflection", "transmission")
    reading: dict[str, Any] = field(default_factory=dict)  # the user's options for reading scenes: materials, units...
    seed: int = 0
    voxel_m: float = 0.1
    transmitters: int = 27
    heights_m: tuple[float, ...] = (0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7, 1.9)  # of receivers, over the floor
    maps_per_tx: int = 3  # at as many of those heights
    links_per_tx: int = 250
    map_cells: int = MAP_CELLS
    map_quality: str = "high"
    map_floor_db: float = -120.0  # weaker cells are masked, as are those outdoors
    max_depth: int = 3  # of paths: reflections and crossings together
    max_taps: int = 8
    taps_within_db: float = 20.0
    taps_within_ns: float = 15.0
    raw_paths: bool = True

    def __post_init__(self) -> None:
        checked_frequency_hz(self.frequency_hz)
        if self.labeller not in LABELLERS:
            raise unknown("labeller", self.labeller, LABELLERS)
        if self.map_quality not in QUALITIES:
            raise unknown("quality", self.map_quality, QUALITIES)
        if not self.heights_m or not all(0 < height_m < 20 for height_m in self.heights_m):
            raise InputError(f"The heights are {list(self.heights_m)}. Give metres over the floor, from 0 to 20.")
        limits = {
            "seed": (0, 2**63),
            "transmitters": (1, 10_000),
            "maps_per_tx": (1, len(self.heights_m)),
            "links_per_tx": (1, MAX_LINKS // max(self.transmitters, 1)),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} is {getattr(self, name)}. Give a number from {low} to {high:,}.")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return cls(**values)
