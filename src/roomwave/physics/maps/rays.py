"""The kernel that follows rays through a building and adds up their tracks around the map's plane."""

import math
from typing import NamedTuple

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.physics.embree import cast
from roomwave.physics.maps.layer import Layer
from roomwave.physics.maps.patterns import Patterns, heard, sent
from roomwave.physics.maps.plane import Plane
from roomwave.physics.slab import Field, at_face, launched, power, tabulated, times, turned
from roomwave.physics.vectors import Vector, along, dot, mirrored, row, scaled, sphere_axes
from roomwave.physics.world import Surfaces

# Rays leave in fans, each a Fibonacci lattice over one slice of azimuth, taken from bottom to top.
FAN_RAYS, _FAN_STRIDE = 144, 89
MAX_DEPTH = 250
PENDING_SHAPE = (MAX_DEPTH + 2, 17)
THICK, THIN, VARIANCE = range(3)  # the channels of a tally

type Span = tuple[float, float]  # of distances along a ray


class Launch(NamedTuple):
    """Where rays are sent, as a density over bins of azimuth and of height z on the unit sphere."""

    fans: int
    z_edges: np.ndarray  # [heights + 1]
    azimuth_cdf: np.ndarray  # [azimuths + 1]
    height_cdf: np.ndarray  # [azimuths, heights + 1]
    seed: float


class Guide(NamedTuple):
    """What a pilot learnt, in coarse cells."""

    plane: Plane
    window: np.ndarray  # [rows, columns]: a ray with less power than this survives only in proportion
    inverse_gain: np.ndarray  # [rows, columns]: what a track there is worth, since errors count in dB
    branches: float  # how many rays one launch may split into; without a limit they explode inside solid walls
    scattering: bool


@inlined
def _drawn(cdf: np.ndarray, start: int, value: float) -> tuple[int, float, float]:
    """The bin that holds `value`, searching up from `start`; the place within it; and its probability."""
    while start < len(cdf) - 2 and cdf[start + 1] <= value:
        start += 1
    share = cdf[start + 1] - cdf[start]
    return start, (value - cdf[start]) / share, share


@inlined
def _coarse(guide: Guide, point_m: Vector) -> tuple[np.uint64, np.uint64]:
    rows, columns = guide.window.shape
    j, i = (point_m[1] - guide.plane.y0_m) / guide.plane.cell_m, (point_m[0] - guide.plane.x0_m) / guide.plane.cell_m
    return np.uint64(min(max(j, 0.0), rows - 1.0)), np.uint64(min(max(i, 0.0), columns - 1.0))


@inlined
def _clipped(enter: float, leave: float, start: float, rate: float, low: float, high: float) -> tuple[float, float]:
    """The part of (enter, leave) in which start + rate * t lies between low and high."""
    inverse = 1 / (rate + 1e-30)
    first, second = (low - start) * inverse, (high - start) * inverse
    return max(enter, min(first, second)), min(leave, max(first, second))


@inlined
def _add_track(
    tally: np.ndarray, layer: Layer, start_m: Vector, direction: Vector, span_m: Span, weight: float, jitter: float
) -> None:
    plane, (rows, columns, _) = layer.plane, tally.shape
    per_m = 1 / plane.cell_m
    x, y, z_m = (start_m[0] - plane.x0_m) * per_m, (start_m[1] - plane.y0_m) * per_m, start_m[2] - plane.z_m
    dx, dy, dz = direction[0] * per_m, direction[1] * per_m, direction[2]
    # The samples are laid along the whole track before it is clipped, so that cropping the map moves none.
    length_m = span_m[1] - span_m[0]
    level = math.sqrt(dx * dx + dy * dy)
    step_m = length_m / (math.floor(length_m * max(level / layer.step_cells, abs(dz) * 0.5 / layer.thin_m)) + 1)
    first_m = span_m[0] + jitter * step_m
    enter_m, leave_m = _clipped(span_m[0], span_m[1], x, dx, 1e-7, columns - 1e-7)
    enter_m, leave_m = _clipped(enter_m, leave_m, y, dy, 1e-7, rows - 1e-7)
    if enter_m >= leave_m:
        return
    amount = weight * step_m
    for sample in range(math.ceil((enter_m - first_m) / step_m), math.ceil((leave_m - first_m) / step_m)):
        at_m = first_m + sample * step_m
        j, i = np.uint64(int(y + dy * at_m)), np.uint64(int(x + dx * at_m))
        height_m = z_m + dz * at_m
        inside = amount * ((-height_m < layer.room_m[j, i, 0]) & (height_m < layer.room_m[j, i, 1]))
        tally[j, i, THICK] += inside
        tally[j, i, THIN] += inside * (abs(height_m) < layer.thin_m)
        tally[j, i, VARIANCE] += inside * inside


