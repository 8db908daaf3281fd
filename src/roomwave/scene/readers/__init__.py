"""`load_scene`, and the table of readers. A new format is one module with a function `read`, and one entry here."""

import inspect
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from roomwave.errors import InputError, unknown
from roomwave.scene.overrides import MaterialChoices, Overrides
from roomwave.scene.readers.cache import cached
from roomwave.scene.readers.inputs import input_file
from roomwave.scene.scene import Scene

EXAMPLES = Path(__file__).parents[2] / "examples"

# A folder's scene is its file of the earliest group: the later ones are often parts or pictures of it.
_GROUPS = (
    {".yaml": "yaml_files", ".yml": "yaml_files", ".xml": "xml", ".ifc": "ifc", ".ifczip": "ifc", ".esx": "ekahau"},
    {".amf": "amf", ".dxf": "dxf", ".gltf": "mesh", ".glb": "mesh", ".dae": "mesh", ".json": "json_files"},
    {".obj": "mesh", ".ply": "mesh", ".stl": "mesh", ".pcd": "pcd"},
    {".csv": "wall_table"},
    {".png": "drawing", ".jpg": "drawing", ".jpeg": "drawing", ".pdf": "drawing"},
)
READERS = {suffix: reader for group in _GROUPS for suffix, reader in group.items()}
_XML_READERS = {"scene": "sionna_xml", "amf": "amf"}
_WAYS_OUT = {
    (".rvt", ".pln", ".nwd", ".ifcxml"): "Export it as IFC.",
    (".dwg", ".dgn"): "Export it as DXF.",
    (".skp",): "Export it as COLLADA.",
    (".blend", ".fbx", ".3ds", ".3dm", ".max", ".step", ".stp", ".3mf", ".off"): "Export it as glTF or OBJ.",
    (".e57", ".las", ".laz", ".xyz", ".pts"): "Export it as PLY.",
    (".usdz", ".usd", ".usda", ".usdc"): "Export the scan as RoomPlan's JSON, as glTF or as OBJ.",
    (".pgm",): "Name the YAML file that ROS saved with it.",
    (".zip",): "Unzip it, and name the folder.",
}


def load_scene(
    path: str | Path,
    *,
    units: str | float | None = None,
    up: str | None = None,
    materials: MaterialChoices | None = None,
    **format_options: Any,
) -> Scene:
    """Read a building from a file, from a folder that holds one, or from "example:NAME".

    `units` ("m", "cm", "mm", "in", "ft", or metres per unit) and `up` ("z", "y", "-y"...) override what is read.
    `materials` maps labels and the file's own material names to a material or to (material, thickness_m), or is
    the path of a table that does. Other options belong to single formats, such as a drawing's `scale`.
    """
    overrides = Overrides(materials)
    given = {"units": units, "up": up, **format_options}
    options = {name: value for name, value in sorted(given.items()) if value is not None}
    if layout := re.fullmatch(r"example:three-rooms(?:-(\d{1,9}))?", str(path).lower()):
        from roomwave.scene.three_rooms import three_rooms

        _check_options(str(path), options, [])
        return overrides.finish(three_rooms(int(layout[1] or 0)))
    file = scene_file(path)
    # The command line gives plain values. The text of anything else, such as a long array, may leave parts out.
    key = repr([overrides, {name: getattr(value, "tolist", lambda v=value: v)() for name, value in options.items()}])
    return cached(file, key, lambda: _read(file, overrides, options))


def scene_file(path: str | Path) -> Path:
    """The one file that a path, a folder or an example's name stands for."""
    if not isinstance(path, str | Path):
        raise InputError(f"A scene's path is text or a Path, not a {type(path).__name__}. Give the file's name.")
    if str(path).lower().startswith("example:"):
        name, examples = str(path).lower().removeprefix("example:"), {f.stem: f for f in EXAMPLES.glob("*.yaml")}
        if name not in examples:
            raise unknown("example", name, [*sorted(examples), "three-rooms"])
        return examples[name]
    path = Path(path).expanduser()
    return input_file(_scene_in(path) if path.is_dir() else path)


def _scene_in(folder: Path) -> Path:
    for pattern in ("[!.]*", "[!.]*/[!.]*"):
        files = sorted(file for file in folder.glob(pattern) if file.is_file())
        for group in _GROUPS:
            match [file for file in files if file.suffix.lower() in group]:
                case [file]:
                    return file
                case [_, *_] as several:
                    names = ", ".join(str(file.relative_to(folder)) for file in several[:5])
                    raise InputError(f"{folder} holds {len(several)} possible scenes ({names}). Name one of them.")
    raise InputError(f"{folder} holds no scene. Name a file that ends in {', '.join(READERS)}.")


def _reader_name(file: Path) -> str:
    suffix = file.suffix.lower()
    if suffix not in READERS:
        export = "".join(f"{way} " for suffixes, way in _WAYS_OUT.items() if suffix in suffixes)
        raise InputError(f"Cannot tell the format of {file} from its suffix. {export}We read {', '.join(READERS)}.")
    if READERS[suffix] != "xml":
        return READERS[suffix]
    from roomwave.scene.readers.xml_files import root_tag

    if (tag := root_tag(file)) not in _XML_READERS:
        raise InputError(
            f"{file} holds <{tag}>, not a Sionna <scene> or an <amf> mesh. Give it its own format's suffix."
        )
    return _XML_READERS[tag]


def _check_options(scene_name: str, options: dict[str, Any], takes: list[str]) -> None:
    for name in options:
        if name not in takes:
            choice = ", ".join(dict.fromkeys([*takes, "materials"]))
            raise InputError(f"The option {name} does not apply to {scene_name}, which takes: {choice}. Leave it out.")
    if not isinstance(options.get("ceiling", True), bool):
        raise InputError(f"The option ceiling is {options['ceiling']!r}. Give true or false.")


def _read(file: Path, overrides: Overrides, options: dict[str, Any]) -> Scene:
    read = import_module(f"{__name__}.{_reader_name(file)}").read
    takes = list(inspect.signature(read).parameters)[1:]
    _check_options(file.name, options, takes)
    scene = read(file, **options, **({"materials": overrides} if "materials" in takes else {}))
    if not scene.areas_m2.any():
        raise InputError(f"{file} has no surfaces. Export the building's walls and floors with it.")
    scene = overrides.finish(scene)
    return replace(scene, source={"format": file.suffix.lower()[1:], **scene.source})
