"""Drawing a map's settings for a generated building."""

from typing import NamedTuple

import numpy as np
import shapely

from roomwave.errors import InputError
from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.outlines import point_in
from roomwave.scene.scene import Scene

_BANDS_GHZ = {(2.0, 7.2): 70, (0.4, 2.0): 10, (7.2, 24.0): 6, (24.0, 40.0): 7, (40.0, 100.0): 7}


class Case(NamedTuple):
    frequency_hz: float
    tx_m: tuple[float, float, float]
    z_m: float
    cell_m: float


def random_case(scene: Scene, rng: np.random.Generator, max_cells: int = 160_000) -> Case:
    """Mostly everyday settings, and now and then any. A map of the whole scene has at most about `max_cells`."""
    dice = Dice(int(rng.integers(2**63)))
    frequency_hz = next(hz for _ in range(1000) if _is_defined(scene, hz := _frequency_hz(dice)))
    floor_m, ceiling_m = storey = dice.choice(scene.storeys)
    tall_m = ceiling_m - floor_m
    heights_m = {
        tall_m - dice.log_uniform(0.03, 0.6): 4,
        dice.uniform(1.0, min(2.6, tall_m - 0.1)): 4,
        dice.uniform(0.05, tall_m - 0.05): 2,
    }
    tx_m = _open_spot_m(dice, scene, floor_m + dice.pick(heights_m))
    if dice.chance(0.35):
        floor_m, ceiling_m = storey = dice.choice(scene.storeys)
    z_m = floor_m + (dice.uniform(0.8, 1.7) if dice.chance(0.8) else dice.uniform(0.05, ceiling_m - floor_m - 0.05))
    if dice.chance(0.06) and storey == scene.storey_at(tx_m):
        z_m = tx_m[2]
    cell_m = dice.pick({0.2: 3, dice.lognormvariate(np.log(0.2), 0.4): 4, dice.log_uniform(0.05, 1): 3})
    size_m = np.ptp(scene.bounds_m[:, :2], axis=0)
    finest_m = max(0.05, np.sqrt(size_m.prod() / max_cells))
    return Case(frequency_hz, tx_m, z_m, float(max(min(cell_m, 1, size_m.max() / 12), finest_m)))


def _frequency_hz(dice: Dice) -> float:
    return 1e9 * dice.log_uniform(*dice.pick(_BANDS_GHZ))


def _is_defined(scene: Scene, frequency_hz: float) -> bool:
    try:
        for material in scene.materials:
            material.properties(frequency_hz)
    except InputError:
        return False
    return True


def _open_spot_m(dice: Dice, scene: Scene, z_m: float) -> tuple[float, float, float]:
    """A point indoors, now and then beside a wall or just outside, and not shut in a rack or in a hollow wall."""
    rings_m = scene.source.get("outline_m") or [shapely.box(*scene.bounds_m[:, :2].ravel()).exterior]
    area = shapely.Polygon(rings_m[0], rings_m[1:])
    if dice.chance(0.02):
        area = area.buffer(3).difference(area)
    lines_m, faces = scene.cut(z_m)
    starts, ends = (lines_m @ (1, 1j)).T
    is_wall = np.array([label in ("wall", "door", "window") for label in scene.labels])[scene.label_ids[faces]]
    headings = np.exp(1j * (np.arange(8) * np.pi / 4 + 0.1))[:, None]
    for _ in range(50):
        spot = complex(*point_in(dice, area))
        # Turned so that each heading runs along +x, a line is met where it crosses y = 0.
        start, end = (starts - spot) / headings, (ends - spot) / headings
        crosses = start.imag * end.imag < 0
        ahead_m = (start.real * end.imag - end.real * start.imag) / np.where(crosses, end.imag - start.imag, 1)
        ahead_m = np.where(crosses & (ahead_m > 0), ahead_m, np.inf)
        free_m = ahead_m.min(axis=1, initial=np.inf)
        is_boxed = (ahead_m[:, ~is_wall].min(axis=1, initial=np.inf) == free_m).all() and np.isfinite(free_m).all()
        if not is_boxed and (free_m[:4] + free_m[4:]).min() > 0.7 and free_m.min() > 0.03:
            if free_m.min() < 3 and dice.chance(0.15):
                spot += headings[free_m.argmin(), 0] * max(free_m.min() - dice.uniform(0.04, 0.3), 0)
            break
    return float(spot.real), float(spot.imag), z_m
