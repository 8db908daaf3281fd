"""The lines that a DXF drawing shows, with its blocks written out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roomwave.errors import InputError, require
from roomwave.scene.readers.inputs import parsing

MAX_POINTS = 5_000_000
MAX_BLOCK_DEPTH = 32
_CURVES = {"LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE"}


class Line(NamedTuple):
    points: np.ndarray  # [points, 2], in the drawing's units
    layer: str
    width: float = 0.0
    is_fill: bool = False  # the edge of a hatch, which mostly repeats other lines
    blocks: tuple[tuple[str, int], ...] = ()  # the name and a number for each copy that it lies in, outermost first


def read_lines(path: Path) -> tuple[list[Line], float | None]:
    """The visible lines of the model, and the metres per unit that the header states."""
    ezdxf = require("ezdxf", "plans")
    with parsing(path, "DXF"):
        try:
            document = ezdxf.readfile(path)
        except ezdxf.DXFStructureError:
            if b"EOF" not in path.read_bytes()[-100:]:
                raise
            document, _ = require("ezdxf.recover", "plans").readfile(path)
        hidden = {layer.dxf.name.lower() for layer in document.layers if layer.is_off() or layer.is_frozen()}
        lines = _Reader(path, hidden).lines(document.modelspace(), 0)
        factor = ezdxf.units.METER_FACTOR[document.units] if 0 < document.units < 18 else None
    return [line for line in lines if line.layer.lower() not in hidden], 1 / factor if factor else None


class _Reader:
    def __init__(self, path: Path, hidden: set[str]) -> None:
        self._path, self._hidden = path, hidden - {"0"}
        self._blocks: dict[str, list[Line]] = {}
        self._points = self._copies = 0

    def lines(self, entities: Iterable[Any], depth: int) -> list[Line]:
        lines: list[Line] = []
        for entity in entities:
            if not entity.is_supported_dxf_attrib("layer") or entity.dxf.get("invisible"):
                continue
            if entity.dxf.layer.lower() not in self._hidden:
                lines += self._inserted(entity, depth) if entity.dxftype() == "INSERT" else _drawn(entity)
        return lines

    def _inserted(self, insert: Any, depth: int) -> Iterator[Line]:
        name = insert.dxf.name
        if depth > MAX_BLOCK_DEPTH:
            raise InputError(f"{self._path} nests blocks over {MAX_BLOCK_DEPTH} deep, the limit. Explode them first.")
        if name not in self._blocks:
            self._blocks[name] = self.lines(insert.block() or (), depth + 1)
        self._points += insert.mcount * (1 + sum(len(line.points) for line in self._blocks[name]))
        if self._points > MAX_POINTS:
            raise InputError(f"The blocks of {self._path} hold over {MAX_POINTS:,} points, the limit. Export less.")
        for copy in insert.multi_insert() if insert.mcount > 1 else [insert]:
            matrix = np.array(list(copy.matrix44().rows()))
            turn, shift = matrix[:2, :2], matrix[3, :2]
            growth = abs(np.linalg.det(turn)) ** 0.5
            self._copies += 1
            for points, layer, width, is_fill, blocks in self._blocks[name]:
                # What a block has on layer 0 takes the layer of each copy.
                layer = insert.dxf.layer if layer == "0" else layer
                yield Line(points @ turn + shift, layer, width * growth, is_fill, ((name, self._copies), *blocks))


def _drawn(entity: Any) -> Iterator[Line]:
    from ezdxf import path as paths

    kind, layer = entity.dxftype(), entity.dxf.layer
    if kind == "LINE":
        yield Line(np.array([entity.dxf.start.xyz[:2], entity.dxf.end.xyz[:2]]), layer)
    elif kind == "MLINE":
        for part in entity.virtual_entities():
            yield from (line._replace(layer=layer) for line in _drawn(part))
    elif kind in ("HATCH", "MPOLYGON"):
        yield from (Line(_flattened(edge), layer, is_fill=True) for edge in paths.from_hatch(entity))
    elif kind in _CURVES and not (kind == "POLYLINE" and (entity.is_poly_face_mesh or entity.is_polygon_mesh)):
        yield Line(_flattened(paths.make_path(entity)), layer, _width(entity))


def _flattened(curve: Any) -> np.ndarray:
    if not len(curve):
        return np.empty((0, 2))
    size = np.ptp([point.xyz for point in curve.control_vertices()], axis=0).max()
    return np.array([point.xyz[:2] for point in curve.flattening(max(size, 1e-6) / 1000, segments=8)])


def _width(entity: Any) -> float:
    if entity.dxftype() == "LWPOLYLINE" and len(entity):
        return entity.dxf.const_width or min(entity[0][2:4])
    return entity.dxf.default_start_width if entity.dxftype() == "POLYLINE" else 0.0
