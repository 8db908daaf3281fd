"""Deciding a file's unit and up axis: the reading that gives the most plausible building."""

import math
from typing import NamedTuple

import numpy as np

from roomwave.errors import InputError, unknown
from roomwave.scene.soup import Soup
from roomwave.scene.storeys import PLUMB_LINES, Survey, corner_range
from roomwave.tables import LENGTH_UNITS_M

UNITS_M = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254, "ft": 0.3048}
# Rows are our x, y and z in the file's axes. Each is a rotation, so that nothing is mirrored.
TURNS = {
    "z": np.eye(3),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
}
TURNS |= {f"-{axis}": turn * [[1], [-1], [-1]] for axis, turn in TURNS.items()}
MAX_SIZE_M = 3000.0
_USUAL_HEIGHT_M, _USUAL_SIZE_M = (2.2, 3.6), 200.0
_LOWEST_M, _HIGHEST_ROOM_M, _HIGHEST_HALL_M, _HIGHEST_STATED_M = 1.6, 5.5, 20.0, 60.0
_USUAL_LEAD, _CLEAR_LEAD = 0.05, 0.25  # in the costs of `_cost`: what z, and what any other axis, must win by


class Frame(NamedTuple):
    metres_per_unit: float
    up: str
    notes: tuple[str, ...] = ()

    def applied(self, points: np.ndarray) -> np.ndarray:  # [..., 3]
        return (points.reshape(-1, 3) @ (TURNS[self.up].T * self.metres_per_unit)).reshape(points.shape)


class _Shape(NamedTuple):
    """What a mesh looks like with one axis up, in the file's unit."""

    headroom: float
    sides: tuple[float, float]  # the plan's shorter and longer side
    span: float  # the usual width of a room
    oddness: float  # evidence against this axis that does not depend on the unit
    walled: bool  # whether walls run in more than one direction
    doors: np.ndarray  # [faces, 2]: the height and width of each face that could be a door, a jamb or a lintel

    def has_doors(self, factor: float) -> bool:
        height_m, width_m = self.doors.T * factor
        return bool(np.sum((height_m > 1.95) & (height_m < 2.25) & (width_m < 1.3)) > 1)


def metres_per_unit(units: str | float) -> float:
    name = str(units).strip().lower()
    prefix, metre, _ = name.partition("met")
    name = {"milli": "mm", "centi": "cm"}.get(prefix, name) if metre else name
    try:
        factor = LENGTH_UNITS_M.get(name) or float(name)
    except ValueError:
        factor = math.nan
    if not 0 < factor < math.inf:
        raise unknown("unit", units, UNITS_M, "Or give the metres in one unit, like 0.1.")
    return factor


def unit_name(factor: float) -> str:
    return next((name for name, m in UNITS_M.items() if math.isclose(m, factor, rel_tol=1e-5)), f"{factor:g} m")


def _up_axis(up: str) -> str:
    axis = str(up).strip().lower().removesuffix("up").strip("+_ ").rstrip("-")
    if axis not in TURNS:
        raise unknown("up axis", up, TURNS)
    return axis


def decide_frame(
    soup: Soup,
    origin: np.ndarray,  # where the soup's (0, 0, 0) lies in the file
    name: str,
    units: str | float | None,
    up: str | None,
    stated: tuple[float | None, str | None] = (None, None),
    *,
    trusted: bool = False,  # the format fixes both, so that its files cannot be wrong about them
) -> Frame:
    """The user's word comes first, then the file's if it gives a plausible building, then the only other that does."""
    factor = stated[0] if trusted and units is None else None if units is None else metres_per_unit(units)
    axis = stated[1] if trusted and up is None else None if up is None else _up_axis(up)
    if factor is None or axis is None:
        shapes = {each: _shape(soup, origin, each) for each in ([axis] if axis else ["z", "y", "x"])}
        if any(shape.walled for shape in shapes.values()) and _is_roomy(soup):
            # A header that is wrong about the unit was not filled in with care.
            careful = factor or any(_fits(shape, stated[0] or 0, _HIGHEST_STATED_M) for shape in shapes.values())
            hints = stated if careful else (None, None)
            axis = axis or _likeliest_axis(shapes, name, factor or hints[0], hints[1], bool(factor))
            factor = factor or _only_unit(shapes[axis], name, stated[0])
        else:  # a lone wall or floor, which any reading fits
            axis = axis or stated[1] or "z"
            factor = factor or stated[0] or (1.0 if max(shapes[axis].sides[1], shapes[axis].headroom) < 900 else 0.001)
    notes = (
        f"The unit is {unit_name(factor)}, {_reason(units, stated[0] and unit_name(stated[0]), unit_name(factor))}.",
        f"Up is {axis}, {_reason(up, stated[1], axis)}.",
    )
    return Frame(factor, axis, notes)


