"""`roomwave map`."""

import time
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
    plane: Keywords,
    engine: Keywords,
    as_json: common.Json = False,
) -> None:
    """Draw a coverage map."""
    import numpy as np

    from roomwave.export.maps import check_output
    from roomwave.predictor import Predictor

    outputs = output or [Path("coverage.png")]
    for path in outputs:
        check_output(path, power)
        scene.check_is_not(path)
    tx_m = [common.numbers(text, "--tx", "3,4,2.5") for text in tx]
    predictor = Predictor(scene.load(), frequency, **engine)
    start = time.perf_counter()
    if len(tx_m) == 1:
        coverage = predictor.radio_map(tx_m[0], **plane)
    else:
        with common.progress("Maps") as advance:
            coverage = predictor.radio_maps(tx_m, **plane, progress=advance)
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
        "cell_m": coverage.cell_m,
        "frequency_hz": coverage.frequency_hz,
        "engine": coverage.engine,
        "quality": coverage.quality,
        "gain_db" if power is None else "rss_dbm": {"p5": low, "median": median, "p95": high},
        "seconds": seconds,
    }
    summary = (
        f"{columns} x {rows} cells of {coverage.cell_m:g} m at z = {coverage.z_m:.2f} m: median {median:.1f} {unit}, "
        f"and 90% of cells from {low:.1f} to {high:.1f} {unit}.\nWrote {', '.join(map(str, outputs))}."
    )
    common.finish(as_json, result, summary)
