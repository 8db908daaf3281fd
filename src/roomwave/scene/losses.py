"""Materials for walls of which only the loss is known, as Wi-Fi planners list them."""

import cmath
import math
from collections.abc import Mapping
from itertools import pairwise

from roomwave.scene.materials import Band, Material
from roomwave.units import SPEED_OF_LIGHT_M_PER_S, VACUUM_PERMITTIVITY_F_PER_M

# A slab's echoes make its loss ripple with frequency, so each Wi-Fi band is fitted in narrow steps.
_STEP_GHZ = 0.1
_EDGES_GHZ = (0.4, 2.4, 2.45, 2.5, 3.8, *(round(5.125 + step * _STEP_GHZ, 3) for step in range(21)), 100.0)
MAX_RIPPLE_DB = 0.3


def material_with_losses(
    name: str, thickness_m: float, loss_db_at_ghz: Mapping[float, float], reflectance: float
) -> Material:
    """A material whose slab, met head-on, loses what is stated for the nearest frequency.

    `reflectance` is the share of power that its surface reflects. It is lowered if it alone would cost too much.
    """
    amplitude = math.sqrt(min(max(reflectance, 0), 0.6))
    bands = []
    for low_ghz, high_ghz in pairwise(_EDGES_GHZ):
        ghz = min(max((low_ghz + high_ghz) / 2, 2.4), 7.125)
        loss_db = loss_db_at_ghz[min(loss_db_at_ghz, key=lambda stated_ghz: abs(stated_ghz - ghz))]
        permittivity = ((1 + amplitude) / (1 - amplitude)) ** 2
        while not _can_fit(permittivity, thickness_m, ghz, loss_db):
            permittivity = 1 + 0.9 * (permittivity - 1)
        low, high = 1e-7, 1e7  # S/m
        for _ in range(30):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if _loss_db(permittivity, middle, thickness_m, ghz) < loss_db else (low, middle)
        bands.append(Band(low_ghz, high_ghz, round(permittivity, 4), 0.0, float(f"{low:.5g}"), 0.0))
    return Material(name, tuple(bands))


def _can_fit(permittivity: float, thickness_m: float, ghz: float, loss_db: float) -> bool:
    """Whether reflection alone loses no more than is stated, and the echoes ripple little within one step."""
    index = math.sqrt(permittivity)
    swing_rad = min(2 * math.pi * index * thickness_m * _STEP_GHZ * 1e9 / SPEED_OF_LIGHT_M_PER_S, 2)
    ripple_db = 8.7 * ((1 - index) / (1 + index)) ** 2 * 10 ** (-loss_db / 10) * swing_rad
    return ripple_db < MAX_RIPPLE_DB and _loss_db(permittivity, 0, thickness_m, ghz) < loss_db + 0.01


def _loss_db(permittivity: float, conductivity_s_per_m: float, thickness_m: float, ghz: float) -> float:
    angular_hz = 2 * math.pi * ghz * 1e9
    index = cmath.sqrt(complex(permittivity, -conductivity_s_per_m / (angular_hz * VACUUM_PERMITTIVITY_F_PER_M)))
    mirrored = ((1 - index) / (1 + index)) ** 2
    once = cmath.exp(-1j * index * thickness_m * angular_hz / SPEED_OF_LIGHT_M_PER_S)
    return -20 * math.log10(max(abs((1 - mirrored) * once / (1 - mirrored * once**2)), 1e-300))