@inlined
def _diffuse(field: Field, direction: Vector, facing: Vector, xpd: float, u: float, v: float) -> tuple[Vector, Field]:
    """A Lambertian bounce. The field keeps its theta and phi parts, but for the share `xpd` that swaps."""
    first, second = sphere_axes(facing)
    across, turn = math.sqrt(u), 2 * math.pi * v
    leaving = scaled(facing, math.sqrt(1 - u))
    leaving = along(along(leaving, first, across * math.cos(turn)), second, across * math.sin(turn))
    _, phi, theta = turned(field, direction, sphere_axes(direction)[1])
    kept, swapped = math.sqrt(1 - xpd), math.sqrt(xpd)
    return leaving, launched(
        leaving, times(theta, kept) - times(phi, swapped), times(theta, swapped) + times(phi, kept)
    )


@inlined
def _scrambled(state: np.uint64) -> tuple[np.uint64, float]:
    """The next state of a ray's own generator, and a number from 0 to 1."""
    state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(0x9E3779B97F4A7C15)
    return state, np.int64(state >> np.uint64(11)) * 2.0**-53


@inlined
def _shared_out(branches: float, back: float, on: float) -> tuple[float, float]:
    """Share a ray's branches between its reflected and its passing part. A part with less than one plays roulette.

    `back` and `on` are the parts' powers in windows, which is as many branches as each can use.
    """
    if back + on <= branches:
        return back, on
    # Sharing in proportion to power would starve the rooms behind walls.
    share = 1 / (1 + math.sqrt(back / on))
    branches_on = min(max(share * branches, branches - back), on)
    return branches - branches_on, branches_on


@inlined
def _put(slot: np.ndarray, start_m: Vector, direction: Vector, field: Field, history: tuple[float, ...]) -> None:
    slot[0], slot[1], slot[2] = start_m
    slot[3], slot[4], slot[5] = direction
    slot[6], slot[7], slot[8] = field[0]
    slot[9], slot[10], slot[11], slot[12] = field[1].real, field[1].imag, field[2].real, field[2].imag
    slot[13], slot[14], slot[15], slot[16] = history


