"""Predicted delay spread and first-path blockage against UWB measurements in a furnished flat.

The data are Marcin Kolakowski's (doi:10.5281/zenodo.4742391, CC BY 4.0). They state no heights, and no material but
that of the walls, so the constants below are assumptions. None is fitted to the measurements.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr

from roomwave.errors import InputError
from roomwave.predictor import Predictor
from roomwave.scene.readers.inputs import parsing
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import level, upright
from roomwave.tables import read_lengths_m, read_table
from roomwave.units import NO_SIGNAL_DB, from_db

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("links.csv", "pdp.npz", "walls.csv", "furniture.json")
LABELS = ("LOS", "NLOS", "NDP NLOS")  # line of sight; blocked; blocked with no direct path left
FREQUENCY_HZ, BANDWIDTH_HZ, TAP_NS = 3993.6e6, 499.2e6, 1 / 0.9984
ANTENNA_Z_M, FURNITURE_Z_M, CEILING_Z_M = 1.2, 2.0, 2.6
MAX_REFLECTIONS = 5
RANGE_DB = 20.0  # of a profile, below its peak; a direct path further below the link's total counts as lost
_NOISE_TAPS = 40


class Measured(NamedTuple):
    tx_m: np.ndarray  # [link, 3]
    rx_m: np.ndarray
    label: np.ndarray  # [link]: an index into LABELS
    first_path_deficit_db: np.ndarray  # [link]: the radio's total level over that of the first path that it detects
    delays_ns: np.ndarray  # [tap], from that path
    delay_spread_ns: np.ndarray  # [link]


class Predicted(NamedTuple):
    label: np.ndarray
    direct_deficit_db: np.ndarray  # the total gain over the direct path's
    delay_spread_ns: np.ndarray


@dataclass(frozen=True)
class UwbReport:
    measured: Measured
    predicted: dict[str, Predicted]  # by the model of the flat

    def figures(self) -> dict[str, Any]:
        spread_ns = self.measured.delay_spread_ns
        return {
            "links": len(spread_ns),
            "measured_median_delay_spread_ns": float(np.median(spread_ns)),
            "distance_rank_correlation": _ranked(
                np.linalg.norm(self.measured.rx_m - self.measured.tx_m, axis=1), spread_ns
            ),
            "models": {name: _scores(self.measured, predicted) for name, predicted in self.predicted.items()},
        }

    def plot(self) -> Figure:
        from roomwave.export.figures import new_figure

        figure, measured = new_figure(10, 4.4 * len(self.predicted)), self.measured
        for (name, predicted), (spread, blockage) in zip(
            self.predicted.items(), figure.subplots(len(self.predicted), 2), strict=True
        ):
            for index, label in enumerate(LABELS):
                chosen, marker = measured.label == index, "os^"[index]
                spread.plot(measured.delay_spread_ns[chosen], predicted.delay_spread_ns[chosen], marker, label=label)
                blockage.plot(
                    measured.first_path_deficit_db[chosen], predicted.direct_deficit_db[chosen].clip(max=40), marker
                )
            spread.set(title=f"Delay spread: {name}", xlabel="Measured (ns)", ylabel="Predicted (ns)")
            blockage.set(
                title=f"Blockage: {name}",
                xlabel="Measured: total over first detected path (dB)",
                ylabel="Predicted: total over direct path (dB, to 40)",
            )
            for axes in (spread, blockage):
                axes.axline((0, 0), slope=1, color="0.6", linewidth=1, zorder=0)
            spread.legend(title="Measured as")
        return figure


def evaluate_uwb(folder: Path) -> UwbReport:
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no {name}. Give the data set's folder, with {', '.join(FILES)}.")
    measured, shell = _read_measured(folder), _shell(folder)
    models = {"walls only": shell, "furnished": shell + _furniture(folder)}
    return UwbReport(measured, {name: _predict(Scene.from_parts(parts), measured) for name, parts in models.items()})


def profile_spread_ns(power: np.ndarray, delays_ns: np.ndarray) -> np.ndarray:  # [..., tap] -> [...]
    """The RMS delay spread of the taps within RANGE_DB of a profile's peak."""
    kept = np.where(power >= power.max(axis=-1, keepdims=True) * from_db(-RANGE_DB), power, 0)
    shares = kept / kept.sum(axis=-1, keepdims=True)
    return np.sqrt((shares * (delays_ns - (shares @ delays_ns)[..., None]) ** 2).sum(axis=-1))


