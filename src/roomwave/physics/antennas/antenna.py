"""The description of an antenna or an array at one end of a link."""

import math
import re
from contextlib import suppress
from dataclasses import KW_ONLY, asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from roomwave.errors import InputError, unknown
from roomwave.physics.antennas.msi import read_msi
from roomwave.physics.antennas.patterns import PATTERNS, MeasuredPattern

MAX_PORTS = 4096
SLANTS_DEG = {"V": (0.0,), "H": (90.0,), "VH": (0.0, 90.0), "cross": (-45.0, 45.0), "unpolarised": (0.0, 90.0)}
_PATTERN_ALIASES = {
    "iso": "isotropic",
    "shortdipole": "dipole",
    "halfwavedipole": "hw_dipole",
    **{name.replace("_", ""): name for name in PATTERNS},
}
_POLARISATION_ALIASES = {
    "vertical": "V",
    "horizontal": "H",
    "unpolarized": "unpolarised",
    **{name.lower(): name for name in SLANTS_DEG},
}


def pattern_name(text: str) -> str | None:
    """The built-in pattern that a name such as 'TR 38.901' or 'half-wave dipole' means."""
    return _PATTERN_ALIASES.get(re.sub(r"[\s._-]", "", text.lower()))


def checked_polarisation(polarisation: str | float) -> str | float:
    """One of the names in SLANTS_DEG, or a slant in degrees."""
    if name := _POLARISATION_ALIASES.get(str(polarisation).strip().lower()):
        return name
    try:
        return _finite("polarisation", polarisation)
    except InputError:
        raise unknown("polarisation", polarisation, SLANTS_DEG, "Or give a slant from vertical in degrees.") from None


