from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Json, finish
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
def command(
    scene: SceneFile,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A picture: PNG, JPEG, SVG or PDF.")] = None,
    frequency: Annotated[
        str | None, typer.Option("--frequency", "-f", help="Also check the materials' ranges at this carrier.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show how a building was read: its size, units, storeys, materials and every guess."""
    from roomwave.files import check_writable
    from roomwave.scene.summary import summary_of, summary_text
    from roomwave.units import checked_frequency_hz

    frequency_hz = None if frequency is None else checked_frequency_hz(frequency)
    if output:
        check_writable(output)
        scene.check_is_not(output)
    building = scene.load()
    summary = summary_of(building, frequency_hz)
    if output:
        from roomwave.export.figures import save_figure
        from roomwave.export.scenes import scene_figure

        save_figure(scene_figure(building, Path(scene.path).name), output)
    last_line = f"Wrote {output}." if output else "Add -o scene.png for a picture."
    finish(as_json, {**summary, "picture": output}, f"{summary_text(summary)}\n{last_line}")
