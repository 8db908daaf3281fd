"""`calibrate`, and the fitted predictor that it returns."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from roomwave.errors import InputError
from roomwave.files import written_whole
from roomwave.planning.correction import VERSION, Calibration
from roomwave.planning.fitting import Source, fit_sources
from roomwave.planning.frames import in_frame
from roomwave.planning.project import POWER_DBM
from roomwave.planning.project_file import first_fault
from roomwave.planning.softening import gains_at
from roomwave.planning.tuning import Tuning
from roomwave.predictor import Predictor
from roomwave.predictor.base import checked_points_m
from roomwave.results.radio_map import RadioMap


def calibrate(
    predictor: Predictor,
    tx_m: ArrayLike,  # [tx, 3]
    points_m: ArrayLike,  # [points, 3]
    rss_dbm: ArrayLike,  # [points, tx]; NaN where a transmitter was not heard
    *,
    power_dbm: ArrayLike = POWER_DBM,  # one value, or [tx]
    progress: Callable[[int, int], None] | None = None,
) -> Fit:
    """Fit offsets, materials and what is left over space to a survey.

    `power_dbm` need not be known: the fit's gains are those that make this power give the surveyed levels.
    """
    tx_m, points_m = checked_points_m(tx_m, "tx_m"), checked_points_m(points_m, "points_m")
    try:
        levels_dbm = np.array(rss_dbm, dtype=float)
        powers_dbm = np.broadcast_to(np.array(power_dbm, dtype=float), len(tx_m))
    except (TypeError, ValueError) as error:
        raise InputError("rss_dbm must hold numbers, and power_dbm one number or one for each transmitter.") from error
    shape = len(points_m), len(tx_m)
    if levels_dbm.ndim < 2 and 1 in shape and levels_dbm.size == max(shape):
        levels_dbm = levels_dbm.reshape(shape)
    if levels_dbm.shape != shape:
        raise InputError(f"rss_dbm has shape {levels_dbm.shape}. Give [points, transmitters], which is {shape}.")
    if np.isinf(levels_dbm).any() or not np.isfinite(powers_dbm).all():
        raise InputError("A level or a power is not finite. Write NaN in rss_dbm for a transmitter that was not heard.")
    sources = [
        Source(str(index), tx_m[index], powers_dbm[index], None, points_m[heard], levels_dbm[heard, index])
        for index, heard in enumerate(~np.isnan(levels_dbm.T))
        if heard.any()
    ]
    if not sources:
        raise InputError("rss_dbm holds no reading. Give at least one level in dBm.")
    calibration = fit_sources(predictor, in_frame(predictor.scene, sources), Tuning(), progress)
    return Fit(predictor, calibration, tx_m, powers_dbm)


class Fit:
    """A predictor corrected by a survey. It gives maps as a Predictor does, and `place` takes it."""

    def __init__(self, predictor: Predictor, calibration: Calibration, tx_m: np.ndarray, power_dbm: np.ndarray) -> None:
        if abs(predictor.frequency_hz / calibration.frequency_hz - 1) > 0.1:
            raise InputError(
                f"The fit was made at {calibration.frequency_hz / 1e9:g} GHz, not {predictor.frequency_hz / 1e9:g}. "
                "Use a predictor of its own band."
            )
        self.calibration, self.tx_m, self.power_dbm = calibration, tx_m, power_dbm
        self.predictor = calibration.tuning.applied_to(predictor)
        self.scene, self.frequency_hz = predictor.scene, predictor.frequency_hz

    @property
    def error_db(self) -> float | None:
        """The RMS error of single readings in blocks of the survey that were left out of the fit."""
        return self.calibration.error_db

    def __repr__(self) -> str:
        return f"<Fit to {self.calibration.readings} readings, error {self.error_db} dB>"

    def rss_dbm(self, points_m: ArrayLike, tx_m: ArrayLike | None = None) -> np.ndarray:  # [points, tx]
        """The levels from the surveyed transmitters, or from new ones at `tx_m` with the mean of their powers."""
        if tx_m is not None:
            gains_db = [self.gain_db_at(own_m, points_m) for own_m in checked_points_m(tx_m, "tx_m")]
            return np.transpose(gains_db) + self.power_dbm.mean()
        points_m = checked_points_m(points_m, "points_m")
        gains_db = [
            self.calibration.corrected_db(gains_at(self.predictor, own_m, points_m), own_m, points_m, str(index))
            for index, own_m in enumerate(self.tx_m)
        ]
        return np.transpose(gains_db) + self.power_dbm

    def uncertainty_db(self, points_m: ArrayLike, tx_m: ArrayLike | None = None) -> np.ndarray:  # [points, tx]
        """The standard deviation of one reading about `rss_dbm`, fading included."""
        points_m = checked_points_m(points_m, "points_m")
        return np.transpose([
            self.calibration.uncertainty_db(gains_at(self.predictor, own_m, points_m), own_m, points_m)
            for own_m in (self.tx_m if tx_m is None else checked_points_m(tx_m, "tx_m"))
        ])  # fmt: skip

    def gain_db_at(self, tx_m: ArrayLike, points_m: ArrayLike, quality: str = "standard") -> np.ndarray:  # [points]
        tx_m, points_m = checked_points_m(tx_m, "tx_m"), checked_points_m(points_m, "points_m")
        return self.calibration.corrected_db(gains_at(self.predictor, tx_m, points_m, quality), tx_m[0], points_m)

    def radio_map(self, tx_m: ArrayLike, *options: Any, **named: Any) -> RadioMap:
        return self.calibration.corrected_map(self.scene, self.predictor.radio_map(tx_m, *options, **named))

    def radio_maps(self, tx_m: ArrayLike, *options: Any, **named: Any) -> RadioMap:
        return self.calibration.corrected_map(self.scene, self.predictor.radio_maps(tx_m, *options, **named))

    def save(self, path: str | Path) -> None:
        fields = self.calibration.model_dump() | {"tx_m": self.tx_m.tolist(), "power_dbm": self.power_dbm.tolist()}
        with written_whole(path) as draft:
            draft.write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path, predictor: Predictor) -> Self:
        """A saved fit, on a predictor like the one that it was made with."""
        try:
            fields = json.loads(Path(path).read_bytes())
            if (version := fields["roomwave_calibration"]) > VERSION:
                raise InputError(f"{path} has version {version}; this release reads up to {VERSION}. Update roomwave.")
            tx_m = checked_points_m(fields.pop("tx_m"), "tx_m")
            power_dbm = np.array(fields.pop("power_dbm"), dtype=float).reshape(len(tx_m))
            return cls(predictor, Calibration.model_validate(fields), tx_m, power_dbm)
        except InputError:
            raise
        except ValidationError as error:
            raise InputError(f"{path}: {first_fault(error)}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is no saved fit. Give a file that Fit.save wrote.") from error