@kernel
def follow(
    surfaces: Surfaces,
    patterns: Patterns,
    tx_m: Vector,
    launch: Launch,
    guide: Guide,
    layer: Layer,
    fans: tuple[int, int],  # the first, and the one after the last
    pending: np.ndarray,  # PENDING_SHAPE, scratch
    tally: np.ndarray,  # [rows, columns, 3], added to: solid angle x power x length
    report: np.ndarray,  # [rays, 4] or empty, written: place among the azimuth and the height bins, worth, casts
) -> None:
    """Follow every reflected ray of some fans. The direct path is left out, since it is computed exactly."""
    rays, modes = launch.fans * FAN_RAYS, len(patterns.tx)
    azimuths, heights = len(launch.azimuth_cdf) - 1, len(launch.z_edges) - 1
    for fan in range(fans[0], fans[1]):
        first_azimuth, _, _ = _drawn(launch.azimuth_cdf, 0, fan / launch.fans)
        rise = (launch.seed + fan * 0.6180339887498949) % 1
        for rank in range(FAN_RAYS):
            ray = fan * FAN_RAYS + rank * _FAN_STRIDE % FAN_RAYS
            azimuth, around, azimuth_share = _drawn(launch.azimuth_cdf, first_azimuth, (ray + launch.seed) / rays)
            height, up, height_share = _drawn(launch.height_cdf[azimuth], 0, (rank + rise) / FAN_RAYS)
            z_step = launch.z_edges[height + 1] - launch.z_edges[height]
            z, turn = launch.z_edges[height] + up * z_step, 2 * math.pi * (azimuth + around) / azimuths
            level = math.sqrt(max(1 - z * z, 0.0))
            direction = level * math.cos(turn), level * math.sin(turn), z
            solid_angle = modes * 2 * math.pi / azimuths * z_step / (rays * azimuth_share * height_share)

            state, _ = _scrambled(np.uint64(ray) + np.uint64(launch.seed * 2.0**52))
            # One number decides all of a ray's choices, stretched after each. Neighbours then share outcomes evenly.
            luck = (ray * 0.41421356237309515 + launch.seed) % 1
            _put(
                pending[0],
                tx_m,
                direction,
                sent(patterns.tx, (rank + fan) % modes, direction),
                (luck, guide.branches, 0.0, 0.0),
            )
            waiting, worth, casts = 1, 0.0, 0
            while waiting:
                waiting -= 1
                slot = pending[waiting]
                start_m, direction = (slot[0], slot[1], slot[2]), (slot[3], slot[4], slot[5])
                field = (slot[6], slot[7], slot[8]), complex(slot[9], slot[10]), complex(slot[11], slot[12])
                luck, branches, depth, bounces = slot[13], slot[14], slot[15], slot[16]
                length_m, face = cast(surfaces.handle, start_m, direction, 1e4)
                casts += 1
                state, jitter = _scrambled(state)

                height_m = start_m[2] - layer.plane.z_m
                span_m = _clipped(0.0, length_m, height_m, direction[2], -layer.thick_m, layer.thick_m)
                if bounces and span_m[0] < span_m[1]:
                    gain = heard(patterns.rx, field, direction)
                    _add_track(tally, layer, start_m, direction, span_m, solid_angle * gain, jitter)
                    if len(report):
                        worth += _worth(guide, start_m, direction, span_m, gain)
                if face < 0 or depth == MAX_DEPTH:
                    continue

                hit_m = along(start_m, direction, length_m)
                normal, slab = row(surfaces.normals, face), surfaces.slabs[face]
                cos = dot(direction, normal)
                facing = scaled(normal, -math.copysign(1.0, cos))
                axis, te, tm = at_face(field, direction, normal)
                back_te, back_tm, on_te, on_tm = tabulated(surfaces.table, slab, min(abs(cos), 1.0))
                back_te, back_tm, on_te, on_tm = te * back_te, tm * back_tm, te * on_te, tm * on_tm
                diffuse = surfaces.scattering[slab] ** 2
                kept = 1.0 if guide.scattering else 1 - diffuse
                back, on = kept * (power(back_te) + power(back_tm)), power(on_te) + power(on_tm)

                window = guide.window[_coarse(guide, hit_m)]
                branches_back, branches_on = _shared_out(branches, back / window, on / window)
                odds_back, odds_on = min(branches_back, 1.0), min(branches_on, 1.0)
                if 1 - luck <= odds_on:
                    gain = 1 / math.sqrt(odds_on)
                    start_m = along(hit_m, facing, -surfaces.offset_m)
                    onward = axis, times(on_te, gain), times(on_tm, gain)
                    history = 1 - (1 - luck) / odds_on, max(branches_on, 1.0), depth + 1, bounces
                    _put(pending[waiting], start_m, direction, onward, history)
                    waiting += 1
                if luck < odds_back:
                    gain = math.sqrt(kept / odds_back)
                    # Stepping back along the ray as well keeps it out of the other wall of a corner.
                    start_m = along(
                        along(hit_m, facing, surfaces.offset_m), direction, -min(surfaces.offset_m, length_m)
                    )
                    field = axis, times(back_te, gain), times(back_tm, gain)
                    direction = mirrored(direction, normal)
                    if guide.scattering:
                        state, chance = _scrambled(state)
                        if chance < diffuse:
                            state, turn = _scrambled(state)
                            direction, field = _diffuse(
                                field, direction, facing, surfaces.xpd[slab], chance / diffuse, turn
                            )
                    history = luck / odds_back, max(branches_back, 1.0), depth + 1, bounces + 1
                    _put(pending[waiting], start_m, direction, field, history)
                    waiting += 1
            if len(report):
                report[ray, 0], report[ray, 1] = (azimuth + around) / azimuths, (height + up) / heights
                report[ray, 2], report[ray, 3] = worth, casts


@inlined
def _worth(guide: Guide, start_m: Vector, direction: Vector, span_m: Span, gain: float) -> float:
    """The relative variance that a track brings to the map. The guide's outermost cells are worth nothing."""
    length_m = min(span_m[1] - span_m[0], guide.plane.cell_m * max(guide.window.shape))
    samples = int(length_m / guide.plane.cell_m) + 1
    total = 0.0
    for sample in range(samples):
        point_m = along(start_m, direction, span_m[0] + (sample + 0.5) / samples * length_m)
        total += guide.inverse_gain[_coarse(guide, point_m)] ** 2
    return total * gain * gain * length_m / samples
