"""AMF meshes, plain or zipped."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from roomwave.errors import InputError
from roomwave.scene.assembly import scene_of_soup
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import check_node_count, check_triangle_count, parsing, zipped_member
from roomwave.scene.readers.xml_files import MAX_DEPTH, parse_xml, parse_xml_stream
from roomwave.scene.scene import Scene
from roomwave.scene.soup import Group, Soup, placed

_UNITS_M = {"millimeter": 0.001, "meter": 1.0, "inch": 0.0254, "feet": 0.3048, "micron": 1e-6}


def read(
    path: Path, materials: Overrides, units: str | float | None = None, up: str | None = None, ceiling: bool = True
) -> Scene:
    with parsing(path, "AMF"):
        if zipfile.is_zipfile(path):
            with zipped_member(path, ".amf") as file:
                root = parse_xml_stream(file, path)
        else:
            root = parse_xml(path)
        names = {material.get("id"): _name(material) for material in root.iterfind("{*}material")}
        volumes = {item.get("id"): list(_volumes(item, names)) for item in root.iterfind("{*}object")}
        instances = _instances(root, path)
        check_triangle_count(path, sum(len(faces) for key, _ in instances for faces, _ in volumes[key]))
        soup = Soup.of(
            (placed(triangles, matrix), group._replace(object_id=index), None)
            for index, (key, matrix) in enumerate(instances)
            for triangles, group in volumes[key]
        )
    stated = _UNITS_M.get(root.get("unit", "millimeter").lower()), "z"
    return scene_of_soup(soup, path, materials, units, up, ceiling, stated)


def _name(element: Element) -> str:
    names = (entry.text for entry in element.iterfind("{*}metadata") if entry.get("type", "").lower() == "name")
    return (next(names, "") or "").strip()


def _rows(elements: Iterator[Element], tags: tuple[str, ...], kind: type) -> np.ndarray:
    rows = [[kind(element.findtext(f"{{*}}{tag}")) for tag in tags] for element in elements]
    return np.array(rows, kind).reshape(-1, len(tags))


def _volumes(item: Element, names: dict[str | None, str]) -> Iterator[tuple[np.ndarray, Group]]:
    vertices = _rows(item.iterfind("{*}mesh/{*}vertices/{*}vertex/{*}coordinates"), ("x", "y", "z"), float)
    for volume in item.iterfind("{*}mesh/{*}volume"):
        corners = _rows(volume.iterfind("{*}triangle"), ("v1", "v2", "v3"), int)
        if (corners < 0).any():
            raise IndexError("a negative vertex index")
        yield vertices[corners], Group(names.get(volume.get("materialid"), ""), _name(volume) or _name(item))


def _instances(root: Element, path: Path) -> list[tuple[str | None, np.ndarray]]:
    """Each object's id and matrix, as often as constellations place it, or else once."""
    sets = {
        each.get("id"): [(instance.get("objectid"), _matrix(instance)) for instance in each.iterfind("{*}instance")]
        for each in root.iterfind("{*}constellation")
    }
    used = {key for instances in sets.values() for key, _ in instances}
    tops = [each.get("id") for each in root.iterfind("{*}object")] + list(sets)
    found = [(key, np.eye(4)) for key in tops if key not in used]
    for _ in range(MAX_DEPTH):
        if not any(key in sets for key, _ in found):
            return found
        check_node_count(path, sum(len(sets[key]) if key in sets else 1 for key, _ in found))
        found = [(part, matrix @ own) for key, matrix in found for part, own in sets.get(key, [(key, np.eye(4))])]
    raise InputError(f"{path} nests constellations over {MAX_DEPTH} deep, the limit. Export it as one mesh.")


def _matrix(instance: Element) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = [float(instance.findtext(f"{{*}}delta{axis}", "0")) for axis in "xyz"]
    angles_deg = [float(instance.findtext(f"{{*}}r{axis}", "0")) for axis in "xyz"]
    matrix[:3, :3] = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
    return matrix
