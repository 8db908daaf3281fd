"""What the readers of 2D files share: units, guessed materials, and the heights that a plan does not give."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import shapely
from pydantic import ValidationError

from roomwave.errors import InputError
from roomwave.scene.frame import UNITS_M, metres_per_unit
from roomwave.scene.labels import beneath_finish, material_for
from roomwave.scene.materials import MATERIALS
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import OwnMaterial, Plan, PlanStorey, Slab, Wall, build_scene
from roomwave.scene.plan.build import MAX_SPAN_M
from roomwave.scene.plan.file import first_fault
from roomwave.scene.plan.model import DEFAULT_HEIGHT_M
from roomwave.scene.plan.pairing import parallel_gaps
from roomwave.scene.plan.strokes import Stroke, as_lines, runs
from roomwave.scene.scene import Scene

MAX_LINES = 200_000


class Draft:
    """A plan in the making. It guesses materials from names, and keeps the notes on what it guessed."""

    def __init__(
        self, path: Path, overrides: Overrides | None, height_m: float | None = None, ceiling: bool = True
    ) -> None:
        if height_m is not None and not (isinstance(height_m, int | float) and 0.5 <= height_m <= 100):
            raise InputError(f"height_m is {height_m!r}. Give the walls' height in metres, from 0.5 to 100.")
        self.path, self.overrides, self.height_m, self.ceiling = path, overrides, height_m, ceiling
        self.usual_height_m = DEFAULT_HEIGHT_M
        self.notes: list[str] = []
        self.materials: dict[str, OwnMaterial] = {}
        self._guesses: dict[str, dict[str, Any]] = {}

    def build(self, name: str, label: str, thickness_m: float = 0.0, area_m2: float = 0.0) -> dict[str, Any]:
        """The material and thickness of something called `name`, as keywords for a plan's entry."""
        guess = beneath_finish(material_for(name, self.overrides, label), name, self.overrides, label, thickness_m)
        material = guess.material.name
        if MATERIALS.get(material) != guess.material:
            material += " (own)" * (material.lower() in MATERIALS)
            self.materials[material] = OwnMaterial.of(guess.material)
        thickness_m = thickness_m if thickness_m and not guess.fixed_thickness else guess.thickness_m
        if area_m2:
            entry = {"name": name, "material": material, "thickness_m": thickness_m, "basis": guess.basis}
            self._guesses.setdefault(name, entry | {"area_m2": 0.0})["area_m2"] += area_m2
        return {"material": material, "thickness_m": thickness_m}

    def wall(self, points_m: list, name: str = "wall", thickness_m: float = 0.0, **fields: Any) -> Wall:
        area_m2 = shapely.linestrings(points_m).length * (self.height_m or self.usual_height_m)
        build = self.build(name, fields.get("label", "wall"), thickness_m, area_m2)
        try:
            return Wall(points_m=points_m, **build, **fields)
        except ValidationError as error:
            raise InputError(f"{self.path}: a wall's {first_fault(error)}") from None

    def walls(self, strokes: Iterable[Stroke], **fields: Any) -> list[Wall]:
        return [self.wall(points_m, name, thickness_m, **fields) for points_m, thickness_m, name in runs(strokes)]

    def storey(self, walls: list[Wall], **fields: Any) -> PlanStorey:
        floor = Slab(**self.build("floor", "floor"))
        ceiling = Slab(**self.build("ceiling", "ceiling")) if self.ceiling else None
        return PlanStorey(walls=walls, height_m=self.height_m, floor=floor, ceiling=ceiling, **fields)

    def plan(self, storeys: list[PlanStorey]) -> Plan:
        try:
            return Plan(name=self.path.stem, materials=self.materials, storeys=storeys)
        except ValidationError as error:
            raise InputError(f"{self.path}: {first_fault(error)}") from None

    def scene(self, storeys: list[PlanStorey], **source: Any) -> Scene:
        if not any(storey.walls for storey in storeys):
            raise InputError(f"Found no walls in {self.path}. Draw them in it, or in `roomwave view`.")
        notes = [
            *self.notes,
            f"A plan has no floor or ceiling, so {'both were' if self.ceiling else 'a floor was'} added.",
        ]
        if storeys[-1].height_m is None:
            notes.append(f"The walls' height is not given: it is taken as {self.usual_height_m:g} m (option height_m).")
            storeys[-1].height_m = self.usual_height_m
        return build_scene(self.plan(storeys), notes, guesses=list(self._guesses.values()), up="z", **source)

    def unit_m(self, strokes: Sequence[Stroke], given: str | float | None, stated: str | float | None) -> float:
        """Metres per unit of the strokes: as the user gives it, as the file states it, or the one that is plausible."""
        if not strokes:
            raise InputError(f"Found no walls in {self.path}. Export them with it.")
        if len(strokes) > MAX_LINES:
            raise InputError(f"{self.path} has {len(strokes):,} lines of wall; the limit is {MAX_LINES:,}. Split it.")
        x0, y0, x1, y1 = shapely.total_bounds(as_lines(strokes))
        span, gaps = max(x1 - x0, y1 - y0), parallel_gaps(strokes)
        if given is not None:
            if span * (unit_m := metres_per_unit(given)) > MAX_SPAN_M:
                raise InputError(
                    f"In {given}, {self.path} spans {span * unit_m:,.0f} m; the limit is {MAX_SPAN_M:,.0f} m. "
                    "Check the units."
                )
            return unit_m
        if stated and _is_possible(span, gaps, metres_per_unit(stated)):
            return metres_per_unit(stated)
        likely = [unit for unit in UNITS_M if _is_likely(span, gaps, metres_per_unit(unit))]
        if len(likely) == 1:
            self.notes.append(f"Lengths are taken to be in {likely[0]}: no other unit gives a plausible building.")
            return metres_per_unit(likely[0])
        readings = " or ".join(f"{span * metres_per_unit(unit):.3g} m in {unit}" for unit in likely)
        raise InputError(
            f"The walls in {self.path} span {span:g} units, which is {readings or 'no plausible building'}. "
            "Give the unit: --units mm, or units='mm' in Python."
        )


def _is_possible(span: float, gaps: tuple[float, float] | None, unit_m: float) -> bool:
    """A stated unit stands unless it gives a doll's house, or a huge building whose walls are metres thick."""
    is_bloated = gaps is not None and gaps[1] < 0.15 and gaps[0] * unit_m > 1 and span * unit_m > 150
    return 1.5 <= span * unit_m <= MAX_SPAN_M and not is_bloated


def _is_likely(span: float, gaps: tuple[float, float] | None, unit_m: float) -> bool:
    """Parallel lines are the faces of a wall if they are close for their length, and else the sides of a room."""
    low_m, high_m = (0.07, 0.5) if gaps and gaps[1] < 0.15 else (1.2, 15)
    return 3 <= span * unit_m <= 500 and (gaps is None or low_m <= gaps[0] * unit_m <= high_m)


def scaled(strokes: Iterable[Stroke], unit_m: float) -> list[Stroke]:
    return [Stroke(start * unit_m, end * unit_m, width * unit_m, name) for start, end, width, name in strokes]
