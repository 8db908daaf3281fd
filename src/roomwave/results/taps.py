"""Multipath taps: a delay and a power each."""

from dataclasses import dataclass

import numpy as np

from roomwave.units import from_db, to_db


@dataclass(frozen=True, eq=False, repr=False)
class Taps:
    """Each array is [link, slot], or [tx, link, slot] for a list of transmitters, with the strongest tap first.

    An empty slot has a delay of 0 and a gain of -200 dB.
    """

    delay_ns: np.ndarray
    gain_db: np.ndarray
    valid: np.ndarray

    @property
    def total_gain_db(self) -> np.ndarray:  # [link]
        """The summed power of each link's taps."""
        return to_db(from_db(self.gain_db).sum(axis=-1, where=self.valid, dtype=float))

    def __repr__(self) -> str:
        return f"<Taps: {self.valid.sum()} on {' x '.join(map(str, self.valid.shape[:-1]))} links>"
