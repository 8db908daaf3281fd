"""Constants, decibels and frequencies as people type them."""

import re

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError

SPEED_OF_LIGHT_M_PER_S = 299_792_458.0
VACUUM_PERMITTIVITY_F_PER_M = 8.8541878188e-12
NO_SIGNAL_DB = -200.0
MIN_FREQUENCY_HZ, MAX_FREQUENCY_HZ = 0.4e9, 450e9


def to_db(power: ArrayLike) -> np.ndarray:
    """Power as decibels, never below NO_SIGNAL_DB."""
    return 10 * np.log10(np.maximum(power, 10 ** (NO_SIGNAL_DB / 10)))


def from_db(decibels: ArrayLike) -> np.ndarray:
    return 10 ** (np.asarray(decibels) / 10)


def parse_hz(text: str) -> float:
    """Read '5.5GHz', '2400 MHz', '5,5 ghz' or '5.5e9'."""
    match = re.fullmatch(r"\s*(\d+(?:\.\d*|,\d\d?)?(?:e\+?\d+)?|\.\d+)\s*([kmg]?)(?:hz)?\s*", text.lower())
    if not match:
        raise InputError(f"Cannot read {text!r} as a frequency. Write it like 5.5GHz or 2400MHz.")
    return float(match[1].replace(",", ".")) * {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}[match[2]]


def checked_frequency_hz(frequency_hz: float | str) -> float:
    """A carrier frequency within the range that the material models cover."""
    value_hz = parse_hz(frequency_hz) if isinstance(frequency_hz, str) else float(frequency_hz)
    if not MIN_FREQUENCY_HZ <= value_hz <= MAX_FREQUENCY_HZ:
        raise InputError(
            f"A frequency of {value_hz:g} Hz is outside {MIN_FREQUENCY_HZ / 1e9:g} to {MAX_FREQUENCY_HZ / 1e9:g} GHz. "
            "A bare number is in hertz: write 5.5 GHz as 5.5e9 or as '5.5GHz'."
        )
    return value_hz
