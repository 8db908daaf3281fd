"""A scene as Mitsuba XML with PLY meshes, which Sionna RT loads with the same physics."""

import re
import zlib
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from roomwave.files import check_writable, written_whole
from roomwave.scene.materials import MATERIALS, Material
from roomwave.scene.scene import Scene

_LOAD_FREQUENCY_HZ = 3.5e9  # Sionna sets every scene to this first, and raises if an ITU material is not defined there


def write(scene: Scene, path: str | Path, frequency_hz: float | None = None) -> None:
    """Write the XML, and its meshes in a folder beside it.

    ITU materials stay ITU materials, which follow Sionna's frequency. Any other, and any that Sionna does not define
    at `frequency_hz`, gets the constant values that it has there. Sionna works in float32: first move a scene that
    is kilometres from its origin.
    """
    path = check_writable(path)
    root, folder = Element("scene", version="2.1.0"), f"{_plain(path.stem)}_meshes"
    material_ids: dict[tuple[Material, float], str] = {}
    meshes: dict[str, tuple[str, str, bytes]] = {}
    for part in scene.parts():
        assert isinstance(part.material, Material)
        for thickness_m in np.unique(part.thickness_m).tolist():
            faces, slab = part.thickness_m == thickness_m, (part.material, thickness_m)
            if slab not in material_ids:
                # The number keeps the id from being an ITU name, for which Sionna would rebuild the material.
                material_ids[slab] = f"mat-{len(material_ids)}-{_plain(part.material.name)}"
                colour = np.asarray(part.colour)[faces].mean(axis=0) / 255
                root.append(_bsdf(material_ids[slab], *slab, colour, frequency_hz))
            name, data = f"{_plain(part.label)}-{len(meshes)}", _ply(part.triangles_m[faces])
            # Named by content, so that an earlier XML and its meshes stay whole until the new XML is in place.
            meshes[name] = (f"{folder}/{name}-{zlib.crc32(data):08x}.ply", material_ids[slab], data)
    for name, (filename, material_id, data) in meshes.items():
        (path.parent / folder).mkdir(exist_ok=True)
        with written_whole(path.parent / filename) as draft:
            draft.write_bytes(data)
        shape = SubElement(root, "shape", type="ply", id=name)
        SubElement(shape, "string", name="filename", value=filename)
        SubElement(shape, "boolean", name="face_normals", value="true")
        SubElement(shape, "ref", id=material_id, name="bsdf")
    indent(root)
    with written_whole(path) as draft:
        ElementTree(root).write(draft, encoding="utf-8")


def _plain(name: str) -> str:
    """Mitsuba gives dots and dollar signs a meaning."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)


def itu_name(material: Material, frequency_hz: float | None = None) -> str | None:
    """The name under which Sionna knows this material, if it can load it and use it at the frequency."""
    for needed_hz in (_LOAD_FREQUENCY_HZ, frequency_hz or _LOAD_FREQUENCY_HZ):
        if not any(band.low_ghz <= needed_hz / 1e9 <= band.high_ghz for band in material.bands):
            return None
    return next((name for name, itu in MATERIALS.items() if itu.bands == material.bands and name != "vacuum"), None)


def _bsdf(name: str, material: Material, thickness_m: float, colour: np.ndarray, frequency_hz: float | None) -> Element:
    if material.absorbs:
        return Element("bsdf", type="absorber-radio-material", id=name)
    values = {"thickness": thickness_m, "scattering_coefficient": material.scattering, "xpd_coefficient": material.xpd}
    if kind := itu_name(material, frequency_hz):
        bsdf = Element("bsdf", type="itu-radio-material", id=name)
        SubElement(bsdf, "string", name="type", value=kind)
    else:
        bsdf = Element("bsdf", type="radio-material", id=name)
        at_hz = frequency_hz or max(_LOAD_FREQUENCY_HZ, material.bands[0].low_ghz * 1e9)
        values["relative_permittivity"], values["conductivity"] = material.properties(at_hz)
    for field, value in values.items():
        SubElement(bsdf, "float", name=field, value=repr(float(value)))
    SubElement(bsdf, "rgb", name="color", value=", ".join(f"{share:.3f}" for share in colour))
    return bsdf


def _ply(triangles_m: np.ndarray) -> bytes:
    """Triangles share their vertices, without which Sionna finds no wedges to diffract at."""
    corners = np.ascontiguousarray(triangles_m.reshape(-1, 3) + 0.0, dtype="<f4")
    vertices, indices = np.unique(corners.view("V12").ravel(), return_inverse=True)
    faces = np.empty(len(triangles_m), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, indices.reshape(-1, 3)
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return header.encode() + vertices.tobytes() + faces.tobytes()
