"""Sionna RT's scene files (Mitsuba XML), read exactly as Sionna reads them: each face is one whole slab."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.materials import MATERIALS, Material, as_material
from roomwave.scene.readers.inputs import input_file
from roomwave.scene.readers.xml_files import parse_xml
from roomwave.scene.scene import DEFAULT_THICKNESS_M, Part, Scene
from roomwave.scene.shapes import box, level

MAX_INCLUDE_DEPTH = 15
_NOTE = "Read as Sionna reads it: every face is a whole slab, so a two-faced wall counts twice, and nothing is added."
_BLENDER_ID = re.compile(r"(?:mat-)?itu[_-](.+?)(?:\.\d+)?")
_PRIMITIVES = {"rectangle": level(-1, -1, 1, 1, 0), "cube": box((-1, -1, -1), (1, 1, 1))}


def read(path: Path) -> Scene:
    try:
        elements = list(_top_level(path, {}, 0))
        bsdfs = {bsdf.get("id"): bsdf for element in elements for bsdf in element.iter("bsdf")}
        parts = [_part(shape, bsdfs, path.parent) for shape in elements if shape.tag == "shape"]
    except InputError as error:
        raise InputError(str(error) if path.name in str(error) else f"{path.name}: {error}") from error
    if not parts:
        raise InputError(
            f"{path.name} holds no <shape>, so there is nothing to trace. Export the scene with its meshes."
        )
    return Scene.from_parts(parts, notes=(_NOTE,), source={"units": "m", "up": "z"})


def _top_level(path: Path, defaults: dict[str, str], depth: int) -> Iterator[Element]:
    """The children of <scene>, with `$name` replaced and included files spliced in."""
    if depth > MAX_INCLUDE_DEPTH:
        raise InputError(f"<include> nests over {MAX_INCLUDE_DEPTH} deep. Check that no file includes itself.")

    def default(match: re.Match[str]) -> str:
        # As in Mitsuba, the longest name wins, and text may follow it.
        name = max((name for name in defaults if match[1].startswith(name)), key=len, default=None)
        if name is None:
            raise InputError(f'{match[0]} has no value. Add <default name="{match[1]}" value="..."/> above it.')
        return defaults[name] + match[1].removeprefix(name)

    for child in parse_xml(path):
        for element in child.iter():
            element.attrib = {key: re.sub(r"\$(\w+)", default, value) for key, value in element.attrib.items()}
        if child.tag == "default":
            defaults.setdefault(child.get("name", ""), child.get("value", ""))
        elif child.tag == "include":
            yield from _top_level(_named_file(path.parent, child.get("filename")), defaults, depth + 1)
        else:
            yield child


def _named_file(folder: Path, name: str | None) -> Path:
    path = folder / (name or "").replace("\\", "/")
    if not path.is_file():
        raise InputError(f"It names the file {name!r}, which is not at {path}. Copy it along with the XML.")
    return input_file(path)


def _field(element: Element, name: str) -> str | None:
    return next((child.get("value") for child in element if child.get("name") == name), None)


def _numbers(text: str, *counts: int) -> np.ndarray:
    try:
        values = np.array(text.replace(",", " ").split(), dtype=float)
    except ValueError:
        values = np.empty(0)
    if len(values) not in counts or not np.isfinite(values).all():
        raise InputError(f"Cannot read {text!r}. Give {' or '.join(map(str, counts))} finite number(s).")
    return values


def _number(element: Element, name: str, default: float) -> float:
    return float(_numbers(_field(element, name) or str(default), 1)[0])


def _part(shape: Element, bsdfs: dict[str | None, Element], folder: Path) -> Part:
    kind, name = shape.get("type", ""), shape.get("id") or _field(shape, "filename") or shape.get("type")
    if kind in ("ply", "obj"):
        from roomwave.scene.readers.mesh import raw_triangles

        triangles_m = raw_triangles(_named_file(folder, _field(shape, "filename")))
    elif kind in _PRIMITIVES:
        triangles_m = _PRIMITIVES[kind]
    else:
        raise InputError(f"Shape {name!r} is a {kind!r}. Use a ply, obj, rectangle or cube, as Sionna does.")
    for step in shape.iterfind("transform[@name='to_world']/*"):
        matrix = _matrix(step)
        triangles_m = triangles_m @ matrix[:3, :3].T + matrix[:3, 3]
    candidates = [
        *shape.iterfind("bsdf"),
        *(bsdfs[ref.get("id")] for ref in shape.iterfind("ref") if ref.get("id") in bsdfs),
    ]
    if not candidates:
        raise InputError(
            f'Shape {name!r} has no material that the file defines. Give it a <bsdf> or a valid <ref id="...">.'
        )
    bsdf = candidates[0]
    return Part(
        triangles_m, _material(bsdf), _number(bsdf, "thickness", DEFAULT_THICKNESS_M), bsdf.get("id") or "surface"
    )


def _material(bsdf: Element) -> Material:
    kind, name = bsdf.get("type"), bsdf.get("id", "")
    if blender := _BLENDER_ID.fullmatch(name):
        return as_material(_field(bsdf, "type") or blender[1])
    scattering, xpd = _number(bsdf, "scattering_coefficient", 0), _number(bsdf, "xpd_coefficient", 0)
    match kind:
        case "itu-radio-material":
            return replace(as_material(_field(bsdf, "type") or name), scattering=scattering, xpd=xpd)
        case "radio-material":
            permittivity, conductivity = _number(bsdf, "relative_permittivity", 1), _number(bsdf, "conductivity", 0)
            return Material.constant(name, permittivity, conductivity, scattering, xpd)
        case "absorber-radio-material":
            return MATERIALS["absorber"]
    raise InputError(f"Material {name!r} is a {kind!r}, not a radio material. Give it an id such as 'itu_concrete'.")


def _vector(step: Element, default: float) -> np.ndarray:
    if (value := step.get("value")) is not None:
        return np.broadcast_to(_numbers(value, 1, 3), 3)
    return _numbers(" ".join(step.get(axis, str(default)) for axis in "xyz"), 3)


def _unit(vector: np.ndarray) -> np.ndarray:
    if not vector.any():
        raise InputError("A <rotate> or <lookat> has an axis of length 0. Give it a direction.")
    return vector / np.linalg.norm(vector)


def _matrix(step: Element) -> np.ndarray:
    matrix = np.eye(4)
    match step.tag:
        case "translate":
            matrix[:3, 3] = _vector(step, 0)
        case "scale":
            matrix[:3, :3] = np.diag(_vector(step, 1))
        case "rotate":
            turn, angle_rad = (
                np.cross(np.eye(3), _unit(_vector(step, 0))),
                np.radians(_numbers(step.get("angle", ""), 1)),
            )
            matrix[:3, :3] += np.sin(angle_rad) * turn + (1 - np.cos(angle_rad)) * turn @ turn
        case "matrix":
            values = _numbers(step.get("value", ""), 9, 16)
            size = 3 if len(values) == 9 else 4
            matrix[:size, :size] = values.reshape(size, size)
        case "lookat":
            origin, target, up = (_numbers(step.get(name, ""), 3) for name in ("origin", "target", "up"))
            forward = _unit(target - origin)
            left = _unit(np.cross(up, forward))
            matrix[:3] = np.stack([left, np.cross(forward, left), forward, origin], axis=1)
        case other:
            raise InputError(f"<{other}> is no transform. Use translate, scale, rotate, matrix or lookat.")
    return matrix
