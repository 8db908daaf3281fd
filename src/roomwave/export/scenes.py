"""The picture of an imported building: a plan of each storey and a view from above, coloured by material."""

import math
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from roomwave.export.figures import new_figure
from roomwave.physics.world import Geometry
from roomwave.scene.completion import polygon_of
from roomwave.scene.indoors import footprints
from roomwave.scene.scene import Scene
from roomwave.scene.sheets.panels import flat_triangles
from roomwave.scene.storeys import Storey

MAX_STOREYS = 5
_CUT_M = 1.2
_PIXELS = 700
_COLOURS = {
    "concrete": "#7d848c", "brick": "#b5523b", "plasterboard": "#d9b84a", "wood": "#9c6b3c", "glass": "#3fb3e6",
    "metal": "#5b3f9e", "chipboard": "#e08e45", "plywood": "#c7a17a", "marble": "#4caf93", "ceiling_board": "#e58fb0",
}  # fmt: skip


def scene_figure(scene: Scene, title: str) -> Figure:
    spare = colormaps["Dark2"]
    colours = np.array(
        [to_rgb(_COLOURS.get(each.name) or spare(i % spare.N)) for i, each in enumerate(scene.materials)]
    )
    shown = np.unique(np.linspace(0, len(scene.storeys) - 1, MAX_STOREYS).round().astype(int)).tolist()
    width_m, depth_m = np.ptp(scene.bounds_m, axis=0)[:2].clip(1)
    columns = min(len(shown) + 1, 3)
    rows = math.ceil((len(shown) + 1) / columns)
    figure = new_figure(6.2 * columns**0.9 + 1, rows * np.clip(5.2 * depth_m / width_m, 3.5, 7) + 1.3)
    figure.set_layout_engine("constrained", h_pad=0.15)
    for panel, index in enumerate(shown, 1):
        _draw_storey(figure.add_subplot(rows, columns, panel), scene, index, colours)
    view = figure.add_subplot(rows, columns, len(shown) + 1, title="From the south-west, without the roof")
    view.imshow(_cutaway(scene, scene.storeys[-1], colours))
    view.set_axis_off()
    handles = [Patch(color=colour, label=each.name) for each, colour in zip(scene.materials, colours, strict=True)][:24]
    legend = figure.legend(handles=handles, loc="outside right center", frameon=False)
    for text in (*legend.get_texts(), figure.suptitle(title)):
        text.set_parse_math(False)
    return figure


def _draw_storey(axes: Axes, scene: Scene, index: int, colours: np.ndarray) -> None:
    raster, storeys = footprints(scene)
    indoors_m = flat_triangles(polygon_of(storeys[index].indoors, raster))
    axes.add_collection(PolyCollection(list(indoors_m), color="#eef0f2", linewidths=0.3))
    floor_m, ceiling_m = scene.storeys[index]
    (x0_m, y0_m, _), (x1_m, y1_m, _) = scene.bounds_m + np.array([[-0.5], [0.5]])
    points_per_m = 350 / max(x1_m - x0_m, y1_m - y0_m)
    for height_m, opacity in ((0.4, 0.3), (min(_CUT_M, (ceiling_m - floor_m) / 2), 1.0)):  # low furniture is faint
        segments_m, faces = scene.cut(floor_m + height_m)
        widths = (scene.thickness_m[faces] * points_per_m).clip(0.9, 8)
        lines = LineCollection(
            list(segments_m), colors=colours[scene.material_ids[faces]], linewidths=widths, alpha=opacity
        )
        axes.add_collection(lines)
    axes.set(aspect="equal", xlim=(x0_m, x1_m), ylim=(y0_m, y1_m), xlabel="x (m)", ylabel="y (m)")
    axes.set_title(f"Storey {index + 1}: z = {floor_m:z.2f} to {ceiling_m:z.2f} m")
    axes.ticklabel_format(useOffset=False, style="plain")


def _cutaway(scene: Scene, top: Storey, colours: np.ndarray) -> np.ndarray:  # [rows, columns, 3]
    roof = (scene.triangles_m[:, :, 2].min(axis=1) > top.ceiling_m - 0.4) & (np.abs(scene.normals[:, 2]) > 0.3)
    if not roof.all():
        scene = replace(
            scene, triangles_m=np.where(roof[:, None, None], scene.triangles_m[~roof][0, 0], scene.triangles_m)
        )
    geometry = Geometry(scene)
    ahead = np.array([0.3, 0.5, -0.81]) / np.linalg.norm([0.3, 0.5, -0.81])
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    camera = np.array([right, np.cross(ahead, right), ahead])
    seen_m = scene.triangles_m.reshape(-1, 3) @ camera.T
    low_m, high_m = seen_m.min(axis=0) - 0.1, seen_m.max(axis=0) + 0.1
    step_m = (high_m - low_m)[:2].max() / _PIXELS
    x_m, y_m = np.meshgrid(*(np.arange(low_m[axis], high_m[axis], step_m) for axis in (0, 1)))
    origins_m = np.column_stack([x_m.ravel(), y_m.ravel(), np.full(x_m.size, low_m[2])]) @ camera
    _, hits = geometry.first_hits(origins_m, np.broadcast_to(ahead, origins_m.shape))
    light = np.abs(geometry.normals[hits] @ (0.25, 0.62, -0.74))[:, None]
    image = (0.25 + 0.75 * colours[scene.material_ids[geometry.faces[hits]]]) * (0.55 + 0.6 * light)
    return np.where(hits[:, None] >= 0, image.clip(0, 1), 1).reshape(*x_m.shape, 3)
