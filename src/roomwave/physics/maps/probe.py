"""The ray probe: two small pilots find out where the map is weak and which directions get there, then rays follow."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from roomwave.kernel import run_chunks
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.plane import Plane, local_m
from roomwave.physics.maps.rays import FAN_RAYS, PENDING_SHAPE, SQUARES, THICK, THIN, Guide, Launch, Layer, follow
from roomwave.physics.vectors import Vector
from roomwave.physics.world import World

T = dict(a=0.5, r=0.0, c=0.03, split=3, mix=0.3, p1=0.03, p2=0.1, e=0.5, horizon=0.25, perbin=3, floor=-125, blur=1)
_NO_REPORT = np.empty((0, 3))
_TALLY_BYTES = 1 << 29  # for all threads together


@dataclass(frozen=True)
class Probe:
    """Rays from one transmitter, aimed for one height. How they fly depends on the building, never on the map's crop."""

    world: World
    patterns: Patterns
    tx_m: Vector
    launch: Launch
    guide: Guide
    threads: int

    def tally(self, layer: Layer, shape: tuple[int, int], report: np.ndarray = _NO_REPORT) -> np.ndarray:
        """[3, rows, columns]: the gain in the thick slab and in the thin one, and the variance of the first."""
        fans = self.launch.fans
        threads = max(1, min(self.threads, _TALLY_BYTES // (24 * math.prod(shape))))
        chunks = min(fans, max(3 * threads, fans // 24))
        # Sums in float64 differ between orders only far below the float32 that is returned.
        tallies: dict[int, np.ndarray] = {}

        def work(chunk: int, worker: int) -> None:
            if worker not in tallies:
                tallies[worker] = np.zeros((*shape, 3))
            span = chunk * fans // chunks, (chunk + 1) * fans // chunks
            scene = self.world.surfaces, self.patterns, self.tx_m
            follow(*scene, self.launch, self.guide, layer, span, np.empty(PENDING_SHAPE), tallies[worker], report)

        run_chunks(work, chunks, threads)
        _, total = tallies.popitem()
        for other in tallies.values():
            total += other
        per_m3 = 1 / (2 * layer.plane.cell_m**2 * np.array([layer.thick_m, layer.thin_m]))
        gains = np.empty((3, *shape), np.float32)
        np.multiply(total[..., THICK], per_m3[0], out=gains[THICK])
        np.multiply(total[..., THIN], per_m3[1], out=gains[THIN])
        np.multiply(total[..., SQUARES], per_m3[0] ** 2 * 1e12, out=gains[SQUARES])
        return gains


def aim(
    world: World,
    patterns: Patterns,
    tx_m: Vector,
    z_m: float,
    thick_m: float,
    rays: float,
    scattering: bool,
    threads: int,
) -> Probe:
    low_m, high_m = (np.array(local_m(corner_m, world.geometry.origin_m)[:2]) for corner_m in world.scene.bounds_m)
    first_rays = max(rays * T["p1"], 2 * FAN_RAYS)
    area_m2 = float(np.prod(np.maximum(high_m - low_m, 1)))
    cell_m = max(0.7, math.sqrt(area_m2 / min(first_rays * 0.7, 40_000)))
    plane = Plane(*(low_m - 1.5 * cell_m).tolist(), z_m, cell_m)
    columns, rows = ((high_m - low_m) / cell_m + 3.999).astype(int).tolist()
    layer = Layer(plane, thick_m, thick_m, 0.7)
    weakest = 10 ** (T["floor"] / 10) * (4 * math.pi / world.wavelength_m) ** 2
    x_m, y_m = plane.x0_m + (np.arange(columns) + 0.5) * cell_m, plane.y0_m + (np.arange(rows) + 0.5) * cell_m
    square_m2 = (x_m - tx_m[0]) ** 2 + (y_m[:, None] - tx_m[1]) ** 2 + 4.0

    def guided(gain: np.ndarray) -> Guide:
        gain = _blurred(gain.astype(float))
        wide = gain
        for _ in range(2):
            wide = _blurred(wide)
        seen = wide > 0
        gain = np.maximum(gain + 0.01 * wide, weakest)
        excess = gain * square_m2
        typical = np.exp(np.log(excess[seen]).mean()) if seen.any() else 1.0
        shaped = excess / square_m2 ** T["r"] * np.exp(np.log(square_m2).mean()) ** T["r"]
        window = T["c"] * shaped ** T["a"] * typical ** (1 - T["a"])
        inverse = np.zeros_like(gain)
        inverse[1:-1, 1:-1] = 1 / gain[1:-1, 1:-1]
        return Guide(plane, window, inverse, T["split"], scattering)

    flat = Guide(plane, np.full((1, 1), T.get("w0", 1e-6)), np.zeros((1, 1)), T.get("s0", 2), scattering)
    gain = Probe(world, patterns, tx_m, _launch(first_rays, _near_horizon(1, 16), 0.37), flat, threads).tally(
        layer, (rows, columns)
    )[THICK]
    guide = guided(gain)
    if not T["p2"]:
        return Probe(world, patterns, tx_m, _launch(rays, _near_horizon(1, 16), 0.5), guide, threads)
    bins = rays * T["p2"] / T["perbin"]
    heights = int(np.clip(math.sqrt(bins / T.get("aspect", 6)), 6, 64))
    prior = _near_horizon(int(np.clip(bins / heights, 12, 1024)), heights)
    launch = _launch(rays * T["p2"], prior, 0.71)
    report = np.empty((launch.fans * FAN_RAYS, 3))
    second = Probe(world, patterns, tx_m, launch, guide, threads).tally(layer, (rows, columns), report)[THICK]
    guide = guided(0.8 * second + 0.2 * gain)
    ids = report[:, 0].astype(int)
    count, worth, casts = (
        np.bincount(ids, weights, prior.size).reshape(prior.shape)
        for weights in (None, report[:, 1] ** T.get("q", 1), report[:, 2])
    )
    for _ in range(T["blur"]):
        count, worth, casts = _blurred(count), _blurred(worth), _blurred(casts)
    need = ((worth / np.maximum(count, 1e-9)) ** (1 / T.get("q", 1)) / (casts / np.maximum(count, 1e-9) + 1)) ** T[
        "e"
    ] * np.diff(launch.z_edges)
    need = _blurred(need)
    density = T["mix"] * prior + (1 - T["mix"]) * need / max(need.sum(), 1e-300)
    return Probe(world, patterns, tx_m, _launch(rays, density, 0.5), guide, threads)


def _blurred(values: np.ndarray) -> np.ndarray:
    """A 1-2-1 blur along both axes."""
    for _ in range(2):
        padded = np.concatenate([values[:1], values, values[-1:]])
        values = (0.5 * values + 0.25 * (padded[2:] + padded[:-2])).T
    return np.ascontiguousarray(values)


def _z_edges(heights: int) -> np.ndarray:
    """Bins that are thin near the horizon, where a ray stays in the slab for longest."""
    return T["horizon"] * np.sinh(np.linspace(-1, 1, heights + 1) * np.arcsinh(1 / T["horizon"]))


def _near_horizon(azimuths: int, heights: int) -> np.ndarray:
    return np.full((azimuths, heights), 1 / (azimuths * heights))


def _launch(rays: float, density: np.ndarray, seed: float) -> Launch:
    azimuths, heights = density.shape
    height_cdf, azimuth_cdf = np.zeros((azimuths, heights + 1)), np.zeros(azimuths + 1)
    np.cumsum(density, axis=1, out=height_cdf[:, 1:])
    np.cumsum(height_cdf[:, -1], out=azimuth_cdf[1:])
    fans = math.ceil(rays / FAN_RAYS)
    return Launch(fans, _z_edges(heights), azimuth_cdf / azimuth_cdf[-1], height_cdf / height_cdf[:, -1:], seed)
