"""Antennas and arrays: how users describe them, and the fields that the solvers use."""

from roomwave.physics.antennas.antenna import DEFAULT_RX, DEFAULT_TX, Antenna
from roomwave.physics.antennas.fields import link_coefficients, map_fields, port_fields, steered
from roomwave.physics.antennas.text import as_antenna

__all__ = [
    "DEFAULT_RX",
    "DEFAULT_TX",
    "Antenna",
    "as_antenna",
    "link_coefficients",
    "map_fields",
    "port_fields",
    "steered",
]
