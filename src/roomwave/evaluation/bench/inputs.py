"""The benchmark's buildings and positions, and its stopwatch."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from roomwave.scene.generate import generate_building
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Scene

FREQUENCY_HZ = 5.5e9
SIZES = {"small": ("flat", 80, 160), "large": ("offices", 1200, 2400)}  # a kind of building, and its footprint in m²
_FIRST_SEED = 5_000_000  # training draws its seeds from 2^40, so hardly any as low
_ENOUGH_S = 1.0


class Site(NamedTuple):
    scene: Scene
    tx_m: np.ndarray  # [16, 3]
    rx_m: np.ndarray  # [10000, 3]


def site(size: str) -> Site:
    """The first generated building of that size with one storey and plain walls."""
    kind, least_m2, most_m2 = SIZES[size]
    scenes = (generate_building(seed, kind) for seed in count(_FIRST_SEED))
    scene = next(
        scene
        for scene in scenes
        if least_m2 < footprint_m2(scene) < most_m2 and len(scene.storeys) == 1 and not scene.source["flaws"]
    )
    return site_in(scene)


def site_in(scene: Scene) -> Site:
    storey = scene.storeys[0]
    points_m = np.random.default_rng(0).uniform(scene.bounds_m[0], scene.bounds_m[1], (60_000, 3))
    points_m[:, 2] = storey.floor_m + 1.2
    points_m = points_m[indoor_mask(scene, points_m)]
    under_ceiling_m = (0, 0, min(storey.ceiling_m - storey.floor_m - 0.15, 2.6) - 1.2)
    return Site(scene, points_m[:16] + under_ceiling_m, points_m[16:10_016])


def footprint_m2(scene: Scene) -> float:
    return float(np.ptp(scene.bounds_m[:, :2], axis=0).prod())


def installed(module: str) -> bool:
    return find_spec(module) is not None


def seconds(call: Callable[[], Any]) -> float:
    """The median time after one untimed call, which compiles and fills caches: of five calls, or fewer if slow."""
    call()
    times_s: list[float] = []
    while len(times_s) < 5 and sum(times_s) < _ENOUGH_S:
        start = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - start)
    return float(np.median(times_s))
