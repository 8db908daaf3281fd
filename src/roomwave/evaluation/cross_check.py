"""One of our maps beside Sionna RT's of the same scene."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import percentile_filter

from roomwave.errors import InputError
from roomwave.physics.mounting import off_surfaces
from roomwave.results.radio_map import RadioMap
from roomwave.scene.indoors import indoor_mask
from roomwave.units import to_db

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from roomwave.predictor import Predictor

WEAKEST_DB = -110.0
STEADY_DB = 3.0  # Sionna's two half-maps must agree this well in a cell, and in most around it, for it to count


@dataclass(frozen=True, eq=False)
class CrossCheck:
    ours: RadioMap
    sionna_db: np.ndarray  # [y, x]; NaN where no ray arrived
    noise_db: np.ndarray  # [y, x]: the likely error of that, from the gap between its two halves
    indoors: np.ndarray  # [y, x]
    seconds: float
    sionna_seconds: float
    sionna_rays: int

    @cached_property
    def scored(self) -> np.ndarray:  # [y, x]
        # Where rays are scarce, the halves agree in some cells by chance, having both missed the same strong ray.
        noise_db = np.maximum(self.noise_db, percentile_filter(self.noise_db, 75, size=5))
        return self.indoors & (self.sionna_db >= WEAKEST_DB) & (2 * noise_db <= STEADY_DB)

    @property
    def difference_db(self) -> np.ndarray:  # [y, x]; NaN where not scored
        return np.where(self.scored, self.ours.gain_db - self.sionna_db, np.nan)

    def figures(self) -> dict[str, Any]:
        errors_db = self.difference_db[self.scored]
        return {
            "mae_db": float(np.abs(errors_db).mean()),
            "bias_db": float(errors_db.mean()),
            "p95_db": float(np.percentile(np.abs(errors_db), 95)),
            "sionna_noise_db": float(self.noise_db[self.scored].mean()),
            "scored_cells": int(self.scored.sum()),
            "indoor_cells": int(self.indoors.sum()),
            "seconds": self.seconds,
            "sionna_seconds": self.sionna_seconds,
            "sionna_rays": self.sionna_rays,
        }

    def plot(self) -> Figure:
        from roomwave.export.figures import draw_layer, draw_transmitters, draw_walls, new_figure
        from roomwave.export.maps import colour_limits_db

        ours, figures = self.ours, self.figures()
        limits_db, reach_db = colour_limits_db(ours.gain_db), max(3.0, float(np.ceil(figures["p95_db"])))
        layers = (
            (f"roomwave ({ours.engine}, {ours.quality})", ours.gain_db, "Path gain (dB)", limits_db, "viridis"),
            (
                f"Sionna RT ({self.sionna_rays / 1e6:.3g} million rays)",
                self.sionna_db,
                "Path gain (dB)",
                limits_db,
                "viridis",
            ),
            (
                f"Difference: {figures['mae_db']:.2f} dB on average",
                self.difference_db,
                "roomwave minus Sionna (dB)",
                (-reach_db, reach_db),
                "RdBu_r",
            ),
        )
        tallness = ours.grid.rows / ours.grid.columns
        stacked = tallness < 0.7
        figure = (
            new_figure(8.5, 3 * max(6.5 * tallness, 1.2) + 2.4)
            if stacked
            else new_figure(16, min(4 * tallness, 9) + 1.2)
        )
        panels = figure.subplots(*((3, 1) if stacked else (1, 3)))
        for axes, (title, values, label, limits, colours) in zip(panels, layers, strict=True):
            draw_layer(axes, values, ours.bounds_m, label, limits, colours)
            draw_walls(axes, ours.walls_m)
            draw_transmitters(axes, ours.tx_m)
            axes.set(title=title, facecolor="0.8")
        figure.supxlabel("Grey: no ray reached the cell, or it is not scored.", fontsize="small")
        return figure


def cross_check(predictor: Predictor, tx_m: Any, sionna_quality: str = "standard", **map_options: Any) -> CrossCheck:
    """Compare `predictor.radio_map(tx_m, **map_options)` with the mean of two independent maps of Sionna's."""
    from roomwave.engines.sionna.maps import Engine

    sionna = Engine(predictor.setup)
    # Each program runs once untimed, since both compile their kernels on first use.
    ours = predictor.radio_map(tx_m, **map_options)
    source_m = off_surfaces(predictor.scene, ours.tx_m[None])[0]
    rays, depth = sionna.effort(sionna_quality, ours.cell_m)
    sionna.traced_gain(source_m, ours.grid, 1000, depth)

    start = time.perf_counter()
    predictor.radio_map(tx_m, **map_options)
    middle = time.perf_counter()
    halves = [sionna.traced_gain(source_m, ours.grid, rays // 2 + 4099 * seed, depth, seed) for seed in (1, 2)]
    end = time.perf_counter()

    mean, indoors = np.mean(halves, axis=0), indoor_mask(predictor.scene, ours.grid.centres_m())
    check = CrossCheck(
        ours=ours,
        sionna_db=np.where(mean > 0, to_db(mean), np.nan),
        noise_db=np.abs(to_db(halves[0]) - to_db(halves[1])) / 2,
        indoors=indoors if indoors.any() else np.ones_like(indoors),
        seconds=middle - start,
        sionna_seconds=end - middle,
        sionna_rays=rays,
    )
    if not check.scored.any():
        raise InputError(
            f"Sionna RT found no cell that is steady and above {WEAKEST_DB:g} dB, so nothing can be compared. "
            "Check the transmitter's position, or raise --sionna-quality."
        )
    return check