def _read_measured(folder: Path) -> Measured:
    table = read_table(folder / "links.csv", ("tx_x", "tx_y", "label"))

    def column(name: str) -> np.ndarray:
        return table.numbers(table.column(name))

    tx_m, rx_m = (np.insert([column(f"{end}_x"), column(f"{end}_y")], 2, ANTENNA_Z_M, axis=0).T for end in ("tx", "rx"))
    numbers, labels = column("file"), table.texts(table.column("label"))
    for row, label in enumerate(labels):
        if label.upper() not in LABELS:
            raise table.error(row, table.column("label"), f"{label!r} is none of {', '.join(LABELS)}.")
    with parsing(folder / "pdp.npz", "NPZ"), np.load(folder / "pdp.npz") as profiles:
        rows = [profiles["link"].tolist().index(number) for number in numbers]
        power, delays_ns = profiles["power"][rows].astype(float), profiles["tap"] * TAP_NS
    noise = np.median(power[:, -_NOISE_TAPS:], axis=1, keepdims=True)
    indices = np.array([LABELS.index(label.upper()) for label in labels])
    spread_ns = profile_spread_ns(power - noise, delays_ns)
    return Measured(tx_m, rx_m, indices, column("rsl_dbm") - column("fsl_dbm"), delays_ns, spread_ns)


def _shell(folder: Path) -> list[Part]:
    walls_m = read_lengths_m(folder / "walls.csv", ("x0", "y0", "x1", "y1")).reshape(-1, 2, 2)
    (x0_m, y0_m), (x1_m, y1_m) = walls_m.min(axis=(0, 1)), walls_m.max(axis=(0, 1))
    return [
        *(Part(upright(start_m, end_m, 0, CEILING_Z_M), "concrete", 0.05, "wall") for start_m, end_m in walls_m),
        Part(level(x0_m, y0_m, x1_m, y1_m, 0), "concrete", 0.2, "floor"),
        Part(level(x0_m, y0_m, x1_m, y1_m, CEILING_Z_M), "concrete", 0.2, "ceiling"),
    ]


def _furniture(folder: Path) -> list[Part]:
    """Empty boxes of chipboard, or of metal where they have mirrors: the plan does not say on which side."""
    parts = []
    with parsing(folder / "furniture.json", "JSON"):
        for piece in json.loads((folder / "furniture.json").read_text(encoding="utf-8-sig")):
            ring_m = np.array(piece["polygon"], dtype=float)
            sides_m = [
                upright(a, b, 0, FURNITURE_Z_M) for a, b in zip(ring_m, np.roll(ring_m, -1, axis=0), strict=True)
            ]
            top_m = np.insert(ring_m, 2, FURNITURE_Z_M, axis=1)[[[0, i, i + 1] for i in range(1, len(ring_m) - 1)]]
            material = "metal" if "mirror" in piece["kind"] else "chipboard"
            parts.append(Part(np.concatenate([*sides_m, top_m]), material, 0.018, piece["kind"]))
    return parts


def _predict(scene: Scene, measured: Measured) -> Predicted:
    predictor = Predictor(scene, FREQUENCY_HZ, tx_antenna="dipole", rx_antenna="dipole")
    label, deficit_db, spread_ns = (np.zeros(len(measured.label), kind) for kind in (int, float, float))
    for source_m in np.unique(measured.tx_m, axis=0):
        links = np.flatnonzero((measured.tx_m == source_m).all(axis=1))
        paths = predictor.paths(source_m, measured.rx_m[links], MAX_REFLECTIONS)
        direct_db = np.where(paths.valid & (paths.identity == 0), paths.gain_db, NO_SIGNAL_DB).max(axis=1)
        deficit_db[links] = paths.total_gain_db - direct_db
        label[links] = np.where(paths.line_of_sight, 0, 1 + (deficit_db[links] > RANGE_DB))
        for index, link in enumerate(links):
            one = paths.links(index)
            profile = one.power_delay_profile(BANDWIDTH_HZ, one.flat.delay_ns.min() + measured.delays_ns)[0]
            spread_ns[link] = profile_spread_ns(profile.astype(float), measured.delays_ns)
    return Predicted(label, deficit_db, spread_ns)


def _ranked(a: np.ndarray, b: np.ndarray) -> float:
    return float(spearmanr(a, b).statistic)


def _scores(measured: Measured, predicted: Predicted) -> dict[str, Any]:
    errors_ns = predicted.delay_spread_ns - measured.delay_spread_ns
    confusion = np.zeros((len(LABELS), len(LABELS)), int)
    np.add.at(confusion, (measured.label, predicted.label), 1)
    return {
        "median_delay_spread_ns": float(np.median(predicted.delay_spread_ns)),
        "delay_spread_mae_ns": float(np.abs(errors_ns).mean()),
        "delay_spread_bias_ns": float(errors_ns.mean()),
        "delay_spread_rank_correlation": _ranked(predicted.delay_spread_ns, measured.delay_spread_ns),
        "line_of_sight_right": int(((measured.label == 0) == (predicted.label == 0)).sum()),
        "blockage_rank_correlation": _ranked(predicted.direct_deficit_db, measured.first_path_deficit_db),
        "confusion": {
            label: dict(zip(LABELS, row, strict=True)) for label, row in zip(LABELS, confusion.tolist(), strict=True)
        },
    }
