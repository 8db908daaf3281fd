"""`roomwave check`."""

from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli import common
from roomwave.cli.option_groups import Keywords, takes_engine, takes_plane
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
@takes_engine
@takes_plane
def command(
    *,
    scene: SceneFile,
    tx: Annotated[str, typer.Option("--tx", metavar="X,Y,Z", help="The transmitter, in metres.")],
    frequency: common.Frequency,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture.")] = Path("check.png"),
    plane: Keywords,
    sionna_quality: Annotated[
        str, typer.Option("--sionna-quality", help="The same choice, for Sionna's map.")
    ] = "high",
    engine: Keywords,
    as_json: common.Json = False,
) -> None:
    """Compare our map of your building with Sionna RT's: error, time and a picture."""
    from roomwave.evaluation.cross_check import cross_check
    from roomwave.export.figures import check_picture, save_figure
    from roomwave.predictor import Predictor

    check_picture(output)
    scene.check_is_not(output)
    tx_m = common.numbers(tx, "--tx", "3,4,2.5")
    predictor = Predictor(scene.load(), frequency, **engine)
    with common.progress("Tracing with both programs"):
        check = cross_check(predictor, tx_m, sionna_quality, **plane)
    save_figure(check.plot(), output)

    result = check.figures()
    summary = (
        "Mean error {mae_db:.2f} dB, bias {bias_db:+.2f} dB, and 95% of cells within {p95_db:.1f} dB, "
        "over {scored_cells:,} of {indoor_cells:,} indoor cells.\n"
        "Sionna's own noise is about {sionna_noise_db:.2f} dB; --sionna-quality sets it.\n"
        "roomwave took {seconds:.3f} s, and Sionna RT {sionna_seconds:.1f} s for {sionna_rays:,} rays."
    ).format(**result)
    common.finish(as_json, result | {"files": [output]}, f"{summary}\nWrote {output}.")
