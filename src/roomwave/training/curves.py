"""Training curves as a table and a picture."""

from pathlib import Path

import numpy as np

from roomwave.files import written_whole
from roomwave.training.checkpoint import Curves

POINTS = 200  # a curve is drawn as at most this many means


def save_curves(folder: Path, curves: Curves) -> None:
    """Write `curves.csv`, with every step, and `curves.png`."""
    from roomwave.export.figures import new_figure, save_figure

    names = sorted(curves)
    steps = np.arange(len(curves["loss"])) + 1
    with written_whole(folder / "curves.csv") as draft:
        table = np.column_stack([steps, *(curves[name] for name in names)])
        np.savetxt(draft, table, "%.7g", ",", header=",".join(["step", *names]), comments="")
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = new_figure(3.6 * columns, 2.6 * rows)
    for place, name in enumerate(names, start=1):
        given = np.flatnonzero(np.isfinite(curves[name]))
        groups = np.array_split(given, min(POINTS, len(given))) if len(given) else []
        axes = figure.add_subplot(rows, columns, place, title=name.replace("_", " "), xlabel="step")
        axes.plot([steps[group].mean() for group in groups], [curves[name][group].mean() for group in groups], ".-")
    save_figure(figure, folder / "curves.png")
