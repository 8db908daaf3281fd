"""The ray probe: many rays from one transmitter, tallied on a grid by several threads."""

import math
from dataclasses import dataclass

import numpy as np

from roomwave.kernel import run_chunks
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.rays import PENDING_SHAPE, THICK, THIN, VARIANCE, Guide, Launch, Layer, follow
from roomwave.physics.vectors import Vector
from roomwave.physics.world import World

_NO_REPORT = np.empty((0, 4))
_TALLY_BYTES = 1 << 29  # for all threads together


@dataclass(frozen=True)
class Probe:
    """Rays from one transmitter, aimed for one height. How they fly never depends on the map's crop."""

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
        np.multiply(total[..., VARIANCE], per_m3[0] ** 2, out=gains[VARIANCE])
        return gains
