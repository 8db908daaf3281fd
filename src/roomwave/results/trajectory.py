"""The paths to a moving receiver, each in a column of its own."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError
from roomwave.results.channels import baseband, check_size, doppler_hz, finite_array, link_of_path
from roomwave.units import NO_SIGNAL_DB, from_db

if TYPE_CHECKING:
    from roomwave.results.paths import Paths


class Trajectory:
    """Each array is [step, track]. A track is one path for as long as it exists; the strongest overall comes first.

    Where a path does not exist, its track holds zeros, and a gain of -200 dB.
    """

    def __init__(self, paths: Paths, times_s: ArrayLike) -> None:
        if paths.counts.ndim != 1:
            raise InputError(f"These paths have {len(paths)} transmitters. Follow one at a time, as paths[0].")
        self.paths, self.times_s = paths, finite_array(times_s, "times_s", "the time of each step, in seconds")
        if self.times_s.shape != paths.counts.shape or len(paths) < 2 or (np.diff(self.times_s) <= 0).any():
            raise InputError(
                f"times_s has {self.times_s.size} values for {len(paths)} positions. "
                "Give two or more positions, and a time for each that is later than the one before."
            )
        self.velocity_m_per_s = np.gradient(paths.rx_m, self.times_s, axis=0)  # [step, 3]
        identity, track = np.unique(paths.flat.identity, return_inverse=True)
        order = np.argsort(-np.bincount(track, from_db(paths.flat.gain_db.astype(float))), kind="stable")
        self.identity = identity[order]  # [track]
        self._places = link_of_path(paths), np.argsort(order)[track]

    def _tracked(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        check_size(len(self.times_s) * len(self.identity) * int(np.prod(values.shape[1:])))
        tracks = np.full((len(self.times_s), len(self.identity), *values.shape[1:]), fill, values.dtype)
        tracks[self._places] = values
        return tracks

    @cached_property
    def valid(self) -> np.ndarray:
        return self._tracked(np.ones(len(self.paths.flat.depth), bool))

    @cached_property
    def delay_ns(self) -> np.ndarray:
        return self._tracked(self.paths.flat.delay_ns)

    @cached_property
    def gain_db(self) -> np.ndarray:
        return self._tracked(self.paths.flat.gain_db, NO_SIGNAL_DB)

    @cached_property
    def doppler_hz(self) -> np.ndarray:
        """Positive while a path gets shorter."""
        return self._tracked(doppler_hz(self.paths, self.velocity_m_per_s, (0, 0, 0)))

    @cached_property
    def baseband(self) -> np.ndarray:  # [step, track, rx port, tx port]
        """The coefficients with the carrier's phase, which turns at the Doppler shift."""
        return self._tracked(baseband(self.paths))

    @cached_property
    def departure_rad(self) -> np.ndarray:  # [step, track, 2]
        return self._tracked(self.paths.flat.departure_rad)

    @cached_property
    def arrival_rad(self) -> np.ndarray:  # [step, track, 2]
        return self._tracked(self.paths.flat.arrival_rad)

    def __repr__(self) -> str:
        return f"<Trajectory: {len(self.identity)} tracks over {len(self.times_s)} steps>"
