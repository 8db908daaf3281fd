"""Ray paths from Sionna RT's path solver."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from roomwave.engines import Setup
from roomwave.engines.links import MAX_DEPTH, PathLimits, check_count
from roomwave.engines.sionna.identity import path_identities
from roomwave.engines.sionna.runtime import rt, running
from roomwave.engines.sionna.stage import Stage
from roomwave.errors import InputError
from roomwave.results.channels import unit_vectors
from roomwave.results.rays import Interaction, Rays
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

MIN_CROSSINGS = 3  # allowed for on every link where the caller sets no depth
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 50_000, 12_800_000
_HASH_SLOTS_PER_CANDIDATE = 40
_MOST_HASH_SLOTS = 64_000_000


class _Solver(rt.PathSolver):
    """Sionna's repeatable solver, with room for all of its candidates.

    By itself it drops them silently: when its buffer is full, and when two share a slot of a hash table. Here the
    buffer grows until they fit, and the tables stay far larger than it, which makes the second loss rare.
    """

    _candidate_generator: Any

    def __init__(self) -> None:
        super().__init__(deterministic=True)
        self._generate, self._candidate_generator = self._candidate_generator, self._all_candidates
        self._room = _FEWEST_CANDIDATES

    def _all_candidates(self, **options: Any) -> Any:
        generator = rt.path_solvers.sb_candidate_generator.SBCandidateGenerator
        slots_before = generator.MIN_SPEC_COUNT_SIZE
        try:
            while self._room <= _MOST_CANDIDATES:
                generator.MIN_SPEC_COUNT_SIZE = min(_HASH_SLOTS_PER_CANDIDATE * self._room, _MOST_HASH_SLOTS) + 3
                candidates = self._generate(**options | {"max_num_paths_per_src": self._room})
                if candidates.paths_counter[0] < self._room:
                    return candidates
                self._room *= 4
        finally:
            generator.MIN_SPEC_COUNT_SIZE = slots_before
        raise InputError(
            f"Sionna RT found over {_MOST_CANDIDATES} candidate paths in one call. Lower max_depth or ray_count."
        )


class Engine:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._stage = setup, Stage(setup)
        with running(setup.threads):
            # Both polarisations at both ends give the whole transfer matrix, to which any antenna can be applied.
            both = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="VH")
            self._stage.scene.tx_array = self._stage.scene.rx_array = both

    def rays(
        self,
        tx_m: np.ndarray,
        rx_m: np.ndarray,
        limits: PathLimits,
        *,
        ray_count: int = 100_000,
        links_per_call: int = 4,
    ) -> Iterator[tuple[int, Rays]]:
        check_count("ray_count", ray_count, 1, 20_000_000)
        check_count("links_per_call", links_per_call, 1, 1024)
        with running(self._setup.threads):
            solver, depths = _Solver(), self._depths(tx_m, rx_m, limits)
        for first in range(0, len(rx_m), links_per_call):
            batch = slice(first, first + links_per_call)
            with running(self._setup.threads):
                self._stage.place_transmitter(tx_m)
                self._stage.place_receivers(rx_m[batch])
                depth = int(depths[batch].max())
                found = solver(self._stage.scene, max_depth=depth, samples_per_src=ray_count, **self._stage.effects)
                rays = self._as_rays(found, first)
            yield first + len(rx_m[batch]), _wanted(rays, depths, limits.max_reflections)

    def _depths(self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits) -> np.ndarray:  # [links]
        """Sionna counts a crossing as it does a reflection, so "any number of walls" needs a depth for each link."""
        if limits.max_depth is not None:
            return np.full(len(rx_m), limits.max_depth)
        crossings = self._stage.crossings(tx_m, rx_m, MAX_DEPTH - limits.max_reflections)
        return limits.max_reflections + np.maximum(crossings, MIN_CROSSINGS)

    def _as_rays(self, found: Any, first_link: int) -> Rays:
        # Sionna's arrays are [rx, tx, slot], with [vertex] in front and [rx port], [tx port] between where they apply.
        link, _, slot = np.nonzero(_array(found.tau) > 0)

        def per_path(values: Any) -> np.ndarray:
            return _array(values)[link, 0, slot].astype(float)

        def per_vertex(values: Any) -> np.ndarray:  # [paths, vertex, ...]
            return _array(values)[:, link, 0, slot].swapaxes(0, 1)

        def directions(zenith_rad: Any, azimuth_rad: Any) -> np.ndarray:
            # Just off the pole, a direction keeps the azimuth that its polarisation refers to.
            return unit_vectors(np.stack([per_path(zenith_rad).clip(1e-9, np.pi - 1e-9), per_path(azimuth_rad)], -1))

        real, imaginary = (_array(part)[link, :, 0, :, slot] for part in found.a)
        kinds = per_vertex(found.interactions)
        used = kinds != Interaction.NONE
        interactions, depth = kinds[used].astype(np.int8), used.sum(axis=1)
        points_m = per_vertex(found.vertices)[used].reshape(-1, 3) + self._stage.origin_m
        faces = self._stage.faces(per_vertex(found.objects)[used], per_vertex(found.primitives)[used])
        return Rays(
            link=link + first_link,
            length_m=per_path(found.tau) * SPEED_OF_LIGHT_M_PER_S,
            departure=directions(found.theta_t, found.phi_t),
            arrival=directions(found.theta_r, found.phi_r),
            transfer=real + 1j * imaginary.astype(float),
            identity=path_identities(self._setup.scene, self._stage.origin_m, depth, interactions, points_m, faces),
            depth=depth,
            interactions=interactions,
            points_m=points_m,
            faces=faces,
        )


def _array(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.numpy())


def _wanted(rays: Rays, depths: np.ndarray, max_reflections: int) -> Rays:
    """The paths within the limits, each once, in an order that does not follow Sionna's threads."""
    path_of_vertex = np.repeat(np.arange(len(rays.link)), rays.depth)
    reflections = np.bincount(path_of_vertex[rays.interactions == Interaction.REFLECTION], minlength=len(rays.link))
    power = (np.abs(rays.transfer) ** 2).sum(axis=(1, 2))
    order = np.lexsort((rays.length_m, power, rays.identity, rays.link))
    order = order[((reflections <= max_reflections) & (rays.depth <= depths[rays.link]) & (power > 0))[order]]
    keys = np.stack([rays.link.astype(np.uint64), rays.identity], axis=1)[order]
    return rays.take(order[np.unique(keys, axis=0, return_index=True)[1]])
