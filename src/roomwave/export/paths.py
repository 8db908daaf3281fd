"""Paths, taps and links' statistics as arrays and tables."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.export.archives import opened_arrays, save_arrays
from roomwave.files import checked_suffix
from roomwave.results.paths import PathList, Paths
from roomwave.results.rays import starts
from roomwave.results.taps import Taps
from roomwave.tables import write_table

FORMAT_VERSION = 1
SUFFIXES = (".npz", ".csv")
LETTERS = {1: "R", 2: "S", 4: "T", 8: "D"}  # by the values of Interaction
_LINK_TITLES = ("tx", "link", "rx_x_m", "rx_y_m", "rx_z_m")
_LINKS_PER_BLOCK = 256


def save_paths(paths: Paths, path: str | Path, doppler_hz: np.ndarray | None = None, **arrays: Any) -> None:
    """`doppler_hz` has one value for each of `paths.flat`. Further `arrays` go into an NPZ file alone."""
    if checked_suffix(path, "paths", SUFFIXES) == ".csv":
        write_table(path, _path_titles(paths, doppler_hz is not None), _path_rows(paths, doppler_hz))
        return
    names = ("tx_m", "rx_m", "frequency_hz", "counts", "line_of_sight")
    arrays |= {name: getattr(paths, name) for name in names} | paths.flat._asdict()
    save_arrays(path, "paths", FORMAT_VERSION, arrays if doppler_hz is None else arrays | {"doppler_hz": doppler_hz})


def load_paths(path: str | Path) -> Paths:
    with opened_arrays(path, "paths", FORMAT_VERSION) as arrays:
        flat = PathList(*(arrays[name] for name in PathList._fields))
        paths = Paths(arrays["tx_m"], arrays["rx_m"], float(arrays["frequency_hz"]), arrays["counts"], flat)
        lengths = [paths.counts.sum()] * (len(flat) - 2) + [flat.depth.sum()] * 2
        if list(map(len, flat)) != lengths or paths.counts.shape != (*paths.tx_m.shape[:-1], len(paths.rx_m)):
            raise InputError(f"The arrays in {path} do not fit each other. Save the paths again.")
        return paths


def link_statistics(paths: Paths) -> dict[str, np.ndarray]:
    """One value a link of each statistic, by the title of its column."""
    departure_deg, arrival_deg = np.degrees(paths.departure_spread_rad), np.degrees(paths.arrival_spread_rad)
    return {
        "paths": paths.counts,
        "line_of_sight": paths.line_of_sight.astype(int),
        "total_gain_db": paths.total_gain_db,
        "mean_delay_ns": paths.mean_delay_ns,
        "delay_spread_ns": paths.delay_spread_ns,
        "k_factor_db": paths.k_factor_db,
        "departure_zenith_spread_deg": departure_deg[..., 0],
        "departure_azimuth_spread_deg": departure_deg[..., 1],
        "arrival_zenith_spread_deg": arrival_deg[..., 0],
        "arrival_azimuth_spread_deg": arrival_deg[..., 1],
    }


def save_statistics(paths: Paths, path: str | Path) -> None:
    """A table with one row a link."""
    checked_suffix(path, "statistics", (".csv",))
    parts = [link_statistics(part) for _, _, part in blocks(paths)]
    columns = {title: np.concatenate([part[title] for part in parts]).round(3).tolist() for title in parts[0]}
    links = _link_cells(paths.rx_m, len(np.atleast_2d(paths.counts)))
    rows = ([*link, *values] for link, *values in zip(links, *columns.values(), strict=True))
    write_table(path, [*_LINK_TITLES, *columns], rows)


def save_taps(taps: Taps, rx_m: np.ndarray, path: str | Path) -> None:
    if checked_suffix(path, "taps", SUFFIXES) == ".npz":
        save_arrays(path, "taps", FORMAT_VERSION, {"rx_m": rx_m, **vars(taps)})
        return
    delay_ns, gain_db, valid = (
        values.reshape(-1, values.shape[-1]) for values in (taps.delay_ns, taps.gain_db, taps.valid)
    )
    rows = (
        [*link, tap, round(float(delay_ns[row, tap]), 4), round(float(gain_db[row, tap]), 3)]
        for row, link in enumerate(_link_cells(rx_m, len(valid) // len(rx_m)))
        for tap in np.flatnonzero(valid[row]).tolist()
    )
    write_table(path, [*_LINK_TITLES, "tap", "delay_ns", "gain_db"], rows)


def blocks(paths: Paths) -> Iterator[tuple[int, int, Paths]]:
    """(transmitter, first link, their paths) for a few links at a time, in the order of `paths.flat`."""
    for tx in range(len(np.atleast_2d(paths.counts))):
        for first in range(0, max(1, len(paths.rx_m)), _LINKS_PER_BLOCK):
            part = paths.links(slice(first, first + _LINKS_PER_BLOCK))
            yield tx, first, part[tx] if part.counts.ndim == 2 else part


def _link_cells(rx_m: np.ndarray, transmitters: int) -> Iterator[list[Any]]:
    positions_m = rx_m.round(4).tolist()
    return ([tx, link, *position_m] for tx in range(transmitters) for link, position_m in enumerate(positions_m))


def _path_titles(paths: Paths, moving: bool) -> list[str]:
    ports = [f"_rx{rx}_tx{tx}" if rx or tx else "" for rx, tx in np.ndindex(paths.flat.coefficients.shape[1:])]
    return [
        *_LINK_TITLES,
        *("path", "delay_ns", "gain_db"),
        *(f"{end}_{angle}_deg" for end in ("departure", "arrival") for angle in ("zenith", "azimuth")),
        *(f"coefficient{port}_{part}" for port in ports for part in ("real", "imag")),
        *("line_of_sight", "interactions", "points_m", "identity"),
        *["doppler_hz"] * moving,
    ]


def _path_rows(paths: Paths, doppler_hz: np.ndarray | None) -> Iterator[list[Any]]:
    """One row a path. A link without any keeps one row, with only its own cells filled."""
    links = _link_cells(paths.rx_m, len(np.atleast_2d(paths.counts)))
    blanks = [""] * (len(_path_titles(paths, doppler_hz is not None)) - len(_LINK_TITLES))
    shifts_hz = iter(() if doppler_hz is None else doppler_hz.round(4))
    for _, _, part in blocks(paths):
        cells = _path_cells(part)
        for count in part.counts.tolist():
            link = next(links)
            if not count:
                yield link + blanks
            for slot in range(count):
                yield [*link, slot, *next(cells), *([] if doppler_hz is None else [next(shifts_hz)])]


def _path_cells(paths: Paths) -> Iterator[list[Any]]:
    flat = paths.flat
    angles_deg = np.degrees(np.column_stack([flat.departure_rad, flat.arrival_rad]).astype(float))
    # Seven decimals of a nanosecond keep the carrier's phase to a hundredth of a degree at 300 GHz.
    numbers = np.column_stack([flat.delay_ns.round(7), flat.gain_db.astype(float).round(3), angles_deg.round(3)])
    parts = np.ascontiguousarray(flat.coefficients).view(np.float32)
    parts = parts.reshape(len(parts), math.prod(parts.shape[1:]))
    letters = "".join(LETTERS[kind] for kind in flat.interactions.tolist())
    points = [f"({x:.3f} {y:.3f} {z:.3f})" for x, y, z in (flat.offsets_m + paths.tx_m).tolist()]
    for values, coefficients, first, depth, identity in zip(
        numbers.tolist(), parts, starts(flat.depth).tolist(), flat.depth.tolist(), flat.identity.tolist(), strict=True
    ):
        vertices = slice(first, first + depth)
        # As a number, a spreadsheet would round the identity.
        yield [
            *values,
            *coefficients,
            int(not depth),
            letters[vertices],
            " ".join(points[vertices]),
            f"p{identity:016x}",
        ]
