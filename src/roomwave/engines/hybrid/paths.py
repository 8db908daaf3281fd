"""Exact paths by the image method."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from roomwave.engines import Setup
from roomwave.engines.links import PathLimits
from roomwave.kernel import run_chunks
from roomwave.physics.images import NOTHING, Budget, Candidates, Courses, Turns, solve
from roomwave.physics.mirrors import mirrors_of, sequence_keys
from roomwave.physics.proposals import sequences_from
from roomwave.physics.transfer import with_fields
from roomwave.results.rays import Rays, first_of_each, starts

# Without max_depth, a large building has thousands of faint paths through its walls. These bound them.
DEEP_FLOOR_DB, DEEP_COUNT = -30.0, 64
_ANY_DEPTH = 10_000
_TOUCHING_M = 0.01
_LINKS_PER_CHUNK, _CHUNKS_PER_THREAD = 64, 8  # in a full batch


class Engine:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.world, self.geometry = setup, setup.world, setup.world.geometry
        self.mirrors = mirrors_of(self.geometry)

    def rays(self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits) -> Iterator[tuple[int, Rays]]:
        budget, source_m = _budget(limits), tx_m - self.geometry.origin_m
        reflections = min(int(limits.max_reflections), budget.max_depth)
        sequences, keys = sequences_from(self.world, self.mirrors, source_m, reflections, budget, self.setup.threads)
        candidates = Candidates.of(self.mirrors, source_m, sequences)
        diffracts = self.setup.diffraction and budget.max_depth > 0
        if diffracts:
            from roomwave.physics.diffraction.paths import diffracted_rays, search_detours

            detours = search_detours(self.world, self.mirrors, source_m, reflections > 0 and budget.max_depth > 1)
            # There are far more edges than planes, so only a path with nothing but an edge counts as shallow.
            edge_budget = budget._replace(sure_depth=1) if limits.max_depth is None else budget

        def trace(links: slice) -> Rays:
            ends_m = rx_m[links] - self.geometry.origin_m
            rays = self._reflected(source_m, ends_m, candidates, keys, _all_of(keys, ends_m), budget)
            sure = (rays.depth <= budget.sure_depth) | (rays.identity == 0)
            if diffracts:
                strongest = np.zeros(len(ends_m))
                np.maximum.at(strongest, rays.link, _power(rays))
                ranges = _all_of(detours.keys, ends_m)
                bent = diffracted_rays(
                    self.world, self.mirrors, detours, source_m, ends_m, ranges, edge_budget, strongest
                )
                rays, sure = Rays.joined([rays, bent]), np.concatenate([sure, bent.depth <= edge_budget.sure_depth])
            power = _power(rays)
            if limits.max_depth is None:
                kept = sure | _among_strongest(rays.link, power, budget.floor)
            else:
                kept = ~_touches_a_wall(rays, tx_m, rx_m[links])
            kept &= power > NOTHING
            rays = rays if kept.all() else rays.take(np.flatnonzero(kept))
            return rays._replace(link=rays.link + links.start)

        yield from _in_batches(trace, len(rx_m), self.setup.threads)

    def snap(
        self,
        tx_m: np.ndarray,  # [3]
        rx_m: np.ndarray,  # [links, 3]
        link: np.ndarray,  # [proposals]
        faces: np.ndarray,  # [proposals, steps]: the scene's triangles that reflect, in order; -1 is skipped
        max_depth: int | None = None,
        edge_slot: np.ndarray | None = None,  # [proposals]: how many reflections precede an edge; -1 for no edge
        edge_points_m: np.ndarray | None = None,  # [proposals, 3]: a point on or near that edge
    ) -> Rays:
        """The exact paths off the planes of these faces, with the walls that they cross. Each comes once."""
        planes = np.full((len(faces), max(faces.shape[1], 1)), -1, np.int32)
        planes[:, : faces.shape[1]] = self._plane_of_scene_face[faces]
        planes, depth = _closed_up(planes), _ANY_DEPTH if max_depth is None else int(max_depth)
        bends = np.zeros(len(link), bool) if edge_slot is None else edge_slot >= 0
        allowed, budget = (planes >= 0).sum(axis=1) + bends <= depth, Budget(depth, depth, 0.0)
        source_m, ends_m = tx_m - self.geometry.origin_m, rx_m - self.geometry.origin_m

        keys, chosen = sequence_keys(self.mirrors, planes), np.flatnonzero(allowed & ~bends)
        chosen = chosen[first_of_each(link[chosen], keys[chosen])]
        candidates = Candidates.of(self.mirrors, source_m, planes[chosen])
        rays = self._reflected(source_m, ends_m, candidates, keys[chosen], _own(link[chosen], ends_m), budget)
        if edge_slot is not None and edge_points_m is not None and bends.any():
            from roomwave.physics.diffraction.edges import nearest_edges
            from roomwave.physics.diffraction.paths import Detours, diffracted_rays

            chosen = np.flatnonzero(allowed & bends)
            chosen = chosen[np.argsort(link[chosen], kind="stable")]
            edge = nearest_edges(self.geometry, edge_points_m[chosen] - self.geometry.origin_m)
            chosen, edge = chosen[edge >= 0], edge[edge >= 0]
            early = np.arange(planes.shape[1]) < edge_slot[chosen, None]
            sides = np.where(early, planes[chosen], -1), _closed_up(np.where(early, -1, planes[chosen]))
            detours, ranges = Detours.of(self.world, self.mirrors, source_m, edge, *sides), _own(link[chosen], ends_m)
            bent = diffracted_rays(
                self.world, self.mirrors, detours, source_m, ends_m, ranges, budget, np.zeros(len(rx_m))
            )
            rays = Rays.joined([rays, bent])
        return rays.take(np.flatnonzero(_power(rays) > NOTHING))

    @cached_property
    def _plane_of_scene_face(self) -> np.ndarray:
        planes = np.full(len(self.setup.scene) + 1, -1, np.int32)  # The last entry serves the index -1.
        planes[self.geometry.faces] = self.mirrors.of_face
        return planes

    def _reflected(
        self,
        source_m: np.ndarray,
        ends_m: np.ndarray,
        candidates: Candidates,
        keys: np.ndarray,
        ranges: np.ndarray,
        budget: Budget,
    ) -> Rays:
        given = self.world.surfaces, self.mirrors, candidates, tuple(source_m), np.ascontiguousarray(ends_m), ranges
        turns, usual = Turns.empty(candidates.planes.shape[1]), 1024 if budget.floor else 128
        courses = Courses.written_by(
            lambda room: solve(*given, budget, turns, room), 256 + min(int(np.diff(ranges).sum()), usual * len(ends_m))
        )
        rays = with_fields(self.world, self.mirrors, courses, keys)
        rays.transfer[...] *= (self.world.wavelength_m / (4 * np.pi * rays.length_m))[:, None, None]
        return rays


def _budget(limits: PathLimits) -> Budget:
    if limits.max_depth is None:
        return Budget(_ANY_DEPTH, int(limits.max_reflections), 10 ** (DEEP_FLOOR_DB / 10))
    return Budget(int(limits.max_depth), int(limits.max_depth), 0.0)


def _in_batches(trace: Callable[[slice], Rays], links: int, threads: int) -> Iterator[tuple[int, Rays]]:
    batch = _LINKS_PER_CHUNK * _CHUNKS_PER_THREAD * threads
    for first in range(0, links, batch):
        last = min(first + batch, links)
        size = batch if threads == 1 else min(_LINKS_PER_CHUNK, math.ceil((last - first) / (2 * threads)))
        chunks = [slice(start, min(start + size, last)) for start in range(first, last, size)]
        yield last, _traced(trace, chunks, threads)


def _traced(trace: Callable[[slice], Rays], chunks: list[slice], threads: int) -> Rays:
    parts: dict[int, Rays] = {}
    run_chunks(lambda chunk, worker: parts.update({chunk: trace(chunks[chunk])}), len(chunks), threads)
    return Rays.joined([parts[chunk] for chunk in range(len(chunks))])


def _all_of(keys: np.ndarray, ends_m: np.ndarray) -> np.ndarray:  # [links, 2]
    """The range of candidates for each link, where each tries all."""
    return np.tile((0, len(keys)), (len(ends_m), 1))


def _own(sorted_links: np.ndarray, ends_m: np.ndarray) -> np.ndarray:  # [links, 2]
    """The range of candidates for each link, where each candidate is for one."""
    return np.searchsorted(sorted_links, np.arange(len(ends_m))[:, None] + (0, 1))


def _closed_up(planes: np.ndarray) -> np.ndarray:
    return np.take_along_axis(planes, np.argsort(planes < 0, axis=1, kind="stable"), axis=1)


def _power(rays: Rays) -> np.ndarray:
    """The mean over both polarisations, so that no antenna and neither end has a say in which paths are kept."""
    parts = rays.transfer.view(float).reshape(-1, 8)
    return np.einsum("ij,ij->i", parts, parts) / 2


def _among_strongest(links: np.ndarray, power: np.ndarray, floor: float) -> np.ndarray:
    order = np.lexsort((-power, links))
    first, strong = starts(np.bincount(links))[links[order]], np.empty(len(order), bool)
    strong[order] = (np.arange(len(order)) - first < DEEP_COUNT) & (power[order] >= floor * power[order[first]])
    return strong


def _touches_a_wall(rays: Rays, tx_m: np.ndarray, rx_m: np.ndarray) -> np.ndarray:
    """Sionna drops a path that meets a sheet within 1 cm of an antenna, which is then inside that wall."""
    touches, met = np.zeros(len(rays.link), bool), np.flatnonzero(rays.depth)
    first = starts(rays.depth)[met]
    for vertex, end_m in ((first, tx_m), (first + rays.depth[met] - 1, rx_m.take(rays.link[met], 0))):
        apart_m = rays.points_m.take(vertex, 0) - end_m
        touches[met] |= np.einsum("ij,ij->i", apart_m, apart_m) < _TOUCHING_M**2
    return touches
