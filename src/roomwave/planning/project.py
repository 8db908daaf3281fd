"""What a project holds: a building, its access points, and zones with requirements."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from roomwave.errors import InputError
from roomwave.planning import wifi
from roomwave.planning.correction import Calibration
from roomwave.planning.tuning import SCATTERING, Tuning
from roomwave.scene.edits import Edit, with_edits
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import Plan, build_scene
from roomwave.scene.readers import load_scene
from roomwave.scene.scene import Scene

VERSION = 1
MAX_ACCESS_POINTS = 2000
POWER_DBM, MIN_DBM, SHARE = 20.0, -67.0, 0.95


def _share(value: Any) -> Any:
    """Read 0.95, 95 or '95%'."""
    if not isinstance(value, str | int | float):
        return value
    number = float(str(value).strip().removesuffix("%").replace(",", "."))
    return number / 100 if number > 1 or "%" in str(value) else number


type Band = Annotated[wifi.BandName, BeforeValidator(wifi.as_band)]
type Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(_share)]
type Height = Annotated[float, Field(gt=0, le=100)]
type Measure = Literal["signal", "second", "sinr", "rate"]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    def changed(self, **changes: Any) -> Self:
        """A copy with other values, checked."""
        return self.model_validate({**dict(self), **changes})


class Radio(_Part):
    band: Band = "5"
    # The primary 20 MHz channel.
    channel: int = Field(default_factory=lambda given: wifi.BANDS[given.get("band", "5")].usual[0])
    width_mhz: int = 20
    power_dbm: float = Field(default=POWER_DBM, ge=-60, le=60)  # into the antenna
    antenna: str | None = None  # as --tx-antenna takes it; by default isotropic

    @model_validator(mode="after")
    def _channel_exists(self) -> Self:
        wifi.span_mhz(self.band, self.channel, self.width_mhz)
        return self

    @property
    def span_mhz(self) -> tuple[int, int]:
        return wifi.span_mhz(self.band, self.channel, self.width_mhz)


class AccessPoint(_Part):
    name: str = Field(min_length=1)
    position_m: tuple[float, float, float]  # in the scene's frame
    radios: tuple[Radio, ...] = (Radio(),)
    fixed: bool = True  # placement keeps it; those that placement adds are not fixed
    addresses: tuple[str, ...] = ()  # its BSSIDs, or other names that surveys give it


class Requirement(_Part):
    layer: Measure = "signal"
    band: Band = "5"
    at_least: float = MIN_DBM  # in the layer's unit
    share: Share = SHARE  # of the zone's indoor area

    @model_validator(mode="after")
    def _in_its_unit(self) -> Self:
        if self.layer in ("signal", "second") and self.at_least > 0:
            raise InputError(f"A signal of {self.at_least:g} dBm is more than any client receives. Give one like -67.")
        if self.layer in ("sinr", "rate") and "at_least" not in self.model_fields_set:
            raise InputError(f"A requirement on {self.layer} needs at_least.")
        return self


class Zone(_Part):
    name: str = Field(min_length=1)
    polygon_m: Annotated[tuple[tuple[float, float], ...], Field(min_length=3)] | None = None  # None: all of it
    storey: int | None = Field(default=None, ge=0)  # from 0, the lowest; None: every storey
    requirements: tuple[Requirement, ...] = ()
    forbidden: bool = False  # placement puts no access point here
    mount_height_m: Height | None = None  # in place of the project's

    def holds(self, points_m: np.ndarray, storey: int) -> np.ndarray:  # [..., 2 or 3] -> [...], bool
        if self.polygon_m is None or self.storey not in (None, storey):
            return np.full(points_m.shape[:-1], self.storey in (None, storey))
        return shapely.intersects_xy(shapely.Polygon(self.polygon_m), points_m[..., 0], points_m[..., 1])


class Settings(_Part):
    client_height_m: Height = 1.2
    mount_heights_m: tuple[Height, ...] = Field(default=(2.5,), min_length=1)  # those that placement may use
    radios: tuple[Radio, ...] = Field(default=(Radio(),), min_length=1)  # of a new access point
    channels: dict[Band, tuple[int, ...]] = {}  # those that may be assigned; by default the band's usual ones
    cell_m: float | None = Field(default=None, gt=0)  # by default it follows the building's size
    rate_table: wifi.RateTable = "802.11ax-2x2"
    noise_figure_db: float = Field(default=7.0, ge=0, le=30)
    load: float = Field(default=1.0, ge=0, le=1)  # the share of the time for which other radios transmit
    scattering: float = Field(default=SCATTERING, ge=0, le=1)  # of the materials that state none

    def with_channels(self, channels: Iterable[object]) -> Self:
        """Allow only these channels: each counts for the bands of new radios that have it."""
        own = {r.band: [str(channel) for channel in wifi.channels(r.band)] for r in self.radios}
        names = list(map(str, channels))
        if lost := [name for name in names if not any(name in known for known in own.values())]:
            raise InputError(f"There is no channel {lost[0]} at {' or '.join(own)} GHz. Give channels of that band.")
        return self.changed(channels=self.channels | {band: [n for n in names if n in own[band]] for band in own})


class Project(_Part):
    """Paths are relative to the project's file. Only a plan's drawings have whole paths in memory, as in any plan."""

    roomwave_project: Literal[1] = 1
    name: str = "Untitled"
    scene: str | None = None  # a building's file, or "example:NAME"
    scene_options: dict[str, JsonValue] = {}  # as load_scene takes them; `materials` there names tables of them
    materials: dict[str, str] = {}  # by label or name: "brick", "brick:0.2" or "permittivity=4,conductivity=0.1"
    edits: tuple[Edit, ...] = ()
    settings: Settings = Settings()
    zones: tuple[Zone, ...] = (Zone(name="Whole building", requirements=(Requirement(),)),)
    access_points: tuple[AccessPoint, ...] = Field(default=(), max_length=MAX_ACCESS_POINTS)
    plan: Plan | None = None  # in place of `scene`
    calibrations: dict[Band, Calibration] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.scene is None) == (self.plan is None):
            raise InputError("A project needs either a scene (a building's file) or a plan, and not both.")
        for name, times in Counter(point.name for point in self.access_points).items():
            if times > 1:
                raise InputError(f"{times} access points are named {name!r}. Give each its own name.")
        return self

    @property
    def bands(self) -> list[wifi.BandName]:
        """Those that a radio or a requirement uses."""
        used = {radio.band for point in self.access_points for radio in point.radios}
        used |= {requirement.band for zone in self.zones for requirement in zone.requirements}
        return sorted(used) or [self.settings.radios[0].band]

    def radios(self, band: wifi.BandName) -> list[tuple[int, Radio]]:
        """The radios of one band, each with the index of its access point."""
        points = enumerate(self.access_points)
        return [(index, radio) for index, point in points for radio in point.radios if radio.band == band]

    def tuning(self, band: wifi.BandName) -> Tuning:
        fitted = self.calibrations.get(band)
        return fitted.tuning if fitted else Tuning(scattering=self.settings.scattering, unpolarised=True)

    def with_access_points(self, positions_m: Iterable[Iterable[float]], fixed: bool = True) -> Self:
        """Add access points with the default radios and the first names that are free."""
        taken = {point.name for point in self.access_points}
        names = (name for number in count(1) if (name := f"AP {number}") not in taken)
        added = (
            AccessPoint.model_validate(
                {"name": name, "position_m": position_m, "radios": self.settings.radios, "fixed": fixed}
            )
            for position_m, name in zip(positions_m, names, strict=False)
        )
        return self.changed(access_points=(*self.access_points, *added))


def scene_of(project: Project, folder: Path) -> Scene:
    """The project's building, with its materials and edits. `folder` holds the project's file."""
    if project.plan is not None:
        scene = Overrides(project.materials).finish(build_scene(project.plan))
    else:
        path = str(project.scene)
        options: dict[str, Any] = dict(project.scene_options)
        if project.materials:
            tables = options.get("materials") or []
            options["materials"] = [*(tables if isinstance(tables, list) else [tables]), project.materials]
        scene = load_scene(path if is_example(path) else folder / path, **options)
    return with_edits(scene, project.edits)


def antenna_in(folder: Path, antenna: str | None) -> str | None:
    """An antenna's text, with any MSI file in it looked for in `folder`."""
    return str(folder / antenna) if antenna and re.search(r"(?i)\.(msi|pln)\b", antenna) else antenna


def is_example(path: str) -> bool:
    return path.lower().startswith("example:")
