"""A fit to a survey as it is saved, and how it corrects a traced gain."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from roomwave.planning.softening import Gains, gains_of_map
from roomwave.planning.tuning import Tuning
from roomwave.results.radio_map import RadioMap
from roomwave.scene.scene import Scene
from roomwave.units import NO_SIGNAL_DB, SPEED_OF_LIGHT_M_PER_S

VERSION = 1
SAME_PLACE_M = 0.1  # a transmitter that has moved farther leaves its local corrections behind
NEAR_M, PATTERN_RAD = 0.35, 0.9  # over which local shadows and an antenna's own pattern stay alike
# Readings within one spot share part of their fading, so their mean is no better than that of about three.
SHARED_FADING = 0.35
_PAIRS_PER_BLOCK = 1 << 20

type Terms = tuple[float, float, float, float, float]  # one value for each of trend_terms


class Spread(NamedTuple):
    """The sizes of what the trend leaves for one transmitter, as multiples of the fading of one reading."""

    offset: float
    pattern: float
    near: float
    wide: float
    wide_m: float

    def covariance(self, tx_m: np.ndarray, a_m: np.ndarray, b_m: np.ndarray) -> np.ndarray:  # [a, b]
        from scipy.spatial.distance import cdist

        total = np.full((len(a_m), len(b_m)), self.offset**2, np.float32)
        if self.pattern:
            a, b = ((points_m - tx_m) / _distances_m(tx_m, points_m)[:, None] for points_m in (a_m, b_m))
            total += self.pattern**2 * _matern(cdist(a, b), PATTERN_RAD)
        for size, length_m in ((self.near, NEAR_M), (self.wide, self.wide_m)):
            if size:
                total += size**2 * _matern(cdist(a_m, b_m), length_m)
        return total


def _matern(distances: np.ndarray, length: float) -> np.ndarray:
    scaled = np.minimum(distances * (3**0.5 / length), 50, dtype=np.float32)
    return (1 + scaled) * np.exp(-scaled)


def _distances_m(tx_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(points_m - tx_m, axis=-1), 0.1)


def trend_terms(gains: Gains, tx_m: np.ndarray, points_m: np.ndarray, frequency_hz: float) -> np.ndarray:
    """[points, 5]: one, the traced gain over free space, 10 log distance, the elevation's squared sine, the softening.

    Their weights set the offset, how far to trust the trace against a log-distance law, the antennas' elevation
    pattern, and how blurred shadows are.
    """
    distances_m = _distances_m(tx_m, points_m)
    free_space_db = -20 * np.log10(4 * np.pi * distances_m * frequency_hz / SPEED_OF_LIGHT_M_PER_S)
    rise = ((points_m - tx_m)[:, 2] / distances_m) ** 2
    excess_db = gains.traced_db - free_space_db
    return np.column_stack([np.ones_like(rise), excess_db, 10 * np.log10(distances_m), rise, gains.softening_db])


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Surveyed(_Saved):
    """One transmitter of the survey."""

    name: str
    position_m: tuple[float, float, float]
    offset_db: float  # beyond the trend's
    spots: tuple[tuple[float, float, float, int, float], ...]  # x, y and z, the number of readings, and the weight


class Calibration(_Saved):
    roomwave_calibration: Literal[1] = 1
    frequency_hz: float = Field(gt=0)
    readings: int
    error_db: float | None = None  # RMS, on blocks of the survey left out of the fit; None if it has only one
    offset_error_db: float | None = None  # the same, for an offset alone
    fading_db: float = Field(gt=0)  # the unit of `spread`
    scatter_db: float = Field(ge=0)  # of the readings within one spot
    tuning: Tuning = Tuning()
    trend: Terms
    trend_covariance: tuple[Terms, Terms, Terms, Terms, Terms]
    trend_limits: tuple[Terms, Terms]  # the terms' range in the survey, beyond which the trend stays level
    spread: Spread
    transmitters: tuple[Surveyed, ...]

    @property
    def is_offset_alone(self) -> bool:
        return not any(self.trend[1:]) and not any(self.spread[1:4]) and not self.tuning.factors

    def summary(self) -> str:
        """What was fitted and how well, in a few sentences."""
        count = len(self.transmitters)
        text = f"Fitted to {self.readings:,} readings of {count} transmitter{'s' * (count > 1)}."
        if self.is_offset_alone:
            text += f" They support an offset alone, of {self.trend[0]:+.1f} dB."
        for name, (denser, lossier) in self.tuning.factors.items():
            text += f" The fit multiplies {name}'s permittivity by {denser:g} and its conductivity by {lossier:g}."
        if self.error_db is None:
            return f"{text} They cover too small an area to estimate the error."
        beside = "" if self.is_offset_alone else f", against {self.offset_error_db:.1f} dB for an offset alone"
        return f"{text} On blocks left out of the fit, the RMS error is {self.error_db:.1f} dB{beside}."

    def corrected_db(
        self,
        gains: Gains,  # traced with `tuning`
        tx_m: np.ndarray,
        points_m: np.ndarray,  # [points, 3]
        name: str | None = None,  # a device keeps its own offset wherever it stands
    ) -> np.ndarray:
        corrected_db = gains.traced_db + self._terms(gains, tx_m, points_m) @ self.trend
        if (here := self._standing_at(tx_m, name)) is None:
            return corrected_db + sum(each.offset_db for each in self.transmitters if each.name == name)
        spots = np.array(here.spots)
        for block in _blocks(len(points_m), len(spots)):
            corrected_db[block] += self.spread.covariance(tx_m, points_m[block], spots[:, :3]) @ spots[:, 4]
        return corrected_db

    def corrected_map(self, scene: Scene, traced: RadioMap, name: str | None = None) -> RadioMap:
        points_m = traced.grid.centres_m().reshape(-1, 3)
        gains = (gains_of_map(scene, traced.grid, own_db) for own_db in traced.gain_db.reshape(-1, *traced.grid.shape))
        pairs = zip(gains, traced.tx_m.reshape(-1, 3), strict=True)
        gain_db = np.array([self.corrected_db(own, tx_m, points_m, name) for own, tx_m in pairs], np.float32)
        gain_db = gain_db.reshape(traced.gain_db.shape).clip(NO_SIGNAL_DB, 0)
        return replace(traced, gain_db=np.where(traced.gain_db > NO_SIGNAL_DB, gain_db, traced.gain_db))

    def uncertainty_db(self, gains: Gains, tx_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """The standard deviation of one reading about the corrected level."""
        single = max(1, self.scatter_db / self.fading_db) ** 2
        variance = np.full(len(points_m), single + SHARED_FADING + np.sum(np.square(self.spread[:4])))
        if here := self._standing_at(tx_m, None):
            spots = np.array(here.spots)
            among = self.spread.covariance(tx_m, spots[:, :3], spots[:, :3]) + np.diag(1 / spots[:, 3] + SHARED_FADING)
            whitening = np.linalg.inv(np.linalg.cholesky(among))
            for block in _blocks(len(points_m), len(spots)):
                between = self.spread.covariance(tx_m, spots[:, :3], points_m[block])
                variance[block] -= np.square(whitening @ between).sum(axis=0)
        terms = self._terms(gains, tx_m, points_m)
        return np.sqrt(self.fading_db**2 * variance + ((terms @ np.array(self.trend_covariance)) * terms).sum(axis=1))

    def _terms(self, gains: Gains, tx_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        return np.clip(trend_terms(gains, tx_m, points_m, self.frequency_hz), *self.trend_limits)

    def _standing_at(self, tx_m: np.ndarray, name: str | None) -> Surveyed | None:
        here = [each for each in self.transmitters if np.linalg.norm(tx_m - each.position_m) < SAME_PLACE_M]
        return max(here, key=lambda each: each.name == name, default=None)


def _blocks(points: int, spots: int) -> list[slice]:
    size = max(1, _PAIRS_PER_BLOCK // spots)
    return [slice(start, start + size) for start in range(0, points, size)]
