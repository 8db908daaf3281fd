"""Antenna patterns as tables that kernels can read."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from roomwave.kernel import inlined
from roomwave.physics.slab import Field, launched, power, received, times
from roomwave.physics.vectors import Vector, scaled

if TYPE_CHECKING:
    from roomwave.physics.antennas import Antenna

_ZENITH_STEPS = 240


class Patterns(NamedTuple):
    """Each is [modes, zenith, azimuth, 2]: theta and phi fields. The modes' powers add."""

    tx: np.ndarray  # a single direction stands for all
    rx: np.ndarray  # no modes: isotropic, with both polarisations summed


def tabulate(tx: Antenna | None, rx: Antenna | None, wavelength_m: float) -> Patterns:
    vertical = np.array([1, 0], np.complex64).reshape(1, 1, 1, 2)
    return Patterns(
        vertical if tx is None else _table(tx, wavelength_m, transmitting=True),
        vertical[:0] if rx is None else _table(rx, wavelength_m, transmitting=False),
    )


def _table(antenna: Antenna, wavelength_m: float, transmitting: bool) -> np.ndarray:
    from roomwave.physics.antennas import map_fields

    # The poles have no azimuth, so the first and last rows stand just off them.
    zenith = np.linspace(0, np.pi, _ZENITH_STEPS + 1).clip(1e-4, np.pi - 1e-4)[:, None]
    azimuth = np.linspace(-np.pi, np.pi, 2 * _ZENITH_STEPS + 1)
    axes = np.broadcast_arrays(np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith))
    fields = map_fields(antenna, np.stack(axes, axis=-1).reshape(-1, 3), wavelength_m, transmitting)
    return np.ascontiguousarray(fields.reshape(*axes[0].shape, -1, 2).transpose(2, 0, 1, 3), np.complex64)


@inlined
def _look_up(table: np.ndarray, mode: int, direction: Vector) -> tuple[complex, complex]:
    if table.shape[1] == 1:
        return complex(table[mode, 0, 0, 0]), complex(table[mode, 0, 0, 1])
    steps_per_rad = _ZENITH_STEPS / math.pi * (1 - 1e-9)
    down = math.acos(min(max(direction[2], -1.0), 1.0)) * steps_per_rad
    around = (math.atan2(direction[1], direction[0]) + math.pi) * steps_per_rad
    theta = phi = 0j
    for j in range(int(down), int(down) + 2):
        for i in range(int(around), int(around) + 2):
            share = (1 - abs(down - j)) * (1 - abs(around - i))
            theta += times(table[mode, j, i, 0], share)
            phi += times(table[mode, j, i, 1], share)
    return theta, phi


@inlined
def sent(table: np.ndarray, mode: int, direction: Vector) -> Field:
    theta, phi = _look_up(table, mode, direction)
    return launched(direction, theta, phi)


@inlined
def heard(table: np.ndarray, field: Field, direction: Vector) -> float:
    """The power that the receiver takes from a ray."""
    if len(table) == 0:
        return power(field[1]) + power(field[2])
    theta, phi = received(field, direction)
    total = 0.0
    for mode in range(len(table)):
        rx_theta, rx_phi = _look_up(table, mode, scaled(direction, -1.0))
        total += power(rx_theta * theta + rx_phi * phi)
    return total
