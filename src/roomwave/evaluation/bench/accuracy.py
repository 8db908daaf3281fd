"""A map's error against its time, for each quality and for Sionna RT."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import distance_transform_edt

from roomwave.evaluation.bench.inputs import FREQUENCY_HZ, SIZES, footprint_m2, installed, seconds, site
from roomwave.evaluation.cross_check import WEAKEST_DB
from roomwave.predictor import Predictor
from roomwave.scene.indoors import indoor_mask
from roomwave.units import to_db

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIONNA_RAYS, _SIONNA_DEPTHS = (100_000, 1_000_000, 10_000_000), (6, 12, 24)


def rows() -> Iterator[dict[str, Any]]:
    """Errors are taken from the `reference` map, which uses no network, on indoor cells above -110 dB."""
    for size in SIZES:
        scene, (tx_m, *_), _ = site(size)
        predictor = Predictor(scene, FREQUENCY_HZ)
        truth = predictor.radio_map(tx_m, quality="reference")
        scored = indoor_mask(scene, truth.grid.centres_m()) & (truth.gain_db > WEAKEST_DB)
        runs = {
            ("roomwave", quality): partial(_our_db, predictor, tx_m, quality)
            for quality in ("draft", "standard", "high")
        }
        if installed("sionna"):
            from roomwave.engines.sionna.maps import Engine

            trace = partial(Engine(predictor.setup).traced_gain, tx_m, truth.grid)
            for rays in _SIONNA_RAYS:
                for depth in _SIONNA_DEPTHS:
                    runs["Sionna RT", f"{rays / 1e6:g}M rays, depth {depth}"] = partial(trace, rays, depth)
        for (program, setting), run in runs.items():
            results: list[np.ndarray] = []
            time_s = seconds(partial(_keep, results, run))
            gain_db = results[-1] if program == "roomwave" else _filled_db(results[-1])
            error_db = np.abs(np.maximum(gain_db, WEAKEST_DB - 10) - truth.gain_db)[scored].mean()
            name = f"{scene.source['kind']}, {footprint_m2(scene):,.0f} m²"
            yield {"input": name, "program": program, "setting": setting, "time_s": time_s, "mae_db": float(error_db)}


def _our_db(predictor: Predictor, tx_m: np.ndarray, quality: str) -> np.ndarray:
    return predictor.radio_map(tx_m, quality=quality).gain_db


def _keep(results: list[np.ndarray], run: partial[np.ndarray]) -> None:
    results.append(run())


def _filled_db(gain: np.ndarray) -> np.ndarray:
    """A cell that no ray reached takes the nearest value, which is kinder to Sionna than leaving it empty."""
    return to_db(gain[tuple(distance_transform_edt(gain == 0, return_distances=False, return_indices=True))])


def plot(measured: Sequence[dict[str, Any]]) -> Figure:
    """For Sionna, only the settings that no quicker one beats."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    from roomwave.export.figures import new_figure

    figure, names = new_figure(10, 4), list(dict.fromkeys(row["input"] for row in measured))
    panels = figure.subplots(1, len(names), sharex=True, sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        for program, colour in (("roomwave", "#1f77b4"), ("Sionna RT", "#7a7f87")):
            own = sorted(
                (row for row in measured if (row["input"], row["program"]) == (name, program)),
                key=lambda row: row["time_s"],
            )
            best = [
                row for index, row in enumerate(own) if all(row["mae_db"] < other["mae_db"] for other in own[:index])
            ]
            if best:
                axes.loglog(
                    [row["time_s"] for row in best], [row["mae_db"] for row in best], "o-", color=colour, label=program
                )
            for row in best if program == "roomwave" else ():
                axes.annotate(
                    row["setting"], (row["time_s"], row["mae_db"]), (7, 2), textcoords="offset points", color=colour
                )
        axes.set(title=name, xlabel="Time for one map (s)")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Mean absolute error (dB)")
    panels[0].legend(loc="upper right")
    return figure
