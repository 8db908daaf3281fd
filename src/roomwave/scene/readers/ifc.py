"""IFC 2x3 and 4: the elements that are matter, with their openings cut and their layers."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.errors import InputError, require
from roomwave.scene.assembly import scene_of_soup
from roomwave.scene.labels import FITTINGS, SHELL, STRUCTURE, label_for, material_for, names_substance
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import check_triangle_count, parsing, zipped_member
from roomwave.scene.scene import Scene
from roomwave.scene.soup import Group, Soup, placed

_NOT_MATTER = ("IfcFeatureElement", "IfcVirtualElement", "IfcGeographicElement", "IfcReinforcingElement", "IfcFastener")
_DETAILS = ("IfcFurnishingElement", "IfcRailing", "IfcDistributionElement")
# Programs that know nothing of BIM export whole buildings as these, so their shapes must tell what they are.
_ANYTHING = ("IfcBuildingElementProxy", "IfcBuildingElementPart", "IfcPlate")
# The first class that fits counts. Any other element is judged by its names.
_LABELS = {
    "IfcWall": "wall", "IfcSlab": "floor", "IfcRoof": "ceiling", "IfcDoor": "door", "IfcWindow": "window",
    "IfcCurtainWall": "window", "IfcColumn": "column", "IfcBeam": "column", "IfcFooting": "column", "IfcPile": "column",
    "IfcStair": "stairs", "IfcStairFlight": "stairs", "IfcRamp": "stairs", "IfcRampFlight": "stairs",
    "IfcRailing": "railing", "IfcMember": "railing", "IfcFlowSegment": "duct", "IfcFlowFitting": "duct",
}  # fmt: skip
_COVERINGS = {"CEILING": "ceiling", "ROOFING": "ceiling", "FLOORING": "floor"}
_SAME_STOREY_M = 0.15


def read(
    path: Path, materials: Overrides, units: str | float | None = None, up: str | None = None, ceiling: bool = True
) -> Scene:
    for module in ("geom", "util.element", "util.placement", "util.unit"):
        require(f"ifcopenshell.{module}", "bim")
    library = require("ifcopenshell", "bim")
    with parsing(path, "IFC"):
        model = _open(library, path)
        factor = library.util.unit.calculate_unit_scale(model)
        elements = [e for e in model.by_type("IfcElement") if e.Representation and not any(map(e.is_a, _NOT_MATTER))]
        parts: list[Any] = []
        count, read_ids = 0, set()
        for shape in _shapes(library, model, elements):
            count += len(shape.geometry.faces_buffer) // 12
            check_triangle_count(path, count)
            read_ids.add(shape.id)
            parts += _parts(library, model.by_id(shape.id), shape, factor)
        floors_m = [
            float(library.util.placement.get_local_placement(storey.ObjectPlacement)[2, 3] * factor)
            for storey in model.by_type("IfcBuildingStorey")
        ]
    soup = Soup.of(sorted(parts, key=lambda part: part[1].object_id))  # threads finish in any order
    scene = scene_of_soup(soup, path, materials, units, up, ceiling, (factor, "z"), trusted=True)
    notes = [f"{model.schema}: read {len(read_ids):,} elements. Spaces, openings and the site are not matter."]
    if lost := [element for element in elements if element.id() not in read_ids]:
        notes.append(
            f"{len(lost):,} elements have no solid that can be read, such as {lost[0].is_a()} #{lost[0].id()}."
        )
    # The file also lists foundations and roofs as storeys, so it only gives the exact heights of those with rooms.
    storeys = tuple(
        storey._replace(
            floor_m=next((round(m, 6) for m in floors_m if abs(m - storey.floor_m) < _SAME_STOREY_M), storey.floor_m)
        )
        for storey in scene.storeys
    )
    return replace(scene, notes=(*scene.notes, *notes), known_storeys=storeys)


def _open(library: Any, path: Path) -> Any:
    if zipfile.is_zipfile(path):
        with zipped_member(path, ".ifc") as file:
            data = file.read()
    else:
        data = path.read_bytes()
    if b"ISO-10303-21" not in data[:1000].upper():
        raise InputError(f"{path} is not an IFC file in STEP text. Export it as IFC2x3 or IFC4, not as ifcXML.")
    # The parser takes what there is of a cut-off file, which would be a building with walls missing.
    if b"END-ISO-10303-21" not in data[-1000:].upper():
        raise InputError(f"{path} is cut off before its END-ISO-10303-21 line. Export or copy it again.")
    return library.file.from_string(data.decode("utf-8-sig", "replace"))


def _shapes(library: Any, model: Any, elements: list[Any]) -> Iterator[Any]:
    """CGAL meshes furniture and fittings ten times faster, but cuts no openings and rounds curved walls coarsely."""
    quick = [e for e in elements if not e.HasOpenings and any(map(e.is_a, _DETAILS))]
    done = set()
    for shape in _meshed(library, model, quick, "hybrid-cgal-simple-opencascade"):
        if len(shape.geometry.faces_buffer):
            done.add(shape.id)
            yield shape
    yield from _meshed(library, model, [e for e in elements if e.id() not in done], "opencascade")


def _meshed(library: Any, model: Any, elements: list[Any], kernel: str) -> Iterator[Any]:
    if not elements:
        return
    settings = library.geom.settings()
    settings.set("convert-back-units", True)
    settings.set("no-normals", True)
    settings.set("mesher-linear-deflection", 0.005)
    yield from library.geom.iterator(
        settings, model, os.process_cpu_count() or 1, include=elements, geometry_library=kernel
    )


def _parts(
    library: Any, element: Any, shape: Any, factor: float
) -> Iterator[tuple[np.ndarray, Group, np.ndarray | None]]:
    """An element's triangles for each of its styles, which tell a door's glass from its wood."""
    geometry = shape.geometry
    vertices = np.frombuffer(geometry.verts_buffer, float).reshape(-1, 3)
    matrix = np.array(shape.transformation.matrix).reshape(4, 4).T
    triangles = placed(vertices[np.frombuffer(geometry.faces_buffer, np.int32).reshape(-1, 3)], matrix)
    group = _group(library, element, factor)
    style_ids, styles = np.frombuffer(geometry.material_ids_buffer, np.int32), geometry.materials
    for index in np.unique(style_ids).tolist():
        own, colour = group, None
        if index >= 0:
            style = styles[index]
            colour = np.nan_to_num([style.diffuse.r(), style.diffuse.g(), style.diffuse.b()], nan=0.7).clip(0, 1) * 255
            if not group.layers and (len(styles) > 1 or not names_substance(group.material_name)):
                if names_substance(style.name):
                    own = group._replace(
                        material_name=style.name.split("-", 3)[-1] if "surface-style" in style.name else style.name
                    )
                elif group.label in FITTINGS and style.transparency > 0.3:
                    own = group._replace(material_name="glass")
        yield triangles[style_ids == index], own, colour


def _group(library: Any, element: Any, factor: float) -> Group:
    tools = library.util.element
    whole = tools.get_aggregate(element)  # a roof's slabs and a wall's parts may leave the naming to it
    label = _label(element, tools) or (whole and _label(whole, tools))
    if label is None:
        label = label_for(element.Name or "")
        if not any(map(element.is_a, _ANYTHING)):
            is_furniture = label is None or (label in STRUCTURE and element.is_a("IfcFurnishingElement"))
            label = "furniture" if is_furniture else label
    material = tools.get_material(element, should_skip_usage=True)
    owner = whole if whole and material is None and not element.is_a("IfcBuildingElementPart") else element
    material = tools.get_material(owner, should_skip_usage=True)
    layers = _layers(owner, material, tools, factor) if material else ()
    names = [each.Name or "" for each in tools.get_materials(owner) if each]
    if material and material.is_a("IfcMaterialConstituentSet") and label in SHELL:
        names = _core_first(material.MaterialConstituents or ())
    name = next(filter(names_substance, names), names[0] if names else "")
    # An element's own name says what it is, like "Glass door" or "Brick on block", unless a material does.
    return Group(name, element.Name or element.is_a(), element.id(), label, layers if len(layers) > 1 else ())


def _layers(element: Any, material: Any, tools: Any, factor: float) -> tuple[tuple[str, float], ...]:
    """Names and thicknesses. IFC4's Reference View lists layers as constituents, with their widths as quantities."""
    if material.is_a("IfcMaterialLayerSet"):
        widths = [(layer.Material, layer.LayerThickness) for layer in material.MaterialLayers]
    elif material.is_a("IfcMaterialConstituentSet"):
        quantities = {
            name: value.get("properties", {}).get("Width")
            for each in tools.get_psets(element, qtos_only=True).values()
            for name, value in each.items()
            if isinstance(value, dict)
        }
        widths = [(each.Material, quantities.get(each.Name)) for each in material.MaterialConstituents or ()]
    else:
        return ()
    if any(width is None for _, width in widths):
        return ()
    return tuple(((own and own.Name) or "air gap", width * factor) for own, width in widths if width > 0)


def _core_first(constituents: Sequence[Any]) -> list[str]:
    """By their stated shares, or else with masonry before its facings."""

    def rank(each: Any) -> tuple[float, bool]:
        return -(each.Fraction or 0), material_for(each.Material.Name or "").material.name not in ("concrete", "brick")

    return [each.Material.Name or "" for each in sorted(constituents, key=rank)]


def _label(element: Any, tools: Any) -> str | None:
    if element.is_a("IfcCovering"):
        return _COVERINGS.get(tools.get_predefined_type(element), "wall")
    return next((label for kind, label in _LABELS.items() if element.is_a(kind)), None)
