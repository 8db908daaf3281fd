"""CSV tables: a wall in each row, or the corners of outlines."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.labels import label_for, material_for
from roomwave.scene.materials import as_material
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import Wall
from roomwave.scene.plan.model import MAX_THICKNESS_M
from roomwave.scene.plan.pairing import centre_lines
from roomwave.scene.plan.strokes import Stroke, as_point, strokes_along
from roomwave.scene.readers.drafting import Draft, scaled
from roomwave.scene.scene import Scene
from roomwave.tables import LENGTH_UNITS_M, Table, read_table

_ENDS = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("x_0", "y_0", "x_1", "y_1"),
    ("x_1", "y_1", "x_2", "y_2"),
    ("start_x", "start_y", "end_x", "end_y"),
    ("x_start", "y_start", "x_end", "y_end"),
    ("startx", "starty", "endx", "endy"),
    ("from_x", "from_y", "to_x", "to_y"),
    ("xa", "ya", "xb", "yb"),
)
_OUTLINE = ("outline", "polygon", "ring", "room", "shape", "wall")


def read(
    path: Path,
    *,
    units: str | float | None = None,
    materials: Overrides | None = None,
    height_m: float | None = None,
    ceiling: bool = True,
) -> Scene:
    table = read_table(path, [*(name for names in _ENDS for name in names), "x", "y"])
    columns = _coordinate_columns(table)
    values = np.column_stack([table.lengths_m(column) for column in columns])
    if (largest := np.abs(values).max()) > 1e10:
        raise InputError(f"{table.file} holds the coordinate {largest:g}, far off the Earth. Mend that row.")
    draft = Draft(path, materials, height_m, ceiling)
    names = _names(table)
    if len(columns) == 4:
        rows = [strokes_along(ends, name=name) for ends, name in zip(values.reshape(-1, 2, 2), names, strict=True)]
    else:
        rows = _outlines(table, values, names)
    # A unit in the header has been applied already.
    units = "m" if table.unit(columns[0]) in LENGTH_UNITS_M else units
    strokes = [stroke for row in rows for stroke in row]
    # No format stands behind a bare number, so metres are assumed only for a building of ordinary size.
    unit_m = draft.unit_m(strokes, units, "m" if np.ptp(values.reshape(-1, 2), axis=0).max() <= 300 else None)
    if len(columns) == 4 and any(table.find(name) is not None for name in ("thickness", "height")):
        walls = _stated_walls(draft, table, rows, unit_m)
    else:
        walls = _paired_walls(draft, scaled(strokes, unit_m))
    tallest_m = max((wall.height_m or 0 for wall in walls), default=0)
    if height_m is None and tallest_m > 2.2:
        draft.height_m = tallest_m
    return draft.scene([draft.storey(walls)])


def _coordinate_columns(table: Table) -> list[int]:
    if table.has_header:
        for names in (*_ENDS, ("x", "y")):
            if None not in (found := [table.find(name) for name in names]):
                return [column for column in found if column is not None]
    elif len(found := [column for column in range(len(table.titles)) if table.is_numeric(column)]) in (2, 4):
        return [column for column in found if column is not None]
    raise InputError(
        f"{table.file} is not a table of walls. Give it the header x0,y0,x1,y1 for a wall in each row, "
        "or x,y for the corners of an outline."
    )


def _names(table: Table) -> list[str]:
    """What each row is, and what it is made of."""
    kinds, materials = (
        [""] * len(table.rows) if column is None else table.texts(column)
        for column in (table.find("label", "type", "kind", "layer"), table.find("material"))
    )
    for row, material in enumerate(materials):
        if material and material_for(material).basis == "default":
            try:
                as_material(material)
            except InputError as error:
                raise table.error(row, table.column("material"), str(error)) from None
    return [" ".join(words).strip() or "wall" for words in zip(kinds, materials, strict=True)]


def _outlines(table: Table, corners: np.ndarray, names: list[str]) -> list[list[Stroke]]:
    """An outline ends where it returns to its first corner or where its name changes, and is then closed."""
    column = table.find(*_OUTLINE)
    if column is None and (column := table.find("id")) is not None and len({*table.texts(column)}) == len(corners):
        column = None  # it numbers the corners
    keys = [""] * len(corners) if column is None else table.texts(column)
    outlines, first = [], 0
    for last in range(len(corners)):
        is_closed = last - first > 2 and (corners[last] == corners[first]).all()
        if is_closed or last + 1 == len(corners) or keys[last + 1] not in (keys[first], ""):
            rows = [*range(first, last + 1), *[first] * (last - first > 1)]
            outlines.append(strokes_along(corners[rows], name=names[first]))
            first = min(last + 1, len(corners) - 1)
    return outlines


def _label(name: str) -> str:
    return label if (label := label_for(name)) in ("door", "window") else "wall"


def _paired_walls(draft: Draft, strokes: list[Stroke]) -> list[Wall]:
    by_label = defaultdict(list)
    for stroke in strokes:
        by_label[_label(stroke.name)].append(stroke)
    walls = []
    for label, faces in by_label.items():
        lines = centre_lines(faces)
        walls += draft.walls(lines, label=label)
        if paired_m := sum(line.length_m for line in lines if line.thickness_m):
            draft.notes.append(f"{paired_m:.1f} m of {label} is drawn as two faces: each pair is one slab that thick.")
    return walls


def _stated_walls(draft: Draft, table: Table, rows: list[list[Stroke]], unit_m: float) -> list[Wall]:
    """Rows that give a thickness or a height are centre lines."""
    sizes_m = []
    for name, most_m in (("thickness", MAX_THICKNESS_M), ("height", 100)):
        values_m = np.zeros(len(rows))
        if (column := table.find(name)) is not None:
            values_m = table.lengths_m(column, gaps=True)
            values_m *= np.where([table.unit(column) or cell[-1:].isalpha() for cell in table.texts(column)], 1, unit_m)
            for row in np.flatnonzero((values_m <= 0) | (values_m > most_m)):
                problem = f"{values_m[row]:g} m is outside 0 to {most_m:g} m. Name the unit, like '{name} (mm)'."
                raise table.error(int(row), column, problem)
        sizes_m.append(np.nan_to_num(values_m).tolist())
    return [
        draft.wall([as_point(start), as_point(end)], name, thickness_m, height_m=height_m or None, label=_label(name))
        for row, thickness_m, height_m in zip(rows, *sizes_m, strict=True)
        for start, end, _, name in scaled(row, unit_m)
    ]
