"""Writing scenes for other programs, by the suffix of the file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.files import check_writable
from roomwave.scene.scene import Scene

SUFFIXES = (".xml", ".glb", ".gltf", ".yaml", ".yml")
_SINGLE_PRECISION_M = 2000.0  # beyond this, float32 steps exceed Sionna's ray offsets


def check_target(path: str | Path) -> Path:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(
            f"Cannot write a scene to {path}. End its name in .xml (Sionna), .glb, .gltf or .yaml (a plan)."
        )
    return check_writable(path)


def save_scene(scene: Scene, path: str | Path, frequency_hz: float | None = None) -> list[str]:
    """Write Sionna XML, glTF or a plan, and return a sentence for each way in which the file differs from the scene."""
    path = check_target(path)
    if path.suffix.lower() == ".xml":
        return _save_for_sionna(scene, path, frequency_hz)
    if path.suffix.lower() in (".glb", ".gltf"):
        from roomwave.scene.writers import gltf

        gltf.write(scene, path)
        return []
    from roomwave.scene.plan import plan_from_scene, write_plan

    write_plan(plan_from_scene(scene), path)
    return [] if "plan" in scene.source else ["The plan holds the walls, doors, windows, floors and ceilings only."]


def _save_for_sionna(scene: Scene, path: Path, frequency_hz: float | None) -> list[str]:
    from roomwave.scene.writers import sionna_xml

    notes = []
    middle_m = scene.bounds_m.mean(axis=0)
    if (shift_m := np.where(np.abs(middle_m) > _SINGLE_PRECISION_M, -(middle_m / 100).round() * 100, 0)).any():
        scene = scene.translated(shift_m)
        shift = ", ".join(f"{along_m:.0f}" for along_m in shift_m)
        notes.append(f"Moved by ({shift}) m, since Sionna works in single precision. Add that to your positions.")
    sionna_xml.write(scene, path, frequency_hz)
    if frequency_hz is None:
        for material in scene.materials:
            if not sionna_xml.itu_name(material) and any(band.b or band.d for band in material.bands):
                notes.append(f"{material.name} got the values of one frequency. Choose it with --frequency.")
    return notes


def stacked(scenes: Sequence[Scene]) -> Scene:
    """One building with each scene's storeys standing on those of the scene before."""
    if len(scenes) == 1:
        return scenes[0]
    from roomwave.scene.plan import build_scene, plan_from_scene, stack

    lossy = any("plan" not in scene.source for scene in scenes)
    notes = ["A storey from a mesh or a scan keeps its walls, doors, windows, floor and ceiling only."] * lossy
    return build_scene(stack([plan_from_scene(scene) for scene in scenes]), notes)
