"""What our pictures share: the look, the floor plan, and writing them."""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from roomwave.files import checked_suffix, written_whole
from roomwave.scene.scene import Scene

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
INK = "#1c1f24"
COVERAGE_COLOURS = "viridis"
_DOTS_PER_INCH = 140


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def new_figure(width_in: float = 9.0, height_in: float = 6.0) -> Figure:
    """A figure that needs no screen and leaves pyplot's state alone."""
    return _ShownFigure(figsize=(width_in, height_in), dpi=_DOTS_PER_INCH, layout="compressed")


def plan_figure(bounds_m: tuple[float, float, float, float], panels: int = 1) -> Figure:
    """A figure shaped for `panels` plans of (x0, y0, x1, y1) side by side, each with a colour bar."""
    x0_m, y0_m, x1_m, y1_m = bounds_m
    in_per_m = min(min(8.5, 13 / panels) / (x1_m - x0_m), 7 / (y1_m - y0_m))
    return new_figure(panels * max((x1_m - x0_m) * in_per_m + 1.7, 5.5), max((y1_m - y0_m) * in_per_m + 1.0, 2.8))


def draw_walls(axes: Axes, walls_m: np.ndarray, colour: str = INK) -> None:
    """Segments, [segments, 2, 2], on equal axes in metres."""
    # One broken line draws far faster than a collection of thousands.
    points_m = np.concatenate([walls_m, np.full((len(walls_m), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*points_m.T, color=colour, linewidth=1.1, solid_capstyle="round", zorder=2)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")


def draw_plan(axes: Axes, scene: Scene, z_m: float) -> None:
    draw_walls(axes, scene.cut(z_m)[0])


def draw_layer(
    axes: Axes,
    values: np.ndarray,  # [y, x]
    bounds_m: tuple[float, float, float, float],
    label: str,
    limits: tuple[float, float],
    colours: str = COVERAGE_COLOURS,
) -> AxesImage:
    """A map with its colour bar. The axes keep to its bounds, whatever is drawn on top."""
    x0_m, y0_m, x1_m, y1_m = bounds_m
    low, high = limits
    image = axes.imshow(values, colours, origin="lower", extent=(x0_m, x1_m, y0_m, y1_m), vmin=low, vmax=high)
    axes.set(xlim=(x0_m, x1_m), ylim=(y0_m, y1_m))
    beyond = bool(np.nanmin(values) < low) + 2 * bool(np.nanmax(values) > high)
    axes.figure.colorbar(image, ax=axes, label=label, pad=0.02, extend=("neither", "min", "max", "both")[beyond])
    return image


def draw_transmitters(axes: Axes, tx_m: np.ndarray) -> None:
    x_m, y_m, _ = np.reshape(tx_m, (-1, 3)).T
    axes.plot(x_m, y_m, "^", markersize=10, color="#e5383b", markeredgecolor="white", zorder=5, label="Transmitter")


def check_picture(path: str | Path) -> None:
    checked_suffix(path, "a picture", PICTURE_SUFFIXES)


def save_figure(figure: Figure, path: str | Path) -> None:
    check_picture(path)
    with written_whole(path) as draft:
        figure.savefig(draft)