@dataclass(frozen=True)
class Antenna:
    """An antenna, or an array of like ones. Its angles are those of Sionna RT's `orientation`, in degrees.

    There is one port for each polarisation and element: all elements of the first polarisation, then of the second.
    Elements count down each column in turn. `weights` join all ports into one, and are scaled to unit power.
    """

    pattern: str | MeasuredPattern = "isotropic"
    _: KW_ONLY
    azimuth_deg: float = 0.0  # of boresight, anticlockwise from +x
    tilt_deg: float = 0.0  # of boresight, downwards: 90 faces the floor
    roll_deg: float = 0.0  # about boresight
    polarisation: str | float = "V"  # a name in SLANTS_DEG, or a slant from vertical in degrees
    array: tuple[int, int] = (1, 1)  # rows and columns, in the plane across boresight
    spacing_wavelengths: tuple[float, float] = (0.5, 0.5)  # between rows, and between columns
    elements_m: tuple[tuple[float, float, float], ...] | None = None  # in place of `array`; in the antenna's frame
    weights: tuple[complex, ...] | None = None  # one for each port

    def __post_init__(self) -> None:
        # Whatever sequences and number types were given, equal antennas must compare and hash as equal.
        vars(self).update(
            {name: _finite(name, getattr(self, name)) for name in ("azimuth_deg", "tilt_deg", "roll_deg")},
            pattern=_checked_pattern(self.pattern),
            polarisation=checked_polarisation(self.polarisation),
            **self._checked_layout(),
        )
        if (ports := len(self.slants_deg) * self.element_count) > MAX_PORTS:
            raise InputError(f"The array has {ports} ports, over the limit of {MAX_PORTS}. Use a smaller one.")
        if self.weights is not None:
            weights = _numbers("weights", self.weights, complex)
            count = self.weight_count
            if weights.shape != (count,) or not weights.any():
                raise InputError(f"The antenna has {weights.size} weights. Give a list of {count}, not all zero.")
            vars(self)["weights"] = tuple(weights.tolist())

    def _checked_layout(self) -> dict[str, Any]:
        array = _numbers("array", self.array, float)
        if array.shape != (2,) or (array < 1).any() or (array % 1).any():
            raise InputError(f"The antenna's array is {self.array}. Give whole rows and columns, such as 4 by 4.")
        spacing = _numbers("spacing", self.spacing_wavelengths, float)
        if spacing.shape not in ((), (1,), (2,)) or (spacing <= 0).any():
            raise InputError(f"The antenna's spacing is {self.spacing_wavelengths}. Give wavelengths, such as 0.5.")
        layout: dict[str, Any] = {
            "array": tuple(map(int, array)),
            "spacing_wavelengths": tuple(np.broadcast_to(spacing, 2).tolist()),
        }
        if self.elements_m is not None:
            elements_m = _numbers("elements_m", self.elements_m, float)
            if elements_m.shape[1:] != (3,) or not len(elements_m) or (array > 1).any():
                raise InputError(f"elements_m has shape {elements_m.shape}. Give [elements, 3], and no `array`.")
            layout["elements_m"] = tuple(map(tuple, elements_m.tolist()))
        return layout

    @property
    def slants_deg(self) -> tuple[float, ...]:
        return SLANTS_DEG[self.polarisation] if isinstance(self.polarisation, str) else (self.polarisation,)

    @property
    def element_count(self) -> int:
        return math.prod(self.array) if self.elements_m is None else len(self.elements_m)

    @property
    def port_count(self) -> int:
        """An unpolarised antenna counts as a V and an H port, each with half of the power."""
        if self.weights is None:
            return len(self.slants_deg) * self.element_count
        return 2 if self.polarisation == "unpolarised" else 1

    @property
    def weight_count(self) -> int:
        return self.element_count * (1 if self.polarisation == "unpolarised" else len(self.slants_deg))

    @property
    def rotation(self) -> np.ndarray:  # [3, 3]: the antenna's axes as columns, in the world's frame
        angles_rad = np.radians([self.azimuth_deg, self.tilt_deg, self.roll_deg])
        (cos_z, cos_y, cos_x), (sin_z, sin_y, sin_x) = np.cos(angles_rad), np.sin(angles_rad)
        return (
            np.array([[cos_z, -sin_z, 0], [sin_z, cos_z, 0], [0, 0, 1]])
            @ np.array([[cos_y, 0, sin_y], [0, 1, 0], [-sin_y, 0, cos_y]])
            @ np.array([[1, 0, 0], [0, cos_x, -sin_x], [0, sin_x, cos_x]])
        )

    def offsets_m(self, wavelength_m: float) -> np.ndarray:  # [elements, 3], in the antenna's own frame
        if self.elements_m is not None:
            return np.array(self.elements_m)
        (rows, columns), (down, across) = self.array, self.spacing_wavelengths
        column, row = np.divmod(np.arange(rows * columns), rows)
        y, z = across * (column - (columns - 1) / 2), down * ((rows - 1) / 2 - row)
        return wavelength_m * np.stack([np.zeros_like(y), y, z], axis=1)

    @classmethod
    def from_msi(cls, path: str | Path, **settings: Any) -> Self:
        """The antenna of an MSI/Planet file, with the file's polarisation unless `settings` give one."""
        pattern, stated = read_msi(Path(path))
        with suppress(InputError):  # makers also write words such as "Linear" or "Dual" there
            settings.setdefault("polarisation", checked_polarisation(stated))
        return cls(pattern, **settings)

    def to_json(self) -> dict[str, Any]:
        """Plain values that hold the whole antenna, a measured pattern included."""
        return asdict(self) | {"weights": self.weights and [[weight.real, weight.imag] for weight in self.weights]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = dict(fields)
        try:
            if isinstance(pattern := fields.get("pattern"), dict):
                horizontal, vertical = (tuple(map(tuple, pattern[name])) for name in ("horizontal", "vertical"))
                fields["pattern"] = MeasuredPattern(pattern["name"], pattern["peak_dbi"], horizontal, vertical)
            if fields.get("weights") is not None:
                fields["weights"] = [complex(*pair) for pair in fields["weights"]]
            return cls(**fields)
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot read the stored antenna ({error}). Describe it again.") from error


def _checked_pattern(pattern: object) -> str | MeasuredPattern:
    if isinstance(pattern, MeasuredPattern):
        return pattern
    if name := pattern_name(str(pattern)):
        return name
    raise unknown("antenna pattern", pattern, PATTERNS, "For an MSI file, use Antenna.from_msi(path).")


def _numbers(name: str, values: Any, kind: type) -> np.ndarray:
    try:
        numbers: np.ndarray = np.array(values, dtype=kind)
        if np.isfinite(numbers).all():
            return numbers
    except TypeError, ValueError:
        pass
    raise InputError(f"The antenna's {name} is {str(values)[:60]!r}. Give finite numbers.")


def _finite(name: str, value: Any) -> float:
    if (number := _numbers(name, value, float)).ndim:
        raise InputError(f"The antenna's {name} is {value}. Give one number.")
    return float(number)


DEFAULT_TX = Antenna()
DEFAULT_RX = Antenna(polarisation="VH")
