"""What a plan holds. The fields are the keys of the plan file; heights count from the storey's floor."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from roomwave.errors import unknown
from roomwave.scene.materials import MATERIALS, Band, Material, as_material

VERSION = 1
DEFAULT_HEIGHT_M = 3.0
MAX_THICKNESS_M = 5.0

type Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
type Point = tuple[Coordinate, Coordinate]
type Ring = Annotated[list[Point], Field(min_length=3)]
type Length = Annotated[float, Field(gt=0, le=500)]
type Height = Annotated[float, Field(ge=0, le=100)]
type Thickness = Annotated[float, Field(gt=0, le=MAX_THICKNESS_M)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class Opening(_Entry):
    at_m: float | Point  # its middle: a distance along the wall, or a point on or beside the wall
    width_m: Length
    height_m: Height
    base_m: Height
    material: str
    thickness_m: Thickness
    open: bool = False  # a hole with nothing in it


class Door(Opening):
    width_m: Length = 0.9
    height_m: Height = 2.1
    base_m: Height = 0.0
    material: str = "wood"
    thickness_m: Thickness = 0.04


class Window(Opening):
    width_m: Length = 1.2
    height_m: Height = 1.3
    base_m: Height = 0.9
    material: str = "glass"
    thickness_m: Thickness = 0.01


class Wall(_Entry):
    points_m: Annotated[list[Point], Field(min_length=2)]  # its centre line
    closed: bool = False  # the last point joins the first
    curved: bool = False  # arcs of circles, each through three points, in place of straight lines
    material: str = "plasterboard"
    thickness_m: Thickness = 0.1
    base_m: Height = 0.0
    height_m: Height | None = None  # by default up to the ceiling
    label: str = "wall"
    doors: list[Door] = []
    windows: list[Window] = []

    @model_validator(mode="after")
    def _has_whole_arcs(self) -> Self:
        if self.curved and len(self.points_m) != 3 and (len(self.points_m) + self.closed) % 2 == 0:
            raise ValueError("a curved wall needs a point halfway along each arc: start, middle, end, middle, end...")
        return self


class Slab(_Entry):
    """A floor, a ceiling or another level sheet."""

    outline_m: Ring | None = None  # by default the storey's outline
    holes_m: list[Ring] = []
    material: str = "concrete"
    thickness_m: Thickness = 0.2
    base_m: Height | None = None  # by default a floor lies at 0 and any other slab at the storey's height
    label: str | None = None


class Furniture(_Entry):
    at_m: Point  # its middle
    size_m: tuple[Length, Length, Height]  # along x, y and z before it is turned
    label: str = "furniture"
    shape: Literal["box", "table", "seat", "shelves"] = "box"
    angle_deg: float = 0.0  # anticlockwise
    base_m: Height = 0.0
    material: str = "wood"
    thickness_m: Thickness = 0.02  # of each of its sides
    repeat: tuple[Annotated[int, Field(ge=1, le=1000)], Annotated[int, Field(ge=1, le=1000)]] = (1, 1)
    step_m: Point | None = None  # between copies, along its own x and y; by default they touch


class Drawing(_Entry):
    """The picture under a storey."""

    path: str  # in a file, relative to that file
    metres_per_pixel: Annotated[float, Field(gt=0)]
    origin_m: Point = (0.0, 0.0)  # where the picture's lower left corner lies
    page: Annotated[int, Field(ge=1)] = 1


class PlanStorey(_Entry):
    name: str | None = None
    floor_m: Coordinate | None = None  # by default 0, or the top of the storey before
    height_m: Annotated[float, Field(ge=0.5, le=100)] | None = None  # by default up to the next floor, or 3 m
    outline_m: Ring | None = None  # by default what the walls enclose
    floor: Slab | None = Field(default_factory=Slab)
    ceiling: Slab | None = Field(default_factory=Slab)  # wherever the next storey does not cover this one
    slabs: list[Slab] = []
    walls: list[Wall] = []
    furniture: list[Furniture] = []
    drawing: Drawing | None = None

    @field_validator("floor", "ceiling", mode="before")
    @classmethod
    def _from_a_word(cls, slab: Any) -> Any:
        if slab is False or (isinstance(slab, str) and slab.lower() in ("none", "no")):
            return None
        return {} if slab is True else {"material": slab} if isinstance(slab, str) else slab

    def entries(self) -> Iterator[Wall | Opening | Slab | Furniture]:
        """Everything that has a material."""
        for wall in self.walls:
            yield wall
            yield from (*wall.doors, *wall.windows)
        yield from filter(None, (self.floor, self.ceiling, *self.slabs))
        yield from self.furniture


class OwnMaterial(_Entry):
    """Either a permittivity and a conductivity, or bands as ITU-R P.2040 gives them."""

    permittivity: Annotated[float, Field(ge=1)] | None = None
    conductivity_s_per_m: Annotated[float, Field(ge=0)] = 0.0
    bands: list[tuple[float, float, float, float, float, float]] | None = None  # low_ghz, high_ghz, a, b, c, d
    scattering: Annotated[float, Field(ge=0, le=1)] = 0.0
    xpd: Annotated[float, Field(ge=0, le=1)] = 0.0

    @model_validator(mode="after")
    def _is_physical(self) -> Self:
        if (self.permittivity is None) == (self.bands is None):
            raise ValueError("give either permittivity and conductivity_s_per_m, or bands")
        if any(not (0 <= low < high and a > 0 and c >= 0) for low, high, a, _, c, _ in self.bands or ()):
            raise ValueError("a band is [low_ghz, high_ghz, a, b, c, d], with low_ghz < high_ghz, a > 0 and c >= 0")
        return self

    @classmethod
    def of(cls, material: Material) -> Self:
        return cls(bands=list(material.bands), scattering=material.scattering, xpd=material.xpd)

    def named(self, name: str) -> Material:
        if self.permittivity is not None:
            return Material.constant(name, self.permittivity, self.conductivity_s_per_m, self.scattering, self.xpd)
        return Material(name, tuple(Band(*band) for band in self.bands or ()), self.scattering, self.xpd)


class Plan(_Entry):
    roomwave_plan: int = VERSION
    name: str | None = None
    materials: dict[str, OwnMaterial] = {}
    storeys: Annotated[list[PlanStorey], Field(min_length=1)] = Field(default_factory=lambda: [PlanStorey()])

    @model_validator(mode="before")
    @classmethod
    def _check_version_and_unfold(cls, fields: Any) -> Any:
        """A plan of one storey may give that storey's keys at its top."""
        if not isinstance(fields, dict):
            return fields
        if (version := fields.get("roomwave_plan", VERSION)) not in (VERSION, str(VERSION)):
            raise ValueError(f"it has version {version!r}, and this release reads version {VERSION}. Update roomwave")
        if "storeys" in fields:
            return fields
        own = {key: value for key, value in fields.items() if key in cls.model_fields}
        return own | {"storeys": [{key: value for key, value in fields.items() if key not in own}]}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in {entry.material for storey in self.storeys for entry in storey.entries()}:
            self.material(name)
        levels_m = self.levels_m()
        for (floor_m, top_m), (next_m, _) in pairwise(levels_m):
            if next_m < max(top_m - 1e-6, floor_m + 0.5):
                raise ValueError(
                    f"a storey from {floor_m:g} to {top_m:g} m is followed by one at {next_m:g} m. "
                    "List storeys from the lowest up, without overlap"
                )
        return self

    def material(self, name: str) -> Material:
        """The plan's own material of this name, or else the built-in one."""
        for own in sorted(self.materials, key=lambda own: own != name):
            if own.lower() == name.lower():
                return self.materials[own].named(own)
        try:
            return as_material(name)
        except ValueError:
            raise unknown("material", name, [*self.materials, *MATERIALS], "Or define it under materials.") from None

    def levels_m(self) -> list[tuple[float, float]]:
        """Each storey's floor and the top of its walls."""
        levels_m, top_m = [], 0.0
        for storey, above in zip(self.storeys, [*self.storeys[1:], None], strict=True):
            floor_m = top_m if storey.floor_m is None else storey.floor_m
            top_m = floor_m + (storey.height_m or DEFAULT_HEIGHT_M)
            if above and above.floor_m is not None:
                # A height from floor to ceiling leaves out the slab, and the walls must still reach the next floor.
                slab_m = above.floor.thickness_m if above.floor else 0.0
                if storey.height_m is None or 0 < above.floor_m - top_m < max(slab_m, 0.5) + 1e-6:
                    top_m = above.floor_m
            levels_m.append((floor_m, top_m))
        return levels_m
