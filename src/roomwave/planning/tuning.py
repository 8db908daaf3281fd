"""The settings of the tracer that bring it nearer to life than a bare drawing does."""

from dataclasses import fields, replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from roomwave.physics.antennas import Antenna
from roomwave.predictor import Predictor
from roomwave.scene.materials import Material

SCATTERING = 0.7

type Factor = Annotated[float, Field(gt=0)]


class Tuning(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Of the materials that state none. It stands for the furniture and people that drawings leave out.
    scattering: float = Field(default=0.0, ge=0, le=1)
    unpolarised: bool = False  # where no antenna is named
    factors: dict[str, tuple[Factor, Factor]] = {}  # on a material's permittivity, and on its conductivity

    def applied_to(self, predictor: Predictor, antenna: Antenna | str | None = None) -> Predictor:
        """A predictor like this one, with these settings and, if given, another transmit antenna."""
        if self == Tuning() and antenna is None:
            return predictor
        options: dict[str, Any] = {
            field.name: getattr(predictor.setup, field.name) for field in fields(predictor.setup)
        }
        scene, usual = predictor.scene, Antenna(polarisation="unpolarised") if self.unpolarised else None
        options |= {
            "scene": replace(scene, materials=tuple(map(self._tuned, scene.materials)), known_storeys=scene.storeys),
            "tx_antenna": antenna or options["tx_antenna"] or usual,
            "scattering": options["scattering"] or self.scattering > 0,
        }
        return Predictor(engine=predictor.engine, **options)

    def _tuned(self, material: Material) -> Material:
        denser, lossier = self.factors.get(material.name, (1.0, 1.0))
        bands = tuple(band._replace(a=max(band.a * denser, 1.0), c=band.c * lossier) for band in material.bands)
        return replace(material, bands=bands, scattering=material.scattering or self.scattering)
