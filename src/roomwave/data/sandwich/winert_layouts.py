"""The layouts of the WiNeRT floors: PyLayers' `.lay` files, and `.obj` meshes of the same walls."""

import ast
import configparser
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.materials import Material
from roomwave.scene.readers.mesh import raw_triangles
from roomwave.scene.scene import DEFAULT_THICKNESS_M, Part, Scene
from roomwave.scene.shapes import level, upright

CEILING_M = 3.0


def read_layout(path: Path) -> Scene:
    """The walls as they are in the file, between a concrete floor and ceiling that cover them."""
    walls = _lay_walls(path) if path.suffix.lower() == ".lay" else _obj_walls(path)
    corners_m = Scene.from_parts(walls).triangles_m.reshape(-1, 3)
    if not len(corners_m):
        raise InputError(f"{path} has no walls. Give a layout of the WiNeRT data.")
    x0_m, y0_m, x1_m, y1_m = *corners_m.min(axis=0)[:2], *corners_m.max(axis=0)[:2]
    slabs = [
        Part(level(x0_m, y0_m, x1_m, y1_m, z_m), "concrete", label=name)
        for name, z_m in (("floor", 0.0), ("ceiling", CEILING_M))
    ]
    return Scene.from_parts([*walls, *slabs])


def _obj_walls(path: Path) -> list[Part]:
    triangles_m = raw_triangles(path)
    return [Part(triangles_m[np.ptp(triangles_m[..., 2], axis=1) > 1e-6], "brick", label="wall")]


def _lay_walls(path: Path) -> list[Part]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"))
        sections = {name.strip().lower(): parser[name] for name in parser.sections()}

        def entries(name: str) -> dict[str, Any]:
            return {key: ast.literal_eval(text) for key, text in sections.get(name, {}).items()}

        points_m, slabs, materials = entries("points"), entries("slabs"), entries("materials")
        walls = []
        for segment in entries("segments").values():
            # PyLayers closes each room, and the whole plan, with walls of air.
            if (name := segment["name"].lower()).lstrip("_") != "air":
                start_m, end_m = (points_m[str(point)] for point in segment["connect"])
                foot_m, top_m = segment["z"]
                sheet_m = upright(start_m, end_m, max(foot_m, 0), min(top_m, CEILING_M))
                walls.append(Part(sheet_m, *_slab(slabs.get(name), materials), "wall"))
    except KeyError as error:
        raise InputError(f"{path} lacks the point, material or field {error}. Download the layout again.") from error
    except (configparser.Error, SyntaxError, ValueError, TypeError, AttributeError, IndexError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as a PyLayers layout ({reason}). Download it again.") from error
    return walls


def _slab(slab: dict[str, Any] | None, materials: dict[str, Any]) -> tuple[Material | str, float]:
    """A layered slab as one of its whole thickness, in the material of its thickest layer."""
    if slab is None:
        return "brick", DEFAULT_THICKNESS_M
    name = slab["lmatname"][int(np.argmax(slab["lthick"]))].lower()
    fields = materials[name]
    return Material.constant(name, complex(fields["epr"]).real, float(fields["sigma"])), float(sum(slab["lthick"]))
