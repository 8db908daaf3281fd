"""What planners look at: the layers of one storey and band, and requirements judged on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomwave.planning import wifi
from roomwave.planning.floors import Floor
from roomwave.planning.project import Radio, Requirement, Settings
from roomwave.units import NO_SIGNAL_DB, from_db, to_db

HEARD_DBM = -95.0  # under this, no access point counts as the server
_NOTHING = "#e3e5e8"


class Style(NamedTuple):
    title: str
    unit: str
    colours: str  # a Matplotlib colour map
    steps: tuple[float, ...]  # the edges of its colour bands; none for categories


_SIGNAL_STEPS_DBM = (-85, -80, -75, -70, -67, -60, -55, -50, -40, -30)
# Warm is poor and cool is good on every layer, in colours that colour-blind readers can tell apart.
LAYERS = {
    "signal": Style("Signal", "dBm", "RdYlBu", _SIGNAL_STEPS_DBM),
    "server": Style("Best server", "", "tab20", ()),
    "second": Style("Second-best signal", "dBm", "RdYlBu", _SIGNAL_STEPS_DBM),
    "sinr": Style("SINR", "dB", "RdYlBu", (0, 5, 10, 15, 20, 25, 30, 35, 40)),
    "rate": Style("Data rate", "Mbit/s", "RdYlBu", (1, 25, 50, 75, 100, 150, 200, 280, 500, 1000)),
}


def layer_colours(name: str, access_points: int = 0) -> list[str]:
    """One colour for values under the first step, then one from each step on. For servers: none, then each one."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    style = LAYERS[name]
    # The dark ends of a colour map would hide the walls.
    shades = np.linspace(0.1, 0.88, len(style.steps)) if style.steps else (np.arange(access_points) * 2 + 1) % 21 % 20
    return [_NOTHING, *map(to_hex, np.asarray(colormaps[style.colours](shades)).tolist())]


@dataclass(frozen=True)
class Layers:
    """Each layer is [rows, columns], and is also `layers[name]` for its name in LAYERS."""

    floor: Floor
    signal_dbm: np.ndarray
    server: np.ndarray  # the index of the access point, or -1
    second_dbm: np.ndarray  # from another access point than the server
    sinr_db: np.ndarray
    rate_mbps: np.ndarray

    def __getitem__(self, name: str) -> np.ndarray:
        arrays = self.signal_dbm, self.server, self.second_dbm, self.sinr_db, self.rate_mbps
        return dict(zip(LAYERS, arrays, strict=True))[name]


def combine(
    floor: Floor, radios: Sequence[tuple[int, Radio]], gains_db: Sequence[np.ndarray], settings: Settings
) -> Layers:
    """The layers, from each radio's access point and map. A client joins the strongest radio."""
    signal_dbm, second_dbm, sinr_db = np.full((3, *floor.grid.shape), NO_SIGNAL_DB, np.float32)
    server, serving = np.full((2, *floor.grid.shape), -1)
    for index, ((point, radio), gain_db) in enumerate(zip(radios, gains_db, strict=True)):
        rss_dbm = gain_db + np.float32(radio.power_dbm)
        second_dbm = np.where(server == point, second_dbm, np.maximum(second_dbm, np.minimum(signal_dbm, rss_dbm)))
        stronger = rss_dbm > signal_dbm
        signal_dbm[stronger], server[stronger], serving[stronger] = rss_dbm[stronger], point, index

    spans_mhz = np.reshape([radio.span_mhz for _, radio in radios], (-1, 2))
    # The last row is that of cells which nothing serves.
    shares = np.pad(settings.load * wifi.coupling(spans_mhz, spans_mhz) * (1 - np.eye(len(radios))), ((0, 1), (0, 0)))
    widths_mhz = np.array([*(radio.width_mhz for _, radio in radios), 20])
    disturbance_mw = from_db(wifi.noise_dbm(widths_mhz, settings.noise_figure_db))[serving]
    for (_, radio), gain_db, share in zip(radios, gains_db, shares.T, strict=True):
        if share.any():
            disturbance_mw += share[serving] * from_db(gain_db + np.float32(radio.power_dbm))
    sinr_db[:] = signal_dbm - to_db(disturbance_mw)

    rate_mbps = np.zeros_like(sinr_db)
    for width_mhz in np.unique(widths_mhz):
        cells = widths_mhz[serving] == width_mhz
        rate_mbps[cells] = wifi.rate_mbps(sinr_db[cells], width_mhz, settings.rate_table)
    return Layers(floor, signal_dbm, np.where(signal_dbm > HEARD_DBM, server, -1), second_dbm, sinr_db, rate_mbps)


class Verdict(NamedTuple):
    zone: str
    requirement: Requirement
    share: float  # of the zone's indoor area that meets it
    area_m2: float
    ghz: str  # the band's name, or a carrier outside the Wi-Fi bands

    @property
    def met(self) -> bool:
        return self.share >= self.requirement.share

    @property
    def words(self) -> str:
        style = LAYERS[self.requirement.layer]
        return f"{style.title} of at least {self.requirement.at_least:g} {style.unit} at {self.ghz} GHz"

    def __str__(self) -> str:
        shares = f"{percent(self.share)} of the area, {self.requirement.share * 100:g}% wanted"
        return f"{'Met' if self.met else 'MISSED'}: {self.zone}: {self.words}: {shares}"

    def to_json(self) -> dict[str, object]:
        wanted = self.requirement.model_dump()
        return {"zone": self.zone, **wanted, "words": self.words, "reached": self.share, "met": self.met}


def percent(share: float) -> str:
    """Rounded down, so that a miss never reads as the share that was wanted."""
    return f"{np.floor(share * 1000 + 1e-9) / 10:g}%"
