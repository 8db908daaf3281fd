"""The rows of the tables that need no training: our engines, simple laws, and a researcher's own predictions."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from roomwave.data.wiser.dataset import WiserDataset
from roomwave.data.wiser.labelling import protocol_taps
from roomwave.errors import InputError
from roomwave.evaluation.wiser.cases import Case, Method, Prediction, cases_of
from roomwave.physics.taps import joined
from roomwave.predictor import Predictor
from roomwave.results.taps import Taps
from roomwave.scene.voxels import lattice_origin_m

_TAP_KEYS = ("tap_delay_ns", "tap_gain_db")


def engine_method(engine: str, views: Sequence[str] = ("maps", "taps"), **options: object) -> Method:
    """An engine, called as users call it."""

    def predict(case: Case) -> Prediction:
        settings, labels = case.dataset.settings, case.labels
        predictor = Predictor(case.scene, settings.frequency_hz, engine, **options)  # type: ignore[arg-type]

        def taps(tx_m: np.ndarray, rx_m: np.ndarray) -> Taps:
            if engine == "wiser":
                return predictor.taps(tx_m, rx_m)
            paths = predictor.paths(tx_m, rx_m, settings.max_depth, settings.max_depth)
            return protocol_taps(paths, lattice_origin_m(case.scene, settings.voxel_m), settings)

        prediction = Prediction()
        if "maps" in views:
            maps = [predictor.radio_map(tx_m, grid.z_m, grid.cell_m, grid.bounds_m).gain_db for tx_m, grid in case.maps]
            prediction = Prediction(np.reshape(maps, case.map_valid.shape))
        if "taps" in views:
            links = zip(labels.tx_m, labels.rx_m, labels.links, strict=True)
            parts = [taps(tx_m, rx_m[wanted]) for tx_m, rx_m, wanted in links if wanted.any()]
            prediction = prediction._replace(taps=joined(parts, (labels.links.sum(),)))
        return prediction

    return predict


def free_space(case: Case) -> Prediction:
    return Prediction(case.free_space(*case.cell_ends_m)[1])


def log_distance(case: Case) -> Prediction:
    """Fitted to each room's own test maps, for the least absolute error: no log-distance law does better."""
    free_db, valid = case.free_space(*case.cell_ends_m)[1], case.map_valid
    true_db, known_db = case.map_gain_db[valid], free_db[valid]
    if not valid.any():
        return Prediction(free_db)
    fit = least_squares(lambda law: np.polyval(law, known_db) - true_db, [1.0, 0.0], loss="soft_l1", f_scale=0.05)
    return Prediction(np.polyval(fit.x, free_db))


def from_file(path: Path, dataset: WiserDataset) -> Method:
    """Arrays of every map and every link, in the order of the dataset's items. Leading axes may be grouped anyhow."""
    shapes = {case.labels.name: (case.map_valid.shape, case.labels.links.sum()) for case in cases_of(dataset)}
    map_ends, link_ends = np.cumsum([(maps[0], links) for maps, links in shapes.values()], axis=0).T
    arrays, side = _arrays(path), dataset.settings.map_cells
    maps: Sequence[np.ndarray | None] = [None] * len(shapes)
    taps: Sequence[Taps | None] = [None] * len(shapes)
    if "map_gain_db" in arrays:
        maps = np.split(_rows(path, arrays, "map_gain_db", map_ends[-1], (side, side)), map_ends[:-1])
    if any(key.startswith("tap_") for key in arrays):
        slots = next(array.shape[-1:] for key, array in arrays.items() if key.startswith("tap_"))
        delay_ns, gain_db = (_rows(path, arrays, key, link_ends[-1], slots) for key in _TAP_KEYS)
        valid = np.isfinite(delay_ns) & np.isfinite(gain_db) & (gain_db > -200)
        if "tap_valid" in arrays:
            valid &= _rows(path, arrays, "tap_valid", link_ends[-1], slots) > 0.5
        if (most := valid.sum(axis=1).max()) > dataset.settings.max_taps:
            raise InputError(f"{path} gives a link {most} taps. Keep its strongest {dataset.settings.max_taps}.")
        parts = np.where(valid, delay_ns, 0), np.where(valid, gain_db, -200), valid
        taps = [Taps(*scene) for scene in zip(*(np.split(part, link_ends[:-1]) for part in parts), strict=True)]
    predictions = dict(zip(shapes, map(Prediction, maps, taps, strict=True), strict=True))

    def predict(case: Case) -> Prediction:
        gain_db = (prediction := predictions[case.labels.name]).map_gain_db
        if gain_db is not None and not np.isfinite(gain_db[case.map_valid]).all():
            raise InputError(f"{path} has NaN or infinity in valid cells of {case.labels.name}. Predict every one.")
        return prediction

    return predict


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as file:
            keys = [key for key in ("map_gain_db", *_TAP_KEYS, "tap_valid") if key in file]
            arrays = {key: file[key].astype(float) for key in keys}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as arrays of numbers. Write it with numpy.savez.") from error
    if not arrays:
        raise InputError(f"{path} holds no map_gain_db, and no tap_delay_ns and tap_gain_db. Name its arrays so.")
    return arrays


def _rows(path: Path, arrays: dict[str, np.ndarray], key: str, count: int, row: tuple[int, ...]) -> np.ndarray:
    if key not in arrays:
        raise InputError(f"{path} lacks {key}. Taps need both {' and '.join(_TAP_KEYS)}.")
    array = arrays[key]
    if not array.size or not row or array.shape[-len(row) :] != row or array.size != count * np.prod(row):
        raise InputError(f"{key} in {path} has shape {array.shape}. Give {(int(count), *row)}, in the dataset's order.")
    return array.reshape(count, *row)
