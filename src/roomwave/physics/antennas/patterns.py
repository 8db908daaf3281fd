"""Power gain over direction, in an antenna's own frame: boresight along +x, zenith along +z."""

from dataclasses import dataclass, field

import numpy as np

from roomwave.units import from_db


def _isotropic(zenith_rad: np.ndarray, azimuth_rad: np.ndarray) -> np.ndarray:
    return np.ones_like(zenith_rad)


def _short_dipole(zenith_rad: np.ndarray, azimuth_rad: np.ndarray) -> np.ndarray:
    return 1.5 * np.sin(zenith_rad) ** 2


def _half_wave_dipole(zenith_rad: np.ndarray, azimuth_rad: np.ndarray) -> np.ndarray:
    return 1.643 * (np.cos(np.pi / 2 * np.cos(zenith_rad)) / np.maximum(np.sin(zenith_rad), 1e-6)) ** 2


def _tr38901(zenith_rad: np.ndarray, azimuth_rad: np.ndarray) -> np.ndarray:
    """3GPP TR 38.901, table 7.3-1."""
    loss_db = 12 * ((np.degrees(zenith_rad) - 90) ** 2 + np.degrees(azimuth_rad) ** 2) / 65**2
    return from_db(8 - np.minimum(loss_db, 30))


PATTERNS = {"isotropic": _isotropic, "dipole": _short_dipole, "hw_dipole": _half_wave_dipole, "tr38901": _tr38901}

type Cut = tuple[tuple[float, float], ...]  # (angle in degrees, dB below the peak)


@dataclass(frozen=True)
class MeasuredPattern:
    """Two cuts through a pattern, as an MSI/Planet file holds them."""

    name: str
    peak_dbi: float
    horizontal: Cut = field(repr=False)  # clockwise from boresight, seen from above
    vertical: Cut = field(repr=False)  # 0 is boresight, 90 straight down, 180 the back

    def __call__(self, zenith_rad: np.ndarray, azimuth_rad: np.ndarray) -> np.ndarray:
        below_deg, clockwise_deg = np.degrees(zenith_rad) - 90, -np.degrees(azimuth_rad)
        backward = np.abs(clockwise_deg) / 180

        def front_to_back_db(cut: Cut, angle_deg: np.ndarray | float) -> np.ndarray:
            return (1 - backward) * _loss_db(cut, angle_deg) + backward * _loss_db(cut, 180 - angle_deg)

        # The vertical cut is turned from its front half into its back half. The horizontal cut adds what that
        # misses, less and less towards the poles, where all azimuths meet and must agree.
        sideways_db = _loss_db(self.horizontal, clockwise_deg) - front_to_back_db(self.horizontal, 0.0)
        loss_db = front_to_back_db(self.vertical, below_deg) + np.sin(zenith_rad) * sideways_db
        return from_db(self.peak_dbi - np.maximum(loss_db, 0))


def _loss_db(cut: Cut, angle_deg: np.ndarray | float) -> np.ndarray:
    angles_deg, losses_db = np.transpose(cut)
    return np.asarray(np.interp(angle_deg, angles_deg, losses_db, period=360))
