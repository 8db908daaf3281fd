"""`roomwave map`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli import common
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
def command(
    scene: SceneFile,
    tx: Annotated[list[str], typer.Option("--tx", metavar="X,Y,Z", help="A transmitter, in metres. May be repeated.")],
    frequency: common.Frequency,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="A .png, .svg, .pdf, .npz or .csv file. May be repeated.",
            show_default="coverage.png",
        ),
    ] = None,
    power: Annotated[
        float | None, typer.Option("--power", metavar="DBM", help="Show received power for this transmit power.")
    ] = None,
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
    engine: common.EngineName = "hybrid",
    tx_antenna: common.TxAntenna = None,
    rx_antenna: common.RxAntenna = None,
    diffraction: common.Diffraction = False,
    scattering: common.Scattering = False,
    weights: common.Weights = None,
    threads: common.Threads = None,
    as_json: common.Json = False,
) -> None:
    """Draw a coverage map."""
    import numpy as np

    from roomwave.export.maps import check_output
    from roomwave.predictor import Predictor

    outputs = output or [Path("coverage.png")]
    for path in outputs:
        check_output(path, power)
    tx_m = [common.numbers(text, "--tx", "3,4,2.5") for text in tx]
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
    start = time.perf_counter()
    if len(tx_m) == 1:
        coverage = predictor.radio_map(tx_m[0], z, cell, bounds_m, quality)
    else:
        with common.progress("Maps") as advance:
            coverage = predictor.radio_maps(tx_m, z, cell, bounds_m, quality, progress=advance)
    seconds = time.perf_counter() - start
    for path in outputs:
        coverage.save(path, power)

    low, median, high = (np.percentile(coverage.best_gain_db, (5, 50, 95)) + (power or 0.0)).tolist()
    unit, (rows, columns) = "dB" if power is None else "dBm", coverage.grid.shape
    result = {
        "files": outputs,
        "shape": coverage.gain_db.shape,
        "bounds_m": coverage.bounds_m,
        "z_m": coverage.z_m,
        "cell_m": cell,
        "frequency_hz": coverage.frequency_hz,
        "engine": engine,
        "quality": quality,
        "gain_db" if power is None else "rss_dbm": {"p5": low, "median": median, "p95": high},
        "seconds": seconds,
    }
    summary = (
        f"{columns} x {rows} cells of {cell:g} m at z = {coverage.z_m:.2f} m: median {median:.1f} {unit}, "
        f"and 90% of cells from {low:.1f} to {high:.1f} {unit}.\nWrote {', '.join(map(str, outputs))}."
    )
    common.finish(as_json, result, summary)
