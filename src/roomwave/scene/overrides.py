"""Users' choices of material, by label or by a file's own names: from Python, the command line or a table."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from roomwave.errors import InputError, unknown
from roomwave.scene.materials import Material, as_material
from roomwave.scene.scene import Scene
from roomwave.tables import LENGTH_UNITS_M, read_table

_OWN_FIELDS = ("permittivity", "conductivity", "scattering", "xpd")
_THICKNESS_UNITS_M = {"": 1.0, **LENGTH_UNITS_M}
MAX_THICKNESS_M = 5.0

# Names with their materials, the path of a table of them, or a list of both, in which later ones win.
type MaterialChoices = Mapping[str, Any] | str | Path | Sequence[Mapping[str, Any] | str | Path]


class Choice(NamedTuple):
    material: Material
    thickness_m: float | None  # None keeps the thickness that is read or guessed


def folded(name: str) -> str:
    """A name without the differences of case and separators that people and exporters introduce."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


class Overrides:
    """The choices for one reading of a scene. It notes which were asked for, to report those that fit nothing."""

    def __init__(self, materials: MaterialChoices | None = None) -> None:
        self._choices: dict[str, Choice] = {}
        self._required: dict[str, str] = {}  # not those of a table, which may serve many buildings
        self._asked: dict[str, str] = {}
        for group in materials if isinstance(materials, list | tuple) else [materials or {}]:
            if isinstance(group, str | Path):
                self._choices |= _read_table(Path(group))
            elif isinstance(group, Mapping):
                self._choices |= {folded(str(name)): _choice(str(name), value) for name, value in group.items()}
                self._required |= {folded(str(name)): str(name) for name in group}
            else:
                raise InputError(f"materials holds a {type(group).__name__}. Give a dict, like {{'wall': 'brick'}}.")

    def __repr__(self) -> str:
        return f"Overrides({self._choices}, {self._required})"

    def get(self, *names: str | None) -> Choice | None:
        """The choice for the first of these names that has one."""
        keys = {folded(name): name for name in names if name}
        self._asked |= keys
        return next((self._choices[key] for key in keys if key in self._choices), None)

    def finish(self, scene: Scene) -> Scene:
        """Apply the choices that the reader did not ask for to the scene's labels and materials."""
        # Labels come last, so that they win over materials.
        present = {folded(name): name for name in (*(material.name for material in scene.materials), *scene.labels)}
        for key, name in self._required.items():
            if key not in self._asked and key not in present:
                raise unknown("label or material in this scene", name, sorted({*(self._asked | present).values()}))
        changes = {
            name: choice.material if choice.thickness_m is None else (choice.material, choice.thickness_m)
            for key, name in present.items()
            if key not in self._asked and (choice := self._choices.get(key))
        }
        if not changes:
            return scene
        source = {key: value for key, value in scene.source.items() if key != "plan"}
        return replace(scene.with_materials(changes), source=source)


def _choice(name: str, value: Any) -> Choice:
    """Read a material, (material, thickness_m), "brick:0.2", "brick:200mm" or "permittivity=4,conductivity=0.1"."""
    thickness = None
    if isinstance(value, tuple | list) and len(value) == 2:
        value, thickness = value
    elif isinstance(value, str) and ":" in value:
        value, thickness = value.split(":", 1)
    material = _own_material(name, value) if isinstance(value, str) and "=" in value else as_material(value)
    return Choice(material, None if thickness is None else _thickness_m(name, thickness))


def _own_material(name: str, text: str) -> Material:
    try:
        pairs = (pair.split("=") for pair in re.split("[,;]", text.lower()))
        fields = {key.strip(): float(number) for key, number in pairs}
    except ValueError:
        fields = {}
    if not {"permittivity", "conductivity"} <= fields.keys() <= {*_OWN_FIELDS}:
        raise InputError(
            f"Cannot read {text!r} as a material for {name!r}. "
            "Write it like permittivity=4.5,conductivity=0.05 (in S/m), with scattering= and xpd= if wanted."
        )
    return Material.constant(name, *(fields.get(field, 0.0) for field in _OWN_FIELDS))


def _thickness_m(name: str, thickness: Any) -> float:
    match = re.fullmatch(
        rf"(\d*[.,]?\d+(?:e-?\d+)?)\s*({'|'.join(_THICKNESS_UNITS_M)})", str(thickness).strip().lower()
    )
    thickness_m = float(match[1].replace(",", ".")) * _THICKNESS_UNITS_M[match[2]] if match else math.nan
    if not 0 < thickness_m <= MAX_THICKNESS_M:
        raise InputError(
            f"The thickness for {name!r} is {thickness}. Give metres, above 0 and up to {MAX_THICKNESS_M:g}, "
            "or add a unit: 0.2 or 200mm."
        )
    return thickness_m


def _read_table(path: Path) -> dict[str, Choice]:
    """A CSV file of a name, then a material or its permittivity and conductivity, and a thickness if wanted."""
    if not path.is_file():
        raise InputError(f"There is no table of materials {path}. To set one material, write NAME=MATERIAL.")
    table = read_table(path, ("name", "label", "layer", "material", "thickness", *_OWN_FIELDS))
    names = table.texts(table.column("name", "label", "layer"))
    material, thickness = table.find("material"), table.find("thickness")
    thickness_m = [math.nan] * len(names) if thickness is None else table.lengths_m(thickness, gaps=True).tolist()
    columns = {field: table.find(field, f"{field}_s_per_m", f"{field}_s_m") for field in _OWN_FIELDS}
    own = {field: table.numbers(column, gaps=True) for field, column in columns.items() if column is not None}
    choices: dict[str, Choice] = {}
    for row, name in enumerate(names):
        values = ",".join(f"{field}={numbers[row]}" for field, numbers in own.items() if not math.isnan(numbers[row]))
        value = values or table.rows[row][table.column("material") if material is None else material]
        try:
            if not folded(name) or not value:
                raise InputError("a row needs a name and a material. Fill them in, or remove the row.")
            choice = _choice(name, value if math.isnan(thickness_m[row]) else (value, thickness_m[row]))
            if choices.setdefault(folded(name), choice) != choice:
                raise InputError(f"{name!r} has another material higher up. Keep one of the rows.")
        except InputError as error:
            raise InputError(f"{path.name}, line {table.lines[row]}: {error}") from error
    return choices
