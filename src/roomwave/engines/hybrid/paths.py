"""Exact paths by the image method."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from roomwave.engines import Setup
from roomwave.engines.links import PathLimits
from roomwave.kernel import run_chunks
from roomwave.physics import proposals
from roomwave.physics.images import NOTHING, Budget, Candidates, Courses, Turns, solve
from roomwave.physics.mirrors import mirrors_of, sequence_keys
from roomwave.physics.transfer import transfers
from roomwave.results.rays import Rays, starts

# Without max_depth, a large building has thousands of faint paths through its walls. These bound them.
DEEP_FLOOR_DB, DEEP_COUNT = -40.0, 100
_ANY_DEPTH = 10_000
_MAX_LISTED = 10_000  # up to this many sequences are all tried, and no rays are needed
_RAYS = 10_000
_LINKS_PER_BATCH, _MAX_LINKS_PER_CHUNK = 1024, 128


class Engine:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.world, self.geometry = setup, setup.world, setup.world.geometry
        self.mirrors = mirrors_of(self.geometry)
        self._listed: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def rays(self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits) -> Iterator[tuple[int, Rays]]:
        budget, source_m = _budget(limits), tx_m - self.geometry.origin_m
        sequences, keys = self._sequences(source_m, min(limits.max_reflections, budget.max_depth), budget)
        candidates = Candidates.of(self.mirrors, source_m, sequences)

        def trace(links: slice) -> Rays:
            ends_m = rx_m[links] - self.geometry.origin_m
            rays = self._solved(source_m, ends_m, candidates, keys, np.tile((0, len(keys)), (len(ends_m), 1)), budget)
            if limits.max_depth is None:
                rays = _without_faint(rays, budget)
            return rays._replace(link=rays.link + links.start)

        for first in range(0, len(rx_m), _LINKS_PER_BATCH):
            last = min(first + _LINKS_PER_BATCH, len(rx_m))
            yield last, self._in_chunks(trace, first, last)

    def snap(
        self,
        tx_m: np.ndarray,  # [3]
        rx_m: np.ndarray,  # [links, 3]
        link: np.ndarray,  # [proposals]
        faces: np.ndarray,  # [proposals, steps]: the scene's triangles that reflect, in order; -1 is skipped
        max_depth: int | None = None,
    ) -> Rays:
        """The exact paths off the planes of these faces, with the walls that they cross. Each comes once."""
        planes = np.full((len(faces), max(faces.shape[1], 1)), -1, np.int32)
        planes[:, : faces.shape[1]] = self._plane_of_scene_face[faces]
        planes = np.take_along_axis(planes, np.argsort(planes < 0, axis=1, kind="stable"), axis=1)
        keys, depth = sequence_keys(self.mirrors, planes), _ANY_DEPTH if max_depth is None else max_depth
        order = np.lexsort((keys, link))
        order = order[(planes[order] >= 0).sum(axis=1) <= depth]
        order = order[(np.diff(link[order], prepend=-1) != 0) | (keys[order] != np.roll(keys[order], 1))]
        counts = np.bincount(link[order], minlength=len(rx_m))
        ranges = np.column_stack([starts(counts), np.cumsum(counts)])
        source_m, ends_m = tx_m - self.geometry.origin_m, rx_m - self.geometry.origin_m
        candidates = Candidates.of(self.mirrors, source_m, planes[order])
        return self._solved(source_m, ends_m, candidates, keys[order], ranges, Budget(depth, depth, 0.0))

    @cached_property
    def _plane_of_scene_face(self) -> np.ndarray:
        planes = np.full(len(self.setup.scene) + 1, -1, np.int32)  # The last entry serves the index -1.
        planes[self.geometry.faces] = self.mirrors.of_face
        return planes

    def _sequences(self, source_m: np.ndarray, reflections: int, budget: Budget) -> tuple[np.ndarray, np.ndarray]:
        planes = len(self.mirrors.equations)
        if planes * (planes - 1) ** (reflections - 1) <= _MAX_LISTED if reflections and planes else True:
            if reflections not in self._listed:
                self._listed[reflections] = proposals.distinct(
                    self.mirrors, proposals.every_sequence(planes, reflections)
                )
            return self._listed[reflections]
        fan = proposals.Fan(tuple(source_m), _RAYS, _FLAT, reflections, budget)
        return proposals.distinct(self.mirrors, proposals.proposed(self.world, self.mirrors, fan, self.setup.threads))

    def _in_chunks(self, trace: Callable[[slice], Rays], first: int, last: int) -> Rays:
        threads = self.setup.threads
        size = min(_MAX_LINKS_PER_CHUNK, math.ceil((last - first) / (2 * threads - 1 if threads == 1 else 2 * threads)))
        chunks = [slice(start, min(start + size, last)) for start in range(first, last, size)]
        parts: dict[int, Rays] = {}
        run_chunks(lambda chunk, worker: parts.__setitem__(chunk, trace(chunks[chunk])), len(chunks), threads)
        return Rays.joined([parts[chunk] for chunk in range(len(chunks))])

    def _solved(
        self,
        source_m: np.ndarray,
        ends_m: np.ndarray,
        candidates: Candidates,
        keys: np.ndarray,
        ranges: np.ndarray,
        budget: Budget,
    ) -> Rays:
        surfaces, turns = self.world.surfaces, Turns.empty(candidates.planes.shape[1])
        ends_m = np.ascontiguousarray(ends_m)
        courses = Courses.written_by(
            lambda room: solve(
                surfaces, self.mirrors, candidates, tuple(source_m), ends_m, ranges, budget, turns, room
            ),
            1024
            + min(int(np.diff(ranges).sum()), (64 if budget.sure_depth == budget.max_depth else 1024) * len(ends_m)),
        )
        arrival, transfer = transfers(surfaces, self.mirrors, courses)
        carries = np.abs(transfer).max(axis=(1, 2)) ** 2 > NOTHING
        transfer *= (self.world.wavelength_m / (4 * np.pi * courses.length_m))[:, None, None]
        rays = Rays(
            courses.link,
            courses.length_m,
            courses.departure,
            arrival,
            transfer,
            keys[courses.candidate],
            courses.depth,
            courses.interactions,
            courses.points_m + self.geometry.origin_m,
            self.geometry.faces[courses.faces],
        )
        return rays if carries.all() else rays.take(np.flatnonzero(carries))


_FLAT = 0.5


def _budget(limits: PathLimits) -> Budget:
    if limits.max_depth is None:
        return Budget(_ANY_DEPTH, int(limits.max_reflections), 10 ** (DEEP_FLOOR_DB / 10))
    return Budget(int(limits.max_depth), int(limits.max_depth), 0.0)


def _without_faint(rays: Rays, budget: Budget) -> Rays:
    """Keep direct and shallow paths, and the deep ones that matter. No antenna and neither end has a say."""
    power = (rays.transfer.real**2 + rays.transfer.imag**2).sum(axis=(1, 2))
    order = np.lexsort((-power, rays.link))
    first = starts(np.bincount(rays.link))[rays.link[order]]
    strong = (np.arange(len(order)) - first < DEEP_COUNT) & (power[order] >= budget.floor * power[order[first]])
    return rays.take(order[strong | (rays.depth[order] <= budget.sure_depth) | (rays.identity[order] == 0)])
