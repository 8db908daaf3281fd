"""A storey's layers as inline SVG: a small picture for the colours, and lines and text that print sharply."""

import base64
import io
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageColor

from roomwave.planning.floors import Floor, storey_index
from roomwave.planning.layers import LAYERS, Layers, layer_colours
from roomwave.planning.project import Project
from roomwave.scene.scene import Scene

_WIDTH = 1000  # of the longer side, in the drawing's own units
_PIXELS = 1200
_MOST_WALLS = 40_000
_SHORT, _ENOUGH = "#e4572e", "#dcebe1"


class PlanDrawer:
    """Draws one storey. `definitions` holds what its figures share, and must stand in the page once."""

    def __init__(self, project: Project, scene: Scene, floor: Floor) -> None:
        self.floor, self.project = floor, project
        x0_m, y0_m, x1_m, y1_m = floor.grid.bounds_m
        self._corner_m, self._per_m = np.array([x0_m, y1_m]), _WIDTH / max(x1_m - x0_m, y1_m - y0_m)
        self.width, self.height = self._at(np.array([x1_m, y0_m]))
        self._points = [
            (number, *self._at(np.array(point.position_m[:2])))
            for number, point in enumerate(project.access_points, 1)
            if storey_index(scene, point.position_m) == floor.storey
        ]
        segments = self._at(scene.cut(floor.grid.z_m)[0]).reshape(-1, 4)
        longest = np.argsort(-np.hypot(*(segments[:, 2:] - segments[:, :2]).T))[:_MOST_WALLS]
        path = "".join(f"M{a:g} {b:g}L{c:g} {d:g}" for a, b, c, d in segments[longest].round(1))
        self.definitions = f'<path id="walls-{floor.storey}" class="walls" d="{path}"/>'

    def layer(self, layers: Layers, name: str, large: bool = False) -> str:
        style, values = LAYERS[name], layers[name]
        if name == "server":
            colours = layer_colours(name, len(self.project.access_points))
            legend = "<p>Each colour is the area of one access point; grey has none.</p>"
            picture = self._picture(self._enlarged(values + 1, Image.Resampling.NEAREST), colours)
        else:
            colours = layer_colours(name)
            smooth = Image.Resampling.NEAREST if name == "rate" else Image.Resampling.BILINEAR
            picture = self._picture(np.searchsorted(style.steps, self._enlarged(values, smooth), "right"), colours)
            legend = _scale(colours, style.steps)
        return self._figure(f"{style.title}{f', {style.unit}' * bool(style.unit)}", picture, legend, large)

    def shortfall(self, title: str, zone: np.ndarray, enough: np.ndarray) -> str:  # [rows, columns], bool
        classes = self._enlarged(np.where(zone, 1 + enough, 0), Image.Resampling.NEAREST)
        keys = (
            f'<i style="background:{colour}"></i>{word}' for colour, word in ((_ENOUGH, "Enough"), (_SHORT, "Short"))
        )
        legend = f'<p class="keys">{"".join(keys)}</p>'
        return self._figure(title, self._picture(classes, ["#ffffff", _SHORT, _ENOUGH]), legend, False)

    def _at(self, points_m: np.ndarray) -> np.ndarray:
        return (points_m - self._corner_m) * (self._per_m, -self._per_m)

    def _enlarged(self, values: np.ndarray, how: Image.Resampling) -> np.ndarray:
        factor = max(1, _PIXELS // max(values.shape))
        image = Image.fromarray(values[::-1].astype(np.float32))
        return np.asarray(image.resize((image.width * factor, image.height * factor), how))

    def _picture(self, classes: np.ndarray, colours: Sequence[str]) -> str:
        palette = np.array([ImageColor.getrgb(colour) for colour in (*colours, "white")], np.uint8)
        indoors = self._enlarged(self.floor.indoors, Image.Resampling.BILINEAR) > 0.5
        image, file = Image.fromarray(palette[np.where(indoors, classes, -1).astype(int)]), io.BytesIO()
        image.convert("P", palette=Image.Palette.ADAPTIVE).save(file, "PNG")
        data = base64.b64encode(file.getvalue()).decode()
        return f'<image width="{self.width:.1f}" height="{self.height:.1f}" href="data:image/png;base64,{data}"/>'

    def _figure(self, title: str, picture: str, legend: str, large: bool) -> str:
        # Markers and text keep their size on paper, however large the plan is drawn.
        size = max(self.width, self.height * (1.1 if large else 1.0)) / (62 if large else 36)
        radius = size * (0.85 if len(self._points) <= 30 else 0.6)
        markers = "".join(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"/>'
            f'<text x="{x:.1f}" y="{y:.1f}" font-size="{radius * (1.2 if number < 100 else 0.9):.1f}">{number}</text>'
            for number, x, y in self._points
        )
        box = f"{-size:.0f} {-size:.0f} {self.width + 2 * size:.0f} {self.height + 3.2 * size:.0f}"
        return (
            f'<figure class="{"large" if large else "small"}"><figcaption>{escape(title)}</figcaption>'
            f'<svg viewBox="{box}" role="img" aria-label="{escape(title)}" font-size="{size:.1f}">{picture}'
            f'<use href="#walls-{self.floor.storey}"/>{self._zones(size) if large else ""}'
            f'<g class="points">{markers}</g>{self._ruler(size)}</svg>{legend}</figure>'
        )

    def _zones(self, size: float) -> str:
        shapes = []
        for zone in self.project.zones:
            if zone.polygon_m and zone.storey in (None, self.floor.storey):
                corners = self._at(np.array(zone.polygon_m))
                x, y = corners[np.argmin(corners.sum(axis=1))].clip(0) + size * np.array([0.5, 1.3])
                name = escape(zone.name) + " (forbidden)" * (zone.forbidden and zone.name != "Forbidden")
                points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
                shapes.append(f'<polygon points="{points}"/><text x="{x:.0f}" y="{y:.0f}">{name}</text>')
        return f'<g class="zones">{"".join(shapes)}</g>'

    def _ruler(self, size: float) -> str:
        lengths_m = (1, 2, 5, 10, 20, 50, 100, 200, 500)
        length_m = min(lengths_m, key=lambda length_m: abs(length_m * self._per_m - _WIDTH / 7))
        length, y = length_m * self._per_m, self.height + 1.6 * size
        return (
            f'<g class="ruler"><path d="M0 {y - size / 2:.0f}V{y:.0f}H{length:.1f}v{-size / 2:.0f}"/>'
            f'<text x="{length + size / 2:.0f}" y="{y:.0f}">{length_m} m</text></g>'
        )


def _scale(colours: Sequence[str], steps: Sequence[float]) -> str:
    edges = ["", *(f"<b>{signed(step)}</b>" for step in steps)]
    boxes = (f'<span style="background:{colour}">{edge}</span>' for colour, edge in zip(colours, edges, strict=True))
    return f'<div class="scale">{"".join(boxes)}</div>'


def signed(number: float, form: str = "g") -> str:
    return format(number, "z" + form).replace("-", "\N{MINUS SIGN}")
