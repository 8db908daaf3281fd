"""`roomwave check`."""

from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli import common
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
def command(
    scene: SceneFile,
    tx: Annotated[str, typer.Option("--tx", metavar="X,Y,Z", help="The transmitter, in metres.")],
    frequency: common.Frequency,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture.")] = Path("check.png"),
    z: Annotated[
        float | None,
        typer.Option("--z", metavar="METRES", help="The map's height.", show_default="1.2 m above the floor"),
    ] = None,
    cell: Annotated[float, typer.Option("--cell", metavar="METRES", help="The side of a cell.")] = 0.2,
    bounds: Annotated[
        str | None,
        typer.Option("--bounds", metavar="X0,Y0,X1,Y1", help="The area to map.", show_default="the building"),
    ] = None,
    quality: common.Quality = "standard",
    sionna_quality: Annotated[
        str, typer.Option("--sionna-quality", help="The same choice, for Sionna's map.")
    ] = "high",
    engine: common.EngineName = "hybrid",
    tx_antenna: common.TxAntenna = None,
    rx_antenna: common.RxAntenna = None,
    diffraction: common.Diffraction = False,
    scattering: common.Scattering = False,
    weights: common.Weights = None,
    threads: common.Threads = None,
    as_json: common.Json = False,
) -> None:
    """Compare our map of your building with Sionna RT's: error, time and a picture."""
    from roomwave.evaluation.cross_check import cross_check
    from roomwave.export.figures import PICTURE_SUFFIXES, save_figure
    from roomwave.export.paths import checked_suffix
    from roomwave.predictor import Predictor

    checked_suffix(output, "a picture", PICTURE_SUFFIXES)
    tx_m = common.numbers(tx, "--tx", "3,4,2.5")
    bounds_m = None if bounds is None else common.numbers(bounds, "--bounds", "0,0,20,10")
    predictor = Predictor(
        scene.load(),
        frequency,
        engine,
        tx_antenna=tx_antenna,
        rx_antenna=rx_antenna,
        diffraction=diffraction,
        scattering=scattering,
        weights=weights,
        threads=threads,
    )
    with common.progress("Tracing with both programs"):
        check = cross_check(predictor, tx_m, sionna_quality, z_m=z, cell_m=cell, bounds_m=bounds_m, quality=quality)
    save_figure(check.plot(), output)

    result = check.figures()
    summary = (
        "Mean error {mae_db:.2f} dB, bias {bias_db:+.2f} dB, and 95% of cells within {p95_db:.1f} dB, "
        "over {scored_cells:,} of {indoor_cells:,} indoor cells.\n"
        "Sionna's own noise is about {sionna_noise_db:.2f} dB; --sionna-quality sets it.\n"
        "roomwave took {seconds:.3f} s, and Sionna RT {sionna_seconds:.1f} s for {sionna_rays:,} rays."
    ).format(**result)
    common.finish(as_json, result | {"files": [output]}, f"{summary}\nWrote {output}.")