def _reason(given: object, stated: object, chosen: str) -> str:
    if given is not None:
        return "as asked"
    if stated == chosen:
        return "as the file says"
    return "judged from the building's shape" + (f", although the file says {stated}" if stated else "")


def _is_roomy(soup: Soup) -> bool:
    """Whether there is more than one wall or slab."""
    corners = soup.triangles[:: len(soup) // 20_000 + 1].reshape(-1, 3)
    spread = np.linalg.eigvalsh((soup.normals * soup.areas[:, None]).T @ soup.normals)
    thin, middle, _ = np.sort(np.ptp(corners @ np.linalg.eigh(np.cov(corners.T))[1], axis=0))
    is_slab = thin < 0.15 * middle and len(soup) <= 12 and thin > 50  # one solid, in millimetres
    return bool(spread[1] > 0.002 * spread[2] and not (is_slab or thin < min(0.35 * middle, _LOWEST_M)))


def _shape(soup: Soup, origin: np.ndarray, axis: str) -> _Shape:
    order = np.abs(TURNS[axis]).argmax(axis=1)
    signs = TURNS[axis].sum(axis=1)
    normals, areas = soup.normals[:, order] * signs, soup.areas
    triangles = soup.triangles[:, :, order] * signs
    survey = Survey(triangles, normals, areas)
    foot = survey.wall_foot()
    last = np.flatnonzero(survey.lengths >= 0.3 * np.nanmax(survey.lengths))[-1]
    top = float(survey.steps[min(last + 1, len(survey.steps) - 1)])
    # A line's headroom is its longest clear stretch. The walls' foot and top stand in for a missing floor and ceiling.
    above = survey.next_z
    closed = np.isfinite(above)
    headrooms, roofed = np.zeros((2, PLUMB_LINES**2))
    np.maximum.at(roofed, survey.lines[closed], (above - survey.z)[closed])
    first = np.diff(survey.lines, prepend=-1) != 0
    np.maximum.at(headrooms, survey.lines, np.where(closed, above, top) - survey.z)
    np.maximum.at(headrooms, survey.lines[first], survey.z[first] - foot)
    met = headrooms > 0
    headroom = float(np.quantile(headrooms[met], 0.6)) if met.mean() > 0.25 else top - foot
    headroom = max(headroom, 1e-9)

    steepness = np.abs(normals[:, 2])
    upright, lying = steepness < 0.3, steepness > 0.95
    slanted = areas[~upright & ~lying].sum() / areas.sum()
    # Floors are level to a small part of a degree, even in a scan, where walls seldom follow an axis so well.
    mean = (normals[lying] * (areas * np.sign(normals[:, 2]))[lying, None]).sum(axis=0)
    tilt_deg = math.degrees(math.atan2(math.hypot(*mean[:2]), mean[2]))
    oddness = 4 * slanted + 0.6 * min(tilt_deg, 1.0) - 0.8 * np.mean(roofed < 0.5 * headroom)
    oddness -= 0.3 * (abs(foot + TURNS[axis][2] @ origin) < 0.08 * headroom)  # most models stand on 0
    if (named := soup.labelled("floor", "ceiling")).any():
        oddness += 1.5 * (1 - areas[named & lying].sum() / areas[named].sum())
    spread = np.linalg.eigvalsh((normals[upright, :2] * areas[upright, None]).T @ normals[upright, :2])
    span = 4 * float(np.prod(survey.size)) / max(survey.wall_length(foot + 0.6 * headroom), 1e-9)
    # Furniture stands on the floor, so more surfaces meet it than the ceiling.
    at_foot, at_top = (survey.wall_length(z) for z in (foot + 0.003 * headroom, top - 0.003 * headroom))
    oddness -= min(max(at_foot / max(at_top, 1e-9) - 1, 0), 0.4)
    low, high = np.array(corner_range(triangles[upright, :, 2])) - foot
    standing, hanging = np.abs(low) < 0.04 * headroom, (high > 0.97 * headroom) & (low > 0.15 * headroom)
    doors = np.column_stack([np.where(standing, high, low), 2 * areas[upright] / (high - low)])
    doors = doors[((standing & (high < 0.95 * headroom)) | hanging) & (doors[:, 1] < doors[:, 0])]
    walled = bool(spread[0] > 0.02 * spread[1])
    size = survey.size if walled else np.ptp(triangles[:, :, :2], axis=(0, 1))  # one wall spans no plan; its floor does
    return _Shape(headroom, (min(size), max(size)), span, float(oddness), walled, doors)


def _fits(shape: _Shape, factor: float, highest_m: float) -> bool:
    return (
        _LOWEST_M <= shape.headroom * factor <= highest_m
        and shape.sides[0] * factor >= 1.2
        and shape.sides[1] * factor <= MAX_SIZE_M
    )


def _cost(shape: _Shape, factor: float) -> float:
    """How unlike a building this reading is. One means about as unlikely as rooms e times too high."""
    height_m = shape.headroom * factor
    off = max(2 * math.log(_USUAL_HEIGHT_M[0] / height_m), math.log(height_m / _USUAL_HEIGHT_M[1]), 0)
    vast = max(math.log(shape.sides[1] * factor / _USUAL_SIZE_M), 0)
    misfit = not _fits(shape, factor, _HIGHEST_STATED_M)
    return shape.oddness + min(off, 2) + min(vast, 2) - 0.4 * shape.has_doors(factor) + 2 * misfit


def _likeliest_axis(shapes: dict[str, _Shape], name: str, factor: float | None, stated: str | None, fixed: bool) -> str:
    if factor:
        unit_costs = {factor: 0.0} if fixed else {**dict.fromkeys(UNITS_M.values(), 1.0), factor: 0.0}
    else:
        unit_costs = {metres: 0.0 if unit in ("m", "mm") else 0.5 for unit, metres in UNITS_M.items()}
    axis_costs = {"z": 0.0, "y": 0.25, "x": 1.5} | ({stated: -0.25 if stated == "y" else -0.4} if stated else {})
    costs = {
        axis: min(_cost(shape, unit) + cost for unit, cost in unit_costs.items())
        + axis_costs[axis]
        + 0.5 * math.log(shape.headroom)  # rooms are seldom higher than they are wide
        for axis, shape in shapes.items()
    }
    best, second = sorted(costs, key=costs.__getitem__)[:2]
    if costs[second] - costs[best] >= (_USUAL_LEAD if best == "z" else _CLEAR_LEAD):
        return best
    if stated in (best, second):
        return str(stated)
    raise InputError(f"{name} could have {best} or {second} up. Say which: --up {best}, or up={best!r} in Python.")


def _only_unit(shape: _Shape, name: str, stated: float | None) -> float:
    stated = stated or (None if shape.walled else 1.0)  # a wall on a floor is an experiment, of any height
    if stated and _fits(shape, stated, _HIGHEST_STATED_M):
        return stated
    fitting = [unit for unit, factor in UNITS_M.items() if _fits(shape, factor, _HIGHEST_HALL_M)]
    usual = [unit for unit in fitting if 2.1 <= shape.headroom * UNITS_M[unit] <= _HIGHEST_ROOM_M]
    if len(with_doors := [unit for unit in fitting if shape.has_doors(UNITS_M[unit])]) == 1:
        # In a unit that is too large, tables pass for doors.
        fitting = with_doors if with_doors[0] in (*usual, "m", "mm") else usual + with_doors
    elif usual:
        # A high reading is a rival only as a hall, or in metres, which most files are in.
        hall = shape.span > 3 * shape.headroom
        fitting = [u for u in fitting if u in usual or (shape.headroom * UNITS_M[u] > 2.1 and (hall or u == "m"))]
    elif common := [unit for unit in fitting if unit in ("m", "mm")]:
        fitting = common
    if len(fitting) == 1:
        return UNITS_M[fitting[0]]
    if fitting:
        readings = " or ".join(f"{unit} (rooms {shape.headroom * UNITS_M[unit]:.1f} m high)" for unit in fitting)
        problem, example = f"could be in {readings}", fitting[0]
    else:
        size = f"{shape.sides[1]:.3g} x {shape.sides[0]:.3g} units, with rooms {shape.headroom:.3g} high"
        problem, example = f"spans {size}, which is no building in any usual unit", "m"
    raise InputError(f"{name} {problem}. Give its unit: --units {example}, or units={example!r} in Python.")
