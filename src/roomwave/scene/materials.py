"""Radio materials: those of ITU-R P.2040-4, and users' own."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from roomwave.errors import InputError, unknown
from roomwave.units import MIN_FREQUENCY_HZ, VACUUM_PERMITTIVITY_F_PER_M


class Band(NamedTuple):
    """With f in GHz, the relative permittivity is a f^b and the conductivity c f^d siemens per metre."""

    low_ghz: float
    high_ghz: float
    a: float
    b: float
    c: float
    d: float


@dataclass(frozen=True)
class Material:
    """A material's electrical properties. Where bands overlap the first wins; no bands make a perfect absorber."""

    name: str
    bands: tuple[Band, ...]
    scattering: float = 0.0  # its square is the share of reflected power that leaves diffusely
    xpd: float = 0.0  # the share of that diffuse power that changes polarisation

    def __post_init__(self) -> None:
        for field, value in (("scattering", self.scattering), ("xpd", self.xpd)):
            if not 0 <= value <= 1:
                raise InputError(f"Material {self.name!r} has {field} {value:g}. Give a value from 0 to 1.")

    @classmethod
    def constant(
        cls, name: str, permittivity: float, conductivity_s_per_m: float, scattering: float = 0.0, xpd: float = 0.0
    ) -> Self:
        """A material whose relative permittivity and conductivity are the same at every frequency."""
        if not (1 <= permittivity < math.inf and 0 <= conductivity_s_per_m < math.inf):
            raise InputError(
                f"Material {name!r} has permittivity {permittivity:g} and conductivity {conductivity_s_per_m:g} S/m. "
                "Give a permittivity of at least 1 and a conductivity of at least 0."
            )
        return cls(name, (Band(0.0, 1000.0, permittivity, 0.0, conductivity_s_per_m, 0.0),), scattering, xpd)

    @property
    def absorbs(self) -> bool:
        return not self.bands

    def is_extended(self, frequency_hz: float) -> bool:
        """Whether the frequency lies under the first band, whose formula then serves."""
        return bool(self.bands) and MIN_FREQUENCY_HZ <= frequency_hz < self.bands[0].low_ghz * 1e9

    def properties(self, frequency_hz: float) -> tuple[float, float]:
        """The relative permittivity and the conductivity in S/m."""
        if self.absorbs:
            return 1.0, 0.0
        ghz = frequency_hz / 1e9
        for band in self.bands:
            if band.low_ghz <= ghz <= band.high_ghz or self.is_extended(frequency_hz):
                return band.a * ghz**band.b, band.c * ghz**band.d
        ranges = ", ".join(f"{band.low_ghz:g} to {band.high_ghz:g}" for band in self.bands)
        raise InputError(
            f"Material {self.name!r} is defined for {ranges} GHz, not {ghz:g} GHz. "
            f"Replace it: materials={{{self.name!r}: ...}} in Python, or --material {self.name}=NAME."
        )

    def complex_permittivity(self, frequency_hz: float) -> complex:
        permittivity, conductivity = self.properties(frequency_hz)
        return complex(permittivity, -conductivity / (2 * math.pi * frequency_hz * VACUUM_PERMITTIVITY_F_PER_M))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "bands": tuple(Band(*band) for band in fields["bands"])})


# fmt: off
_ITU_BANDS: dict[str, list[tuple[float, ...]]] = {
    "vacuum": [(0.001, 100, 1, 0, 0, 0)],
    "concrete": [(1, 100, 5.24, 0, 0.0462, 0.7822), (110, 330, 5.17, 0, 0.0145, 1.09)],
    "brick": [(1, 40, 3.91, 0, 0.0238, 0.16), (110, 330, 4.15, 0, 0.0006, 1.5712)],
    "plasterboard": [(1, 100, 2.73, 0, 0.0085, 0.9395), (110, 330, 2.56, 0, 0.0001, 1.7799),
                     (100, 400, 2.65, 0, 0.0002, 1.598)],
    "wood": [(0.001, 100, 1.99, 0, 0.0047, 1.0718), (110, 330, 1.82, 0, 0.004, 1.0761),
             (100, 400, 2.1183, 0, 0.0055, 1.1113)],
    "glass": [(0.1, 100, 6.31, 0, 0.0036, 1.3394), (220, 450, 5.79, 0, 0.0004, 1.658),
              (100, 400, 6.5767, 0, 0.0012, 1.4697)],
    "clear_acrylic": [(110, 330, 2.58, 0, 0.0001, 1.6524)],
    "ceiling_board": [(1, 100, 1.48, 0, 0.0011, 1.075), (220, 450, 1.52, 0, 0.0029, 1.029),
                      (100, 400, 1.2567, 0, 0.00013, 1.454)],
    "chipboard": [(1, 100, 2.58, 0, 0.0217, 0.78), (100, 200, 2.16, 0, 0.0023, 1.359)],
    "plywood": [(1, 40, 2.71, 0, 0.33, 0), (110, 330, 1.94, 0, 0.0067, 0.9982), (100, 400, 2.17, 0, 0.0063, 1.045)],
    "marble": [(1, 60, 7.074, 0, 0.0055, 0.9262), (110, 330, 7.94, 0, 0.0001, 1.733),
               (100, 400, 8.62, 0, 0.0027, 1.15)],
    "floorboard": [(50, 100, 3.66, 0, 0.0044, 1.3515), (220, 300, 5.27, 0, 2.22e-17, 7.3413),
                   (300, 400, 5.27, 0, 0.0003, 2.0298), (400, 450, 5.27, 0, 49.8726, 0),
                   (100, 400, 3.1575, 0, 0.001675, 1.32775)],
    "vinyl_tile": [(1, 40, 3.62, 0, 0.0051, 0.8422)],
    "carpet_tile": [(1, 40, 2.08, 0, 0.0009, 0.82)],
    "asphalt_concrete": [(1, 40, 4.83, 0, 0.0108, 1.3969)],
    "metal": [(1, 100, 1, 0, 1e7, 0)],
    "very_dry_ground": [(1, 10, 3, 0, 0.00015, 2.52)],
    "medium_dry_ground": [(1, 10, 15, -0.1, 0.035, 1.63)],
    "wet_ground": [(1, 10, 30, -0.4, 0.15, 1.3)],
}
# fmt: on
MATERIALS = {
    name: Material(name, tuple(Band(*map(float, band)) for band in bands)) for name, bands in _ITU_BANDS.items()
} | {"absorber": Material("absorber", ())}


def as_material(material: Material | str) -> Material:
    """A material as given, or the built-in one of that name, in any letter case."""
    if isinstance(material, Material):
        return material
    name = re.sub(r"[\s-]+", "_", str(material).strip().lower()).removeprefix("itu_")
    if name not in MATERIALS:
        raise unknown("material", material, MATERIALS)
    return MATERIALS[name]
