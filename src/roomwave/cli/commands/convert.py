from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Json, finish
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
def command(
    scenes: list[SceneFile],
    output: Annotated[Path, typer.Option("--output", "-o", help="Sionna .xml, .glb, .gltf, or a plan's .yaml.")],
    frequency: Annotated[
        str | None, typer.Option("--frequency", "-f", help="For Sionna: the carrier at which the file will be used.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a building for Sionna RT, as glTF or as an editable plan. Several plans stack, lowest first."""
    from roomwave.scene.writers import check_target, save_scene, stacked
    from roomwave.units import checked_frequency_hz

    frequency_hz = None if frequency is None else checked_frequency_hz(frequency)
    check_target(output)
    for each in scenes:
        each.check_is_not(output)
    scene = stacked([each.load() for each in scenes])
    notes = [*(scene.notes if len(scenes) > 1 else ()), *save_scene(scene, output, frequency_hz)]
    result = {"output": output, "triangles": len(scene), "storeys": len(scene.storeys), "notes": notes}
    storeys = f"{len(scene.storeys)} storey{'s' * (len(scene.storeys) > 1)}"
    finish(as_json, result, "\n".join([f"Wrote {output}: {storeys}, {len(scene):,} triangles.", *notes]))
