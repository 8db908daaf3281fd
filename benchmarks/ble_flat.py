"""Calibration against measured Bluetooth levels in one flat (Marcin Kolakowski, doi:10.5281/zenodo.5457591).

python benchmarks/ble_flat.py PATH/ble-flat           # fit on the calibration drives, score on the test drive
python benchmarks/ble_flat.py PATH/ble-flat --drives  # score each calibration drive in turn: for choosing settings
"""

import argparse
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import roomwave
from roomwave.planning.tuning import SCATTERING, Tuning
from roomwave.tables import read_lengths_m, read_table

TAG_HEIGHT_M, FREQUENCY_HZ, ROOMS = 1.3, 2.44e9, 5


class Drive(NamedTuple):
    points_m: np.ndarray  # [rows, 3]
    rss_dbm: np.ndarray  # [rows, anchors]
    time_s: np.ndarray

    def rows(self, chosen: np.ndarray) -> Drive:
        return Drive(*(column[chosen] for column in self))


def read_drive(path: Path) -> Drive:
    table = read_table(path, ("x", "y"))
    x_m, y_m, time_ns = (table.numbers(table.column(name)) for name in ("x", "y", "ts"))
    rss_dbm = np.column_stack([table.numbers(table.column(f"rssi_{n}"), gaps=True) for n in range(1, 7)])
    return Drive(np.column_stack([x_m, y_m, np.full_like(x_m, TAG_HEIGHT_M)]), rss_dbm, time_ns / 1e9)


def room_of(points_m: np.ndarray) -> np.ndarray:
    """The bedroom, the bathroom, the hall, the kitchen and the living room."""
    x_m, y_m, _ = points_m.T
    return np.select([(x_m < 2.64) & (y_m > 2.12), (x_m > 3.96) & (y_m < 2.02), y_m < 2.12, x_m > 6.3], range(4), 4)


def rms(errors_db: list[np.ndarray]) -> float:
    return float(np.sqrt(np.nanmean(np.square(np.concatenate(errors_db, axis=None)))))


class Flat:
    def __init__(self, folder: Path) -> None:
        self.tx_m = read_lengths_m(folder / "anchors.csv", "xyz")
        self.outline_m = read_lengths_m(folder / "layout.csv", "xy")
        self.predictor = roomwave.Predictor(roomwave.load_scene(folder / "layout.csv"), FREQUENCY_HZ)

    def fitted(self, known: Drive, points_m: np.ndarray) -> np.ndarray:
        return roomwave.calibrate(self.predictor, self.tx_m, known.points_m, known.rss_dbm).rss_dbm(points_m)

    def counted(self, known: Drive, points_m: np.ndarray) -> np.ndarray:
        """Log-distance with wall count and one offset."""
        heard = ~np.isnan(known.rss_dbm)
        return self._terms(points_m) @ np.linalg.lstsq(self._terms(known.points_m)[heard], known.rss_dbm[heard])[0]

    def traced(self, known: Drive, points_m: np.ndarray, tuning: Tuning) -> np.ndarray:
        """The tracer with one offset."""
        predictor, both_m = tuning.applied_to(self.predictor), np.vstack([known.points_m, points_m])
        gains_db = np.transpose([predictor.gain_db_at(tx_m, both_m) for tx_m in self.tx_m])
        return gains_db[len(known.points_m) :] + np.nanmean(known.rss_dbm - gains_db[: len(known.points_m)])

    def _terms(self, points_m: np.ndarray) -> np.ndarray:  # [rows, anchors, 3]
        corners, tx, rx = (each_m[:, 0] + 1j * each_m[:, 1] for each_m in (self.outline_m, self.tx_m, points_m))
        start, end, tx, rx = corners[:-1], corners[1:], tx[:, None], rx[:, None, None]

        def side(a: np.ndarray, b: np.ndarray, point: np.ndarray) -> np.ndarray:
            return ((b - a).conjugate() * (point - a)).imag > 0

        crossed = (side(tx, rx, start) != side(tx, rx, end)) & (side(start, end, tx) != side(start, end, rx))
        distances_m = np.linalg.norm(points_m[:, None] - self.tx_m, axis=2)
        return np.stack([np.ones_like(distances_m), np.log10(distances_m), crossed.sum(axis=2) / 2], axis=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--drives", action="store_true")
    options = parser.parse_args()
    flat, survey = Flat(options.folder), read_drive(options.folder / "calibration_df.csv")
    if options.drives:
        drives = np.cumsum(np.abs(np.diff(survey.time_s, prepend=survey.time_s[0])) > 600)
        splits = [(survey.rows(drives != drive), survey.rows(drives == drive)) for drive in np.unique(drives)]
    else:
        splits = [(survey, read_drive(options.folder / "test_robot_df.csv"))]
    seeds = range(20 // len(splits))

    def few(predict, count):
        errors_db = [
            rms([test.rss_dbm - predict(known.rows(rows), test.points_m)])
            for known, test in splits
            for rows in (
                np.random.default_rng(seed).choice(len(known.points_m), count, replace=False) for seed in seeds
            )
        ]
        return f"{np.mean(errors_db):.2f} ± {np.std(errors_db):.2f}"

    def whole(predict):
        return f"{rms([test.rss_dbm - predict(known, test.points_m) for known, test in splits]):.3f}"

    def without_anchor(predict):
        errors_db = []
        for (known, test), anchor in product(splits, range(len(flat.tx_m))):
            deaf = known._replace(rss_dbm=np.where(np.arange(len(flat.tx_m)) == anchor, np.nan, known.rss_dbm))
            errors_db.append((test.rss_dbm - predict(deaf, test.points_m))[:, anchor])
        return f"{rms(errors_db):.2f}"

    def without_room(predict):
        errors_db = []
        for (known, test), room in product(splits, range(ROOMS)):
            if len((inside := test.rows(room_of(test.points_m) == room)).points_m):
                errors_db.append(inside.rss_dbm - predict(known.rows(room_of(known.points_m) != room), inside.points_m))
        return f"{rms(errors_db):.2f}"

    lifelike = Tuning(scattering=SCATTERING, unpolarised=True)
    print("| RMSE, dB | All points | 30 points | 5 points | Anchor left out | Room left out |\n" + "|---" * 6 + "|")
    for name, predict in {
        "Log-distance with wall count": flat.counted,
        "Traced, one offset": lambda *given: flat.traced(*given, Tuning()),
        "Traced as projects are, one offset": lambda *given: flat.traced(*given, lifelike),
        "`calibrate`": flat.fitted,
    }.items():
        cells = whole(predict), few(predict, 30), few(predict, 5), without_anchor(predict), without_room(predict)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
