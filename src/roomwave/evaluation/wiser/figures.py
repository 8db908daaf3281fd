"""The paper's Figure 4, of maps, and Figure 5, of matched taps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from roomwave.evaluation.wiser.cases import Case, Prediction
from roomwave.evaluation.wiser.metrics import paired_slots
from roomwave.export.figures import COVERAGE_COLOURS, draw_transmitters, draw_walls, new_figure, save_figure
from roomwave.results.taps import Taps

type Shown = Sequence[tuple[Case, Mapping[str, Prediction]]]


def save_figures(folder: Path, shown: Shown) -> None:
    """Each row is the first map, or the first link, of one room: none is picked for its looks."""
    folder.mkdir(parents=True, exist_ok=True)
    if with_maps := [row for row in shown if row[0].map_valid[:1].any()]:
        save_figure(map_figure(with_maps), folder / "figure4-maps.png")
    if with_taps := [row for row in shown if row[0].taps.valid[:1].any()]:
        save_figure(tap_figure(with_taps), folder / "figure5-taps.png")


def map_figure(shown: Shown) -> Figure:
    rows = [
        {"label": case.map_gain_db[0]}
        | {name: answer.map_gain_db[0] for name, answer in answers.items() if answer.map_gain_db is not None}
        for case, answers in shown
    ]
    cells_db = np.concatenate([case.map_gain_db[0][case.map_valid[0]] for case, _ in shown])
    low_db, high_db = np.percentile(cells_db, [1, 99.9])
    figure = new_figure(1.9 * len(rows[0]) + 1, 2.0 * len(rows))
    panels = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for (case, _), maps_db, row in zip(shown, rows, panels, strict=True):
        (tx_m, grid), valid = case.maps[0], case.map_valid[0]
        x0_m, y0_m, x1_m, y1_m = grid.bounds_m
        for (name, gain_db), axes in zip(maps_db.items(), row, strict=True):
            shaded, extent = np.where(valid, gain_db, np.nan), (x0_m, x1_m, y0_m, y1_m)
            image = axes.imshow(shaded, COVERAGE_COLOURS, origin="lower", extent=extent, vmin=low_db, vmax=high_db)
            draw_walls(axes, case.scene.cut(grid.z_m)[0])
            draw_transmitters(axes, tx_m)
            error_db = np.abs(gain_db - maps_db["label"])[valid].mean()
            title = f"{case.labels.name}, z {grid.z_m:.1f} m" if name == "label" else f"{name}: {error_db:.2f} dB"
            axes.set_title(title, fontsize=9, parse_math=False)
            # A little more than the scene, so that its outer walls are whole.
            low_m, high_m = case.scene.bounds_m[:, :2] + [[-grid.cell_m], [grid.cell_m]]
            axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]))
            axes.set_axis_off()
    figure.colorbar(image, ax=panels, label="Path gain (dB)", shrink=0.6, pad=0.02)
    return figure


def tap_figure(shown: Shown) -> Figure:
    rows = [{name: answer.taps for name, answer in answers.items() if answer.taps is not None} for _, answers in shown]
    figure = new_figure(2.4 * len(rows[0]) + 0.8, 2.0 * len(rows) + 0.5)
    panels = figure.subplots(len(rows), len(rows[0]), sharex="row", sharey="row", squeeze=False)
    for (case, _), answers, row in zip(shown, rows, panels, strict=True):
        true = _first(case.taps)
        true_points = np.column_stack([true.delay_ns[0], true.gain_db[0]])[true.valid[0]]
        for (name, taps), axes in zip(answers.items(), row, strict=True):
            ours = _first(taps)
            points = np.column_stack([ours.delay_ns[0], ours.gain_db[0]])
            if ours.valid.any():
                pairs = np.stack([true_points, points[paired_slots(ours, true)[true.valid]]])
                axes.plot(pairs[..., 0], pairs[..., 1], "--", color="grey", linewidth=0.8)
            axes.plot(*true_points.T, "o", color="#2a9d4b", markerfacecolor="none", markersize=8, label="Label")
            axes.plot(*points[ours.valid[0]].T, "x", color="#d1342f", label="Predicted")
            axes.set_title(name, fontsize=9, parse_math=False)
        row[0].set_ylabel(f"{case.labels.name}\nGain (dB)", parse_math=False)
    figure.supxlabel("Delay (ns)", fontsize=10)
    panels[0, 0].legend(fontsize=7)
    return figure


def _first(taps: Taps) -> Taps:
    return Taps(taps.delay_ns[:1], taps.gain_db[:1], taps.valid[:1])
