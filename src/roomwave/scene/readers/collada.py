"""COLLADA, with its nested nodes, its unit and its up axis."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import collada
import numpy as np

from roomwave.errors import InputError
from roomwave.scene.labels import label_for
from roomwave.scene.readers.inputs import check_node_count, check_triangle_count
from roomwave.scene.readers.polygons import triangulate
from roomwave.scene.readers.xml_files import parse_xml
from roomwave.scene.soup import Group, Soup, placed


def collada_soup(path: Path) -> tuple[Soup, tuple[float | None, str | None]]:
    """The faces, with the metres per unit and the up axis that the header states."""
    root = parse_xml(path)
    if not root.tag.endswith("COLLADA"):
        raise InputError(f"{path} is XML but not COLLADA. Give it its own format's suffix.")
    # Textures and effects that cannot be read do no harm, and no file that they name is opened.
    tolerated = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]
    document = collada.Collada(io.BytesIO(tostring(root)), ignore=tolerated, aux_file_loader=lambda name: None)
    top = document.scene or next(iter(document.scenes), None)
    instances, count = [], 0
    for node, matrix, name in _geometries(top.nodes if top else [], path):
        instances.append((node, matrix, name))
        count += sum(len(primitive) for primitive in node.geometry.primitives)
        check_triangle_count(path, count)
    parts = []
    for object_id, (node, matrix, name) in enumerate(instances):
        bound = {binding.symbol: binding.target for binding in node.materials}
        for primitive in node.geometry.primitives:
            if (triangles := _triangles(primitive)) is not None:
                material = bound.get(primitive.material)
                diffuse = material and material.effect.diffuse
                colour = np.clip(diffuse[:3], 0, 1) * 255 if isinstance(diffuse, tuple) else None
                group = Group((material.name or material.id) if material else "", name, object_id)
                parts.append((placed(triangles, matrix), group, colour))
    unit, axis = root.find("{*}asset/{*}unit"), root.findtext("{*}asset/{*}up_axis", "").strip().lower()[:1]
    # Exporters write single precision: 0.025399999 for an inch.
    factor = 1.0 if unit is None else float(f"{float(unit.get('meter', '1').replace(',', '.')):.6g}")
    return Soup.of(parts), (factor if factor > 0 else None, axis if axis in ("x", "y", "z") else None)


def _geometries(nodes: list[Any], path: Path) -> Iterator[tuple[Any, np.ndarray, str]]:
    waiting, visits = [(node, np.eye(4), "") for node in nodes[::-1]], 0
    while waiting:
        node, matrix, name = waiting.pop()
        check_node_count(path, visits := visits + 1)
        if isinstance(node, collada.scene.GeometryNode):
            yield node, matrix, name or node.geometry.name
        elif isinstance(node, collada.scene.Node):
            own = node.xmlnode.get("name") or node.id or ""
            name = own if label_for(own) or not label_for(name) else name
            waiting += [(child, matrix @ np.array(node.matrix, float), name) for child in node.children[::-1]]


def _triangles(primitive: Any) -> np.ndarray | None:
    if primitive.vertex is None or not len(primitive):
        return None
    vertices = np.array(primitive.vertex, float)
    if isinstance(primitive, collada.polylist.Polylist):
        return vertices[triangulate(vertices, primitive.vertex_index, np.array(primitive.vcounts, int))[0]]
    return vertices[primitive.vertex_index] if isinstance(primitive, collada.triangleset.TriangleSet) else None
