"""Paths as a DeepMIMO v4 scenario folder."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib.format import header_data_from_array_1_0, write_array_header_1_0

from roomwave.errors import InputError
from roomwave.export.paths import blocks
from roomwave.files import check_writable, written_whole
from roomwave.results.channels import baseband, link_of_path
from roomwave.results.paths import Paths
from roomwave.results.rays import padded, spans, starts

DEEPMIMO_VERSION = "4.0.5"
MAX_DIGITS = 15  # DeepMIMO writes a path's interactions as the digits of one floating-point number
_DIGITS = np.array([0, 1, 3, 0, 4, 0, 0, 0, 2], np.int64)  # by the values of Interaction
_KINDS = {"max_reflections": 1, "max_diffractions": 2, "max_scattering": 3, "max_transmissions": 4}


def check_folder(folder: str | Path) -> None:
    folder = check_writable(folder)
    if folder.name != folder.name.lower():
        raise InputError(
            f"DeepMIMO cannot load {folder.name!r}: it knows only lower case. Use {folder.name.lower()!r}."
        )
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise InputError(
            f"Cannot write a DeepMIMO scenario to {folder}, which exists. Remove it, or choose a new name."
        )


def save_deepmimo(paths: Paths, folder: str | Path) -> None:
    """DeepMIMO holds one coefficient a path and applies arrays itself, so it gets the first port at each end."""
    check_folder(folder)
    if max(ports := paths.flat.coefficients.shape[1:]) > 2:
        raise InputError(
            f"These paths have {ports[0]} x {ports[1]} ports, but DeepMIMO applies arrays itself. "
            "Trace them with one antenna at each end."
        )
    transmitters = len(np.atleast_2d(paths.counts))
    with written_whole(folder) as draft:
        draft.mkdir()
        for tx in range(transmitters):
            _write_transmitter(paths[tx] if paths.counts.ndim == 2 else paths, draft, f"t000_tx{tx:03d}_r001.npz")
        np.savez(draft / "vertices.npz", vertices=np.empty((0, 3), np.float32))
        (draft / "objects.json").write_text("[]", encoding="utf-8")
        (draft / "params.json").write_text(json.dumps(_parameters(paths, transmitters), indent=2), encoding="utf-8")


def _write_transmitter(paths: Paths, folder: Path, ending: str) -> None:
    """The matrices are dense and mostly NaN, gigabytes for many links, so they are compressed as they are made."""
    widest = int(paths.counts.max(initial=1)), min(int(paths.flat.depth.max(initial=1)), MAX_DIGITS), 3
    with ExitStack() as stack:
        files: dict[str, IO[bytes]] = {}
        for _, _, part in blocks(paths):
            for key, values in _matrices(part):
                rows = np.full((len(values), *widest[: values.ndim - 1]), np.nan, values.dtype)
                rows[tuple(map(slice, values.shape))] = values
                if key not in files:
                    archive = stack.enter_context(
                        ZipFile(folder / f"{key}_{ending}", "w", ZIP_DEFLATED, compresslevel=1)
                    )
                    files[key] = stack.enter_context(archive.open(f"{key}.npy", "w", force_zip64=True))
                    header = header_data_from_array_1_0(rows) | {"shape": (len(paths), *rows.shape[1:])}
                    write_array_header_1_0(files[key], header)
                files[key].write(rows.tobytes())
    np.savez(folder / f"rx_pos_{ending}", rx_pos=paths.rx_m)
    np.savez(folder / f"tx_pos_{ending}", tx_pos=paths.tx_m[None])


def _matrices(paths: Paths) -> Iterator[tuple[str, np.ndarray]]:
    flat, link = paths.flat, link_of_path(paths)
    # DeepMIMO adds no carrier phase of its own.
    coefficient = baseband(paths)[:, 0, 0]
    amplitude = np.abs(coefficient)
    # The strongest first, but line of sight before all: DeepMIMO looks for it in the first slot alone.
    order = np.lexsort((-amplitude, flat.depth > 0, link))
    order = order[amplitude[order] > 0]
    counts, depth = (
        np.bincount(link[order], minlength=len(paths)),
        np.minimum(flat.depth[order], MAX_DIGITS).astype(int),
    )
    vertices = spans(starts(flat.depth)[order], depth)

    def slots(values: np.ndarray) -> np.ndarray:
        return padded(values[order].astype(np.float32), counts, np.nan)

    yield "power", 20 * np.log10(slots(amplitude))
    yield "phase", slots(np.angle(coefficient, deg=True))
    yield "delay", slots(flat.delay_ns * 1e-9)
    for name, angles_rad in (("aod", flat.departure_rad), ("aoa", flat.arrival_rad)):
        yield f"{name}_el", slots(np.degrees(angles_rad[:, 0]))
        yield f"{name}_az", slots(np.degrees(angles_rad[:, 1]))
    path_of_vertex = np.repeat(np.arange(len(depth)), depth)
    places = np.cumsum(depth)[path_of_vertex] - 1 - np.arange(len(vertices))
    codes = np.bincount(path_of_vertex, _DIGITS[flat.interactions[vertices]] * 10**places, len(depth))
    yield "inter", padded(codes.astype(float), counts, np.nan)
    points_m = (flat.offsets_m[vertices] + paths.tx_m).astype(np.float32)
    yield "inter_pos", padded(points_m, padded(depth, counts), np.nan)


def _parameters(paths: Paths, transmitters: int) -> dict[str, Any]:
    flat = paths.flat
    path_of_vertex, digits = np.repeat(np.arange(len(flat.depth)), flat.depth), _DIGITS[flat.interactions]
    most = {name: int(np.bincount(path_of_vertex[digits == digit]).max(initial=0)) for name, digit in _KINDS.items()}
    reached = int(np.atleast_2d(paths.counts).any(axis=0).sum())
    return {
        "version": DEEPMIMO_VERSION,
        "rt_params": {
            "raytracer_name": "roomwave",
            "raytracer_version": version("roomwave"),
            "frequency": paths.frequency_hz,
            "max_path_depth": int(flat.depth.max(initial=0)),
            **most,
        },
        "txrx_sets": {
            "txrx_set_0": _point_set(0, "transmitters", transmitters, transmitters),
            "txrx_set_1": _point_set(1, "receivers", len(paths.rx_m), reached),
        },
        "scene": {"num_scenes": 1, "n_objects": 0, "n_vertices": 0, "n_faces": 0, "n_triangular_faces": 0},
        "materials": {},
    }


def _point_set(number: int, name: str, points: int, active: int) -> dict[str, Any]:
    return {
        "name": name,
        "id": number,
        "id_orig": number,
        "is_tx": number == 0,
        "is_rx": number == 1,
        "num_points": points,
        "num_active_points": active,
        "num_ant": 1,
        "dual_pol": False,
    }
