"""The ray probe: many rays from one transmitter, tallied on a grid by several threads."""

import math
from dataclasses import dataclass

import numpy as np

from roomwave.kernel import kernel, run_chunks
from roomwave.physics.maps.layer import Layer
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.rays import PENDING_SHAPE, THICK, THIN, VARIANCE, Guide, Launch, follow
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

    def tally(self, layer: Layer, report: np.ndarray = _NO_REPORT) -> np.ndarray:
        """[3, rows, columns]: the gain in the thick slab and in the thin one, and the variance of the first."""
        fans, shape = self.launch.fans, layer.per_m3.shape[1:]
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
        gains = np.empty((3, *shape), np.float32)
        _, total = tallies.popitem()
        for other in tallies.values():
            total += other
        _to_gains(total, layer.per_m3, gains)
        return gains


@kernel
def _to_gains(tally: np.ndarray, per_m3: np.ndarray, gains: np.ndarray) -> None:
    for j in range(tally.shape[0]):
        for i in range(tally.shape[1]):
            gains[THICK, j, i] = tally[j, i, THICK] * per_m3[0, j, i]
            gains[THIN, j, i] = tally[j, i, THIN] * per_m3[1, j, i]
            gains[VARIANCE, j, i] = tally[j, i, VARIANCE] * per_m3[0, j, i] ** 2
