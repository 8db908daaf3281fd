"""Coverage maps as pictures, arrays and tables."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from roomwave.errors import InputError
from roomwave.export.archives import opened_arrays, save_arrays
from roomwave.files import checked_suffix
from roomwave.results.grid import Grid
from roomwave.results.radio_map import RadioMap
from roomwave.tables import write_table
from roomwave.units import NO_SIGNAL_DB

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".npz", ".csv")
_WIDEST_SCALE_DB = 80.0


def check_output(path: str | Path, power_dbm: float | None = None) -> None:
    checked_suffix(path, "a map", SUFFIXES)
    if power_dbm is not None and not math.isfinite(power_dbm):
        raise InputError(f"The power is {power_dbm} dBm. Give a finite number, such as 20.")


def save_map(coverage: RadioMap, path: str | Path, power_dbm: float | None = None) -> None:
    check_output(path, power_dbm)
    match Path(path).suffix.lower():
        case ".npz":
            _save_arrays(coverage, path, power_dbm)
        case ".csv":
            _save_table(coverage, path, power_dbm)
        case _:
            from roomwave.export.figures import save_figure

            save_figure(plot_map(coverage, power_dbm), path)


def colour_limits_db(gain_db: np.ndarray) -> tuple[float, float]:
    """Round limits that show the useful range, rather than the inside of a metal cabinet."""
    reached_db = gain_db[gain_db > NO_SIGNAL_DB + 1]
    low_db, high_db = np.percentile(reached_db if reached_db.size else gain_db, (2, 99.9))
    high_db = 5 * math.ceil(high_db / 5)
    return min(max(5 * math.floor(low_db / 5), high_db - _WIDEST_SCALE_DB), high_db - 10), high_db


def plot_map(coverage: RadioMap, power_dbm: float | None = None, limits: tuple[float, float] | None = None) -> Figure:
    from roomwave.export.figures import draw_layer, draw_transmitters, draw_walls, plan_figure

    gain_db, offset_db = coverage.best_gain_db, power_dbm or 0.0
    low_db, high_db = colour_limits_db(gain_db)
    label = "Path gain (dB)" if power_dbm is None else "Received power (dBm)"
    figure = plan_figure(coverage.bounds_m)
    axes = figure.subplots()
    draw_layer(axes, gain_db + offset_db, coverage.bounds_m, label, limits or (low_db + offset_db, high_db + offset_db))
    draw_walls(axes, coverage.walls_m)
    draw_transmitters(axes, coverage.tx_m)
    sent = "" if power_dbm is None else f", {power_dbm:g} dBm sent"
    best = ", strongest transmitter" if coverage.tx_m.size > 3 else ""
    axes.set_title(f"{coverage.frequency_hz / 1e9:g} GHz at z = {coverage.z_m:.2f} m{sent}{best}")
    return figure


def _save_arrays(coverage: RadioMap, path: str | Path, power_dbm: float | None) -> None:
    names = (
        "gain_db",
        "x_m",
        "y_m",
        "z_m",
        "cell_m",
        "bounds_m",
        "tx_m",
        "frequency_hz",
        "engine",
        "quality",
        "walls_m",
    )
    arrays = {name: getattr(coverage, name) for name in names}
    if power_dbm is not None:
        arrays |= {"tx_power_dbm": power_dbm, "rss_dbm": coverage.gain_db + power_dbm}
    save_arrays(path, "map", FORMAT_VERSION, arrays)


def load_map(path: str | Path) -> RadioMap:
    with opened_arrays(path, "map", FORMAT_VERSION) as arrays:
        gain_db, (x0_m, y0_m, _, _) = arrays["gain_db"], arrays["bounds_m"].tolist()
        return RadioMap(
            gain_db=gain_db,
            tx_m=arrays["tx_m"],
            grid=Grid(x0_m, y0_m, float(arrays["z_m"]), float(arrays["cell_m"]), *gain_db.shape[-2:]),
            frequency_hz=float(arrays["frequency_hz"]),
            engine=str(arrays["engine"]),
            quality=str(arrays["quality"]),
            walls_m=arrays["walls_m"],
        )


def _save_table(coverage: RadioMap, path: str | Path, power_dbm: float | None) -> None:
    """One row a cell, and one column a transmitter."""
    name = "gain_db" if power_dbm is None else "rss_dbm"
    maps_db = coverage.gain_db.reshape(-1, *coverage.grid.shape)
    names = [name] if coverage.gain_db.ndim == 2 else [f"tx{number}_{name}" for number in range(1, len(maps_db) + 1)]
    x_m, z_m = coverage.x_m.round(4).tolist(), round(coverage.z_m, 4)
    rows = (
        (x, y, z_m, *values)
        for y, line_db in zip(coverage.y_m.round(4).tolist(), maps_db.transpose(1, 2, 0), strict=True)
        for x, values in zip(x_m, (line_db.astype(float) + (power_dbm or 0.0)).round(2).tolist(), strict=True)
    )
    write_table(path, ["x_m", "y_m", "z_m", *names], rows)
