"""Our antennas in Sionna RT's map solver, which knows no pattern files and ignores the receiver's antenna."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roomwave.engines.sionna.runtime import dr, mi, rt
from roomwave.physics.antennas import Antenna, map_fields
from roomwave.results.channels import unit_vectors

_ZENITHS, _AZIMUTHS = 360, 720

type Pattern = Callable[[Any, Any], tuple[Any, Any]]  # Sionna's: (zenith, azimuth) -> complex (theta, phi) field


def tabulated(antenna: Antenna, wavelength_m: float, transmitting: bool) -> list[Pattern]:
    """One pattern for each of the antenna's modes, in the world's frame, looked up to a quarter of a degree."""
    zenith_rad = (np.arange(_ZENITHS) + 0.5) * np.pi / _ZENITHS
    azimuth_rad = (np.arange(_AZIMUTHS) + 0.5) * 2 * np.pi / _AZIMUTHS - np.pi
    angles_rad = np.stack(np.meshgrid(zenith_rad, azimuth_rad, indexing="ij"), axis=-1).reshape(-1, 2)
    fields = map_fields(antenna, unit_vectors(angles_rad), wavelength_m, transmitting)
    return [_lookup(mode) for mode in fields.transpose(1, 2, 0).astype(np.complex64)]


def _lookup(field: np.ndarray) -> Pattern:  # [2, directions]
    tables = [mi.Complex2f(mi.Float(part.real.copy()), mi.Float(part.imag.copy())) for part in field]

    def pattern(zenith_rad: Any, azimuth_rad: Any) -> tuple[Any, Any]:
        row = dr.clip(mi.Int(zenith_rad * (_ZENITHS / np.pi)), 0, _ZENITHS - 1)
        column = dr.clip(mi.Int((azimuth_rad + np.pi) * (_AZIMUTHS / (2 * np.pi))), 0, _AZIMUTHS - 1)
        theta, phi = (dr.gather(mi.Complex2f, table, mi.UInt(row * _AZIMUTHS + column)) for table in tables)
        return theta, phi

    return pattern


def single_array(pattern: Pattern) -> Any:
    element = rt.AntennaPattern()
    element.patterns = [pattern]
    return rt.AntennaArray(element, mi.Point3f(0, 0, 0))


class ReceivingSolver(rt.RadioMapSolver):
    """Scores each ray by what the receiver's one or two modes pick up from it."""

    def __init__(self, modes: list[Pattern]) -> None:
        super().__init__()
        self._modes = modes

    def _shoot_and_bounce(self, scene: Any, radio_map: Any, *arguments: Any) -> Any:
        add_paths = radio_map.add_paths

        def add_received(fields: list[Any], weights: Any, hit: Any, direction: Any, *rest: Any, **named: Any) -> None:
            add_paths([self._received(field, direction) for field in fields], weights, hit, direction, *rest, **named)

        radio_map.add_paths = add_received
        return super()._shoot_and_bounce(scene, radio_map, *arguments)

    def _received(self, field: Any, direction: Any) -> Any:
        """The modes' outputs, laid out as Sionna's field is: two real parts, then two imaginary parts."""
        outputs = [mi.Complex2f(0), mi.Complex2f(0)]
        for index, mode in enumerate(self._modes):
            response = rt.antenna_pattern.antenna_pattern_to_world_implicit(mode, mi.Matrix3f(1), -direction, "in")
            for axis in range(2):
                outputs[index] += mi.Complex2f(field[axis], field[axis + 2]) * mi.Complex2f(
                    response[axis], response[axis + 2]
                )
        return mi.Vector4f(outputs[0].real, outputs[1].real, outputs[0].imag, outputs[1].imag)
