"""Wi-Fi's bands, channels and data rates."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError
from roomwave.units import parse_hz

type BandName = Literal["2.4", "5", "6"]
type RateTable = Literal["802.11ax-1x1", "802.11ax-2x2", "802.11ax-4x4"]


class Band(NamedTuple):
    frequency_hz: float  # where its maps are traced
    limits_mhz: tuple[int, int]
    base_mhz: int  # channel n is centred 5 n MHz above this
    runs: tuple[range, ...]  # its 20 MHz channels; a wide channel joins neighbours from the start of a run
    widths_mhz: tuple[int, ...]
    usual: tuple[int, ...]  # allowed indoors in both Europe and North America


BANDS: dict[BandName, Band] = {
    "2.4": Band(2.44e9, (2400, 2500), 2407, (range(1, 14),), (20, 40), (1, 6, 11)),
    "5": Band(
        5.5e9,
        (5000, 5925),
        5000,
        (range(36, 65, 4), range(100, 145, 4), range(149, 178, 4)),
        (20, 40, 80, 160),
        (*range(36, 65, 4), *range(100, 141, 4)),
    ),
    "6": Band(6.5e9, (5925, 7125), 5950, (range(1, 234, 4),), (20, 40, 80, 160), tuple(range(1, 94, 4))),
}
RATE_TABLES: dict[RateTable, int] = {"802.11ax-1x1": 1, "802.11ax-2x2": 2, "802.11ax-4x4": 4}  # spatial streams
ADJACENT_LEAK = 1e-3  # the share of a radio's power that falls in the channel beside its own

# MCS 0 to 11. The standard's least sensitivities at 20 MHz assume noise of -91 dBm.
_LEAST_SINR_DB = np.array([-82, -79, -77, -74, -70, -66, -65, -64, -59, -57, -54, -52]) + 91.0
_BITS = np.array([0, 1 / 2, 1, 3 / 2, 2, 3, 4, 9 / 2, 5, 6, 20 / 3, 15 / 2, 25 / 3])  # a subcarrier; first, no link
_SUBCARRIERS = {20: 234, 40: 468, 80: 980, 160: 1960}
_SYMBOL_US = 13.6  # with the guard interval of 0.8 us


def band_at(frequency_hz: float) -> BandName | None:
    inside = (name for name, band in BANDS.items() if band.limits_mhz[0] <= frequency_hz / 1e6 <= band.limits_mhz[1])
    return next(inside, None)


def as_band(value: object) -> BandName:
    """Read 5, '2,4', '2.4 GHz' or any frequency within a band."""
    try:
        number = parse_hz(str(value))
    except InputError:
        number = 0
    if (name := band_at(number * 1e9 if number < 100 else number)) is None:
        raise InputError(f"{value!r} is no Wi-Fi band. Choose 2.4, 5 or 6; for other carriers, use the Python API.")
    return name


def span_mhz(band: BandName, channel: int, width_mhz: int) -> tuple[int, int]:
    """The lowest and highest frequency of a radio, from its primary channel and its width."""
    details = BANDS[band]
    if width_mhz not in details.widths_mhz:
        widths = ", ".join(map(str, details.widths_mhz))
        raise InputError(f"The {band} GHz band has no width of {width_mhz} MHz. Choose from {widths}.")
    if (lowest := _lowest_channel(band, channel, width_mhz)) is None:
        listed = channels(band, width_mhz)
        raise InputError(
            f"The {band} GHz band has no channel {channel} at {width_mhz} MHz. "
            f"Give a primary channel: {', '.join(map(str, listed[:8]))} ... {listed[-1]}."
        )
    low_mhz = details.base_mhz + 5 * lowest - 10
    return low_mhz, low_mhz + width_mhz


def _lowest_channel(band: BandName, channel: int, width_mhz: int) -> int | None:
    run, joined = next((run for run in BANDS[band].runs if channel in run), None), width_mhz // 20
    if run is None:
        return None
    if band == "2.4":
        return channel - 4 if joined > 1 and channel > 7 else channel
    first = run.index(channel) // joined * joined
    return run[first] if first + joined <= len(run) else None


def channels(band: BandName, width_mhz: int = 20) -> list[int]:
    """Every primary channel that a radio of this width can have."""
    return [channel for run in BANDS[band].runs for channel in run if _lowest_channel(band, channel, width_mhz)]


def distinct_channels(band: BandName, width_mhz: int, allowed: Sequence[int] | None = None) -> list[int]:
    """One primary channel for each wide channel that `allowed`, or else the usual channels, can form."""
    first: dict[int, int] = {}
    for channel in allowed or BANDS[band].usual:
        if (lowest := _lowest_channel(band, channel, width_mhz)) is None:
            continue
        if allowed or band == "2.4" or lowest + width_mhz // 5 - 4 in BANDS[band].usual:
            first.setdefault(lowest, channel)
    if not first:
        raise InputError(f"None of the channels {list(allowed or ())} exists at {band} GHz and {width_mhz} MHz.")
    return list(first.values())


def coupling(victims_mhz: ArrayLike, sources_mhz: ArrayLike) -> np.ndarray:  # [n, 2], [m, 2] -> [n, m]
    """The share of each source's power that falls within each victim's span."""
    victims, sources = np.reshape(victims_mhz, (-1, 1, 2)), np.reshape(sources_mhz, (1, -1, 2))
    shared_mhz = np.minimum(victims[..., 1], sources[..., 1]) - np.maximum(victims[..., 0], sources[..., 0])
    return np.maximum(shared_mhz / (sources[..., 1] - sources[..., 0]), np.where(shared_mhz > -10, ADJACENT_LEAK, 0))


def noise_dbm(width_mhz: ArrayLike, noise_figure_db: float) -> np.ndarray:
    return -174 + 10 * np.log10(np.asarray(width_mhz) * 1e6) + noise_figure_db


def rate_mbps(sinr_db: ArrayLike, width_mhz: int, table: RateTable) -> np.ndarray:
    """The physical-layer rate of the best MCS and number of streams. Streams share the power."""
    rates = [
        streams * _BITS[np.searchsorted(_LEAST_SINR_DB + 10 * np.log10(streams), sinr_db, side="right")]
        for streams in range(1, RATE_TABLES[table] + 1)
    ]
    return np.max(rates, axis=0) * _SUBCARRIERS[width_mhz] / _SYMBOL_US


def least_sinr_db(wanted_mbps: float, width_mhz: int, table: RateTable) -> float:
    """The SINR that gives a rate; where none does, the SINR of the top rate."""
    steps_db = np.sort([_LEAST_SINR_DB + 10 * np.log10(streams + 1) for streams in range(RATE_TABLES[table])], None)
    enough = rate_mbps(steps_db, width_mhz, table) >= wanted_mbps
    return float(steps_db[enough].min(initial=steps_db[-1]))
