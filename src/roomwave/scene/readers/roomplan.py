"""Apple RoomPlan: a captured room or structure, as JSON. Metres, with y up."""

from typing import Any

import numpy as np

from roomwave.scene.labels import label_for
from roomwave.scene.readers.polygons import triangulate
from roomwave.scene.shapes import box, level, quads
from roomwave.scene.soup import OPENING, Group, Soup, placed

_SURFACES = {"walls": "wall", "floors": "floor", "doors": "door", "windows": "window", "openings": OPENING}
_ARC_STEP_RAD = 0.15


def roomplan_soup(capture: dict[str, Any]) -> Soup:
    # A structure lists its merged walls itself, and each room's own again.
    rooms = [capture] if capture.get("walls") else capture.get("rooms", [])
    parts: list[Any] = []
    for room in rooms:
        for key in (*_SURFACES, "objects"):
            for item in room.get(key) or ():
                category = item.get("category", "")
                category = category if isinstance(category, str) else next(iter(category), "")
                label = _SURFACES.get(key) or label_for(category) or "furniture"
                triangles = _object(item, label) if key == "objects" else _surface(item)
                thickness_m = float(item["dimensions"][2]) if key == "walls" else 0
                group = Group(category, "", len(parts), label, thickness_m=thickness_m if thickness_m > 0.01 else None)
                parts.append((placed(triangles, np.array(item["transform"], float).reshape(4, 4).T), group, None))
    return Soup.of(parts)


def _surface(item: dict[str, Any]) -> np.ndarray:
    """A polygon, an arc or a rectangle, in the surface's own x and y."""
    width, height = (float(size) for size in item["dimensions"][:2])
    if len(corners := np.array(item.get("polygonCorners") or [], float).reshape(-1, 3)) >= 3 and not item.get("curve"):
        return corners[triangulate(corners, np.arange(len(corners)), np.array([len(corners)]))[0]]
    if not (curve := item.get("curve")):
        return level(-width / 2, -height / 2, width / 2, height / 2, 0)
    start, end = (_radians(curve[key]) for key in ("startAngle", "endAngle"))
    angles = np.linspace(start, end, min(int(abs(end - start) / _ARC_STEP_RAD), 100) + 2)
    x, z = np.reshape(curve.get("center", (0, 0)), (2, 1)) + curve["radius"] * np.array(
        [np.cos(angles), np.sin(angles)]
    )
    foot, top = (np.column_stack([x, np.full_like(x, y), z]) for y in (-height / 2, height / 2))
    return quads(np.stack([foot[:-1], foot[1:], top[1:], top[:-1]], axis=1))


def _radians(angle: Any) -> float:
    """A number, or a Foundation measurement, whose unit converts to degrees."""
    if not isinstance(angle, dict):
        return float(angle)
    return float(np.radians(angle["value"] * angle["unit"].get("converter", {}).get("coefficient", 1)))


def _object(item: dict[str, Any], label: str) -> np.ndarray:
    half = np.array(item["dimensions"], float) / 2
    return furniture_box(-half, half, label, up=1)


def furniture_box(low: np.ndarray, high: np.ndarray, label: str, up: int) -> np.ndarray:
    """Scans give each piece a box. That of a table or a chair is nearly all air, so only its top or seat stays."""
    sides = box(low, high)
    if label not in ("table", "chair"):
        return sides
    top = sides[(sides[:, :, up] == high[up]).all(axis=1)]
    top[:, :, up] = high[up] if label == "table" else (low[up] + high[up]) / 2
    return top
