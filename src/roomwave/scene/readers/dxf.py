"""DXF floor plans. The names of layers and blocks say what is wall, door, window and column."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from pathlib import Path

import shapely

from roomwave.errors import InputError, unknown
from roomwave.scene.labels import label_for, material_for
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import Door, Wall, Window
from roomwave.scene.plan.pairing import centre_lines
from roomwave.scene.plan.strokes import Stroke, as_lines, as_point, clusters, strokes_along
from roomwave.scene.plan.symbols import MIN_WIDTH_M, place
from roomwave.scene.readers.drafting import Draft, scaled
from roomwave.scene.readers.dxf_lines import Line, read_lines
from roomwave.scene.scene import Scene

# Layers that describe the building and are no part of it.
_NOTES = re.compile(
    r"(?<![a-z])(anno\w*|te?xt|dims?|dimensions?|iden|tags?|labels?|notes?|grid|axis|axes|title\w*|border|ttlb|defpoints"
    r"|symb\w*|demo\w*|patt\w*|head|ovhd|area|viewports?|nplt|hidden)(?![a-z])",
    re.IGNORECASE,
)
_WALL_WORDS = re.compile(r"walls?(?![a-z])|(?<![a-z])(prtn|waende|wände|cloisons?|paredes|pareti)(?![a-z])", re.I)


def read(
    path: Path,
    *,
    units: str | float | None = None,
    layers: str | Sequence[str] | None = None,
    materials: Overrides | None = None,
    height_m: float | None = None,
    ceiling: bool = True,
) -> Scene:
    """`layers` names the layers that hold walls, as a list or with commas, where their names do not say so."""
    draft = Draft(path, materials, height_m, ceiling)
    lines, stated_m = read_lines(path)
    if not lines:
        raise InputError(f"{path} has no lines in its model space. Export a 2D plan, or a 3D model as IFC or OBJ.")
    groups = _grouped(lines, _wall_layers(lines, layers, draft))
    faces = [stroke for strokes in groups["wall"].values() for stroke in strokes]
    unit_m = draft.unit_m(faces, units, stated_m)
    centres = centre_lines(scaled(faces, unit_m))
    walls = draft.walls(centres)
    for label in ("door", "window"):
        symbols = {key: scaled(strokes, unit_m) for key, strokes in groups[label].items()}
        loose = symbols.pop(None, [])
        _add_openings(draft, label, [*symbols.values(), *clusters(loose, 0.3 * (label == "window"))], centres, walls)
    for strokes in groups["column"].values():
        walls += draft.walls(scaled(strokes, unit_m), label="column")
    return draft.scene([draft.storey(walls)], metres_per_unit=unit_m)


@lru_cache(maxsize=4096)
def _label(name: str) -> str | None:
    """What a layer or a block holds: a label, "notes", or None if its name does not say."""
    if _NOTES.search(name):
        return "notes"
    if label := label_for(name) or ("wall" if _WALL_WORDS.search(name) else None):
        return label
    guess = material_for(name)
    return None if guess.basis != "substance" else "window" if guess.material.name == "glass" else "wall"


def _wall_layers(lines: list[Line], given: str | Sequence[str] | None, draft: Draft) -> set[str]:
    names = sorted({line.layer for line in lines})
    if given is not None:
        by_case = {name.lower(): name for name in names}
        wanted = [str(name).strip() for name in (given if isinstance(given, list | tuple) else str(given).split(","))]
        for name in wanted:
            if name.lower() not in by_case:
                raise unknown("layer", name, names)
        return {by_case[name.lower()] for name in wanted}
    layers = [name for name in names if _label(name) == "wall"]
    if not any(label_for(name) or _WALL_WORDS.search(name) for name in layers):
        layers += [name for name in names if _label(name) is None]
    if not layers:
        raise InputError(
            f"No layer of {draft.path} is named for walls ({', '.join(names[:10])}). "
            "Say which hold them: --read-option layers=NAME,NAME, or layers=[...] in Python."
        )
    left = [name for name in names if name not in layers and _label(name) not in ("door", "window", "column")]
    draft.notes.append(f"Walls are read from the layers {', '.join(layers[:20])} (option layers).")
    if left:
        draft.notes.append(f"Layers left out: {', '.join(left[:20])}{', and more' * (len(left) > 20)}.")
    return set(layers)


def _grouped(lines: list[Line], wall_layers: set[str]) -> dict[str | None, dict[Hashable, list[Stroke]]]:
    """The strokes of each label, by the copy of a block that is one symbol; those in no such block under None."""
    outlined = {line.layer for line in lines if not line.is_fill}
    has_outlines = bool(outlined & wall_layers)
    groups: dict[str | None, dict[Hashable, list[Stroke]]] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        label, name = "wall" if line.layer in wall_layers else _label(line.layer), line.layer
        if line.is_fill and (line.layer in outlined or (has_outlines and label == "wall" and "hatch" in name.lower())):
            continue
        # A block's name may tell a door or a desk on a general layer, but "Ground floor" still holds walls.
        inner = _label(line.blocks[-1][0]) if line.blocks else None
        if inner not in (None, "wall", "floor", "ceiling", "notes") and label in (None, "wall"):
            is_general = _label(line.layer) is None
            if is_general or inner in ("door", "window"):
                label, name = inner, line.blocks[-1][0]
        key = line.blocks if line.blocks and inner not in ("wall", "floor") and label != "column" else None
        if label in ("wall", "door", "window", "column"):
            groups[label][key] += strokes_along(line.points, line.width, name)
    return groups


def _add_openings(
    draft: Draft, label: str, symbols: list[list[Stroke]], centres: list[Stroke], walls: list[Wall]
) -> None:
    """Put each symbol's opening in its wall, or in a new piece of wall where it stands in a gap."""
    index = shapely.STRtree(as_lines(centres))
    hosts = shapely.STRtree([shapely.linestrings(wall.points_m) for wall in walls])
    waiting, lost = [symbol for symbol in symbols if symbol], 0
    while waiting:
        symbol = waiting.pop()
        if (placed := place(symbol, centres, index, is_flat=label == "window")) is None:
            # A block may hold a whole floor's symbols, and glass may stand with no wall around it.
            if label == "window":
                walls += draft.walls((line._replace(thickness_m=0) for line in centre_lines(symbol)), label=label)
            else:
                lost += sum(stroke.length_m for stroke in symbol) > 2 * MIN_WIDTH_M
            continue
        start, end, thickness_m, name = placed.stroke
        width_m, middle_m = round(placed.stroke.length_m, 6), as_point((start + end) / 2)
        build = draft.build(symbol[0].name, label, area_m2=width_m * (2.1 if label == "door" else 1.3))
        if placed.in_gap:
            walls.append(host := draft.wall([as_point(start), as_point(end)], name, round(thickness_m, 3)))
        else:
            host = walls[hosts.nearest(shapely.points(middle_m))]
        if label == "door":
            host.doors.append(Door(at_m=middle_m, width_m=width_m, **build))
        else:
            host.windows.append(Window(at_m=middle_m, width_m=width_m, **build))
    if lost:
        draft.notes.append(f"{lost} door symbols lie in no wall's line, and are left out.")
