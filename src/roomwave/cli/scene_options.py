"""The scene argument and its options, for every command that reads a building.

    @takes_scene
    def command(scene: SceneFile, frequency: Frequency) -> None:
        predictor = Predictor(scene.load(), frequency)

A parameter `scenes: list[SceneFile]` takes several files, and `scene: SceneFile | None = None` an optional one.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roomwave.cli.common import numbers
from roomwave.cli.option_groups import spliced
from roomwave.errors import InputError

if TYPE_CHECKING:
    from roomwave.scene.scene import Scene

_HELP = "A building: a plan, mesh, BIM model, scan or drawing, or example:office."


@dataclass(frozen=True)
class SceneFile:
    path: str
    options: dict[str, Any]  # keywords for load_scene, as JSON values: only those that the user gave

    def load(self) -> Scene:
        from roomwave.scene.readers import load_scene

        return load_scene(self.path, **self.options)

    def check_is_not(self, output: Path) -> None:
        """Refuse an output that would replace the scene's own file, as a picture named like its drawing would."""
        if output.exists() and Path(self.path).exists() and output.samefile(self.path):
            raise InputError(f"{output} is the scene's own file, and would be lost. Choose another name.")


def _option(flag: str, metavar: str, summary: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=summary, rich_help_panel="Reading the scene")


def _scene_options(
    units: Annotated[str | None, _option("--units", "UNIT", "The file's unit: m, cm, mm, in, ft or metres.")] = None,
    up: Annotated[str | None, _option("--up", "AXIS", "The file's up axis: z, y, x, -z, -y or -x.")] = None,
    material: Annotated[
        list[str] | None,
        _option(
            "--material",
            "NAME=MATERIAL[:THICKNESS]",
            "Such as wall=brick:0.2 or door=permittivity=3,conductivity=0.02, or a CSV table. May be repeated.",
        ),
    ] = None,
    scale: Annotated[
        str | None, _option("--scale", "X0,Y0,X1,Y1,METRES", "Two pixels of a drawing, and their true distance.")
    ] = None,
    read_option: Annotated[
        list[str] | None, _option("--read-option", "NAME=VALUE", "An option of one format, such as ceiling=false.")
    ] = None,
) -> dict[str, Any]:
    options: dict[str, Any] = {"units": units, "up": up, "materials": material and _materials(material)}
    if scale is not None:
        x0, y0, x1, y1, distance_m = numbers(scale.lower().removesuffix("m"), "--scale", "120,80,940,80,12.5")
        options["scale"] = ((x0, y0), (x1, y1), distance_m)
    for word in read_option or ():
        name, equals, text = word.partition("=")
        if not equals or name.strip() in ("path", "materials"):
            raise InputError(f"--read-option is {word!r}. Give an option of the format, like ceiling=false.")
        options[name.strip().replace("-", "_")] = _value(text)
    return {name: value for name, value in options.items() if value is not None}


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text


def _materials(words: list[str]) -> Any:
    choices: dict[str, str] = {}
    tables = []
    for word in words:
        name, equals, value = word.partition("=")
        if equals:
            choices[name.strip()] = value
        elif Path(word).suffix:
            tables.append(str(Path(word).absolute()))
        else:
            raise InputError(f"--material is {word!r}. Say what it is for, like --material wall={word}.")
    return [*tables, choices] if tables else choices


def takes_scene(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the scene's options, and hand it `scene` or `scenes` as SceneFile."""
    own = inspect.signature(command).parameters
    shared = inspect.signature(_scene_options).parameters
    name = "scenes" if "scenes" in own else "scene"
    kind: Any = list[str] if name == "scenes" else str | None

    def gather(**values: Any) -> SceneFile | list[SceneFile] | None:
        given = values.pop(name)
        options = _scene_options(**values)
        if name == "scenes":
            return [SceneFile(path, options) for path in given or ()]
        return None if given is None else SceneFile(given, options)

    argument = own[name].replace(annotation=Annotated[kind, typer.Argument(help=_HELP)])
    return spliced(command, name, [argument, *shared.values()], gather)
