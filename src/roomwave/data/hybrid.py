"""Converged maps of generated buildings, from which the hybrid engine's network learns."""

from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from roomwave.data.store import Shard
from roomwave.engines.hybrid.maps import windows
from roomwave.physics.antennas import as_antenna
from roomwave.physics.maps.patterns import tabulate
from roomwave.physics.maps.tracer import EFFORTS, MapTracer, without_network
from roomwave.physics.world import World
from roomwave.results.grid import Grid
from roomwave.scene.generate import generate_building, random_case
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.packing import packed, unpacked
from roomwave.scene.scene import Scene

KIND = "hybrid"
# Noisier than `reference`: a label's noise is independent of the input's, so buildings count for more than rays.
LABEL_EFFORT = replace(EFFORTS["reference"], rays=20, most_casts=2, thick_m=0.1, thin_m=0.1, tolerance=0.01)
_MAX_CELLS = 60_000
_LARGE_M2 = 900  # larger buildings cost more to label, and are kept less often in proportion


class Example(NamedTuple):
    tracer: MapTracer
    tx_m: np.ndarray
    grid: Grid
    gain: np.ndarray  # [rows, columns], in the tracer's units
    indoors: np.ndarray  # [rows, columns]


def label(seed: int) -> Shard:
    """One building, one transmitter and one map. The shard holds the scene, so it outlives changes to the generator."""
    rng = np.random.default_rng(seed)
    scene = generate_building(int(rng.integers(2**40)))
    while np.ptp(scene.bounds_m[:, :2], axis=0).prod() * rng.random() > _LARGE_M2:
        scene = generate_building(int(rng.integers(2**40)))
    frequency_hz, tx_m, z_m, cell_m = random_case(scene, rng, _MAX_CELLS)
    details = {"frequency_hz": frequency_hz, "tx_m": tx_m, "antenna": _antenna(rng), "scattering": rng.random() < 0.12}
    if details["scattering"]:
        rough = tuple(replace(material, scattering=rng.uniform(0.1, 0.7)) for material in scene.materials)
        scene = replace(scene, materials=rough)
    # Plans put walls on round numbers, and so on the cells' edges; other files put them anywhere.
    margin_m = cell_m * rng.random(2) * (rng.random() < 0.7) + 3 * (rng.random() < 0.1)
    low_m, high_m = scene.bounds_m[:, :2]
    around_m = np.array([low_m - margin_m, high_m + margin_m])
    *_, (grid, _, _) = windows(around_m, Grid.covering(tuple(around_m.ravel()), z_m, cell_m))
    tracer = _tracer(scene, details)
    traced = tracer.trace(tracer.shoot(np.array(tx_m), z_m, cell_m, LABEL_EFFORT), grid)
    arrays, fields = packed(scene)
    arrays["gain"] = (traced.direct + without_network(traced)).astype(np.float32)
    arrays["indoors"] = indoor_mask(scene, grid.centres_m())
    return Shard(arrays, details | {"grid": astuple(grid), "scene": fields})


def example(shard: Shard) -> Example:
    arrays, details = shard
    tracer = _tracer(unpacked(arrays, details["scene"]), details)
    return Example(tracer, np.array(details["tx_m"]), Grid(*details["grid"]), arrays["gain"], arrays["indoors"])


def _antenna(rng: np.random.Generator) -> str | None:
    if rng.random() < 0.8:
        return None
    pattern, polarisation = rng.choice(["isotropic", "hw_dipole", "tr38901"]), rng.choice(["V", "H", "unpolarised"])
    return f"{pattern},polarisation={polarisation},azimuth={rng.integers(360)},tilt={rng.choice([0, 0, 15, 90])}"


def _tracer(scene: Scene, details: Any) -> MapTracer:
    world, antenna = World(scene, details["frequency_hz"]), details["antenna"]
    patterns = tabulate(as_antenna(antenna) if antenna else None, None, world.wavelength_m)
    return MapTracer(world, patterns, details["scattering"], threads=1)
