"""What an antenna radiates or picks up in each direction, as (theta, phi) components in the world's frame.

Directions are unit vectors that point away from the antenna: for a receiver, back along the arriving ray.
A field's squared length is the power gain. A link's coefficient is rx . field, with no conjugate.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError
from roomwave.physics.antennas.antenna import DEFAULT_RX, DEFAULT_TX, Antenna
from roomwave.physics.antennas.patterns import PATTERNS
from roomwave.units import SPEED_OF_LIGHT_M_PER_S, checked_frequency_hz

_PHASES_PER_BLOCK = 1 << 20


def port_fields(
    antenna: Antenna | None,  # None: the default of that end
    directions: np.ndarray,  # [n, 3]
    wavelength_m: float,
    transmitting: bool,
) -> np.ndarray:  # [n, ports, 2], complex
    """The field of each port, with the phase of its place in the array."""
    antenna = antenna or (DEFAULT_TX if transmitting else DEFAULT_RX)
    fields = _element_fields(antenna, directions)
    if antenna.weights is not None:
        return _joined(antenna, np.array(antenna.weights), fields, directions, wavelength_m)
    phases = _phases(antenna, directions, wavelength_m)
    return (fields[:, :, None] * phases[:, None, :, None]).reshape(len(directions), antenna.port_count, 2)


def link_coefficients(
    tx_antenna: Antenna | None,
    rx_antenna: Antenna | None,
    departure: np.ndarray,  # [n, 3]
    arrival: np.ndarray,  # [n, 3]
    transfer: np.ndarray,  # [n, 2, 2]: from the transmitter's field (last axis) to the receiver's
    wavelength_m: float,
) -> tuple[np.ndarray, np.ndarray]:  # [n, rx port, tx port], complex64; [n]
    """Each path's coefficients, and its power: summed over receive ports, with transmit ports sharing one watt."""
    if tx_antenna is None:
        coefficients = transfer[:, :, :1]
    else:
        coefficients = transfer @ port_fields(tx_antenna, departure, wavelength_m, True).swapaxes(1, 2)
    if rx_antenna is not None:
        coefficients = port_fields(rx_antenna, arrival, wavelength_m, False) @ coefficients
    feeds = tx_antenna.weight_count if tx_antenna and tx_antenna.weights is None else 1
    return coefficients.astype(np.complex64), (coefficients.real**2 + coefficients.imag**2).sum(axis=(1, 2)) / feeds


def map_fields(
    antenna: Antenna | None,
    directions: np.ndarray,  # [n, 3]
    wavelength_m: float,
    transmitting: bool,
) -> np.ndarray:  # [n, modes, 2], complex
    """The one or two modes whose powers a map adds.

    Without weights a transmitter feeds all ports alike, as in Sionna RT, and a receiver adds its ports' powers.
    """
    antenna = antenna or (DEFAULT_TX if transmitting else DEFAULT_RX)
    fields = _element_fields(antenna, directions)
    if antenna.weights is not None:
        return _joined(antenna, np.array(antenna.weights), fields, directions, wavelength_m)
    if transmitting:
        return _joined(antenna, np.ones(antenna.weight_count), fields, directions, wavelength_m)
    return fields * complex(np.sqrt(antenna.element_count))


def steered(antenna: Antenna, direction: ArrayLike, frequency_hz: float | str) -> Antenna:
    """The array with the weights that point its beam along a direction in the world's frame."""
    direction = np.asarray(direction, dtype=float)
    if direction.shape != (3,) or not 0 < (length := np.linalg.norm(direction)) < np.inf:
        raise InputError(f"Cannot steer along {direction.tolist()}. Give (x, y, z), such as rx_m - tx_m.")
    phases = _phases(antenna, direction[None] / length, SPEED_OF_LIGHT_M_PER_S / checked_frequency_hz(frequency_hz))
    return replace(antenna, weights=tuple(np.resize(phases.conj(), antenna.weight_count)))


def _spherical(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Zenith [n], azimuth [n], and the unit vectors along theta and phi [n, 2, 3]."""
    x, y, z = directions.T
    across = np.hypot(x, y)
    azimuth_rad = np.where(across > 1e-12, np.arctan2(y, x), 0.0)
    cos, sin = np.cos(azimuth_rad), np.sin(azimuth_rad)
    basis = np.stack([z * cos, z * sin, -across, -sin, cos, np.zeros_like(z)], axis=1).reshape(-1, 2, 3)
    return np.arctan2(across, z), azimuth_rad, basis


def _element_fields(antenna: Antenna, directions: np.ndarray) -> np.ndarray:  # [n, polarisations, 2], real
    rotation = antenna.rotation
    zenith_rad, azimuth_rad, own_basis = _spherical(directions @ rotation)
    pattern = PATTERNS[antenna.pattern] if isinstance(antenna.pattern, str) else antenna.pattern
    gain = pattern(zenith_rad, azimuth_rad) / (2 if antenna.polarisation == "unpolarised" else 1)
    slants_rad = np.radians(antenna.slants_deg)
    slants = np.stack([np.cos(slants_rad), np.sin(slants_rad)], axis=1)
    if antenna.azimuth_deg or antenna.tilt_deg or antenna.roll_deg:
        own_basis = (own_basis.reshape(-1, 3) @ rotation.T).reshape(-1, 2, 3)
        slants = slants @ np.einsum("nax,nbx->nab", own_basis, _spherical(directions)[2])
    return np.sqrt(gain)[:, None, None] * slants


def _phases(antenna: Antenna, directions: np.ndarray, wavelength_m: float) -> np.ndarray:  # [n, elements]
    offsets_m = antenna.offsets_m(wavelength_m) @ antenna.rotation.T
    return np.exp(2j * np.pi / wavelength_m * (directions @ offsets_m.T))


def _joined(
    antenna: Antenna, weights: np.ndarray, fields: np.ndarray, directions: np.ndarray, wavelength_m: float
) -> np.ndarray:  # [n, 1, 2], or [n, 2, 2] if unpolarised
    weights = (weights / np.linalg.norm(weights)).reshape(-1, antenna.element_count)
    blocks = np.array_split(directions, 1 + len(directions) * antenna.element_count // _PHASES_PER_BLOCK)
    factors = np.concatenate([_phases(antenna, block, wavelength_m) @ weights.T for block in blocks])
    beams = fields * factors[:, :, None]
    return beams if antenna.polarisation == "unpolarised" else beams.sum(axis=1, keepdims=True)
