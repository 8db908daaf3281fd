"""Paths from two positions alone: the network proposes launches and follows them, and physics makes them exact."""

from collections.abc import Iterator

import numpy as np

from roomwave.engines import Setup
from roomwave.engines.hybrid import paths as exact
from roomwave.engines.links import PathLimits, check_count
from roomwave.engines.sandwich.unsnapped import as_generated
from roomwave.errors import InputError
from roomwave.models.sandwich.episodes import Episodes
from roomwave.models.sandwich.links import unit
from roomwave.models.sandwich.policy import Policy
from roomwave.models.weights import weights_folder
from roomwave.results.rays import Interaction, Rays

SHIPPED = "sandwich"
PROPOSALS = 64
_RAYS_PER_BATCH = 8192
_OUTSIDE_M = 0.05  # a radio on an outer wall may stand just beyond it


class Engine:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.policy = Policy.load(weights_folder(setup.weights, SHIPPED), setup.scene).to(setup.device)
        self.exact = exact.Engine(setup)

    def rays(
        self,
        tx_m: np.ndarray,
        rx_m: np.ndarray,
        limits: PathLimits,
        *,
        proposals: int = PROPOSALS,  # rays a link
        snap: bool = True,  # without it, paths are as generated: those that pass within 0.1 m of the receiver
        random_launches: bool = False,  # a baseline, in place of the network's launches
    ) -> Iterator[tuple[int, Rays]]:
        check_count("proposals", proposals, 1, _RAYS_PER_BATCH)
        self._check(tx_m, rx_m, limits)
        diffraction, size = self.setup.diffraction, _RAYS_PER_BATCH // proposals
        for first in range(0, len(rx_m), size):
            ends_m = rx_m[first : first + size]
            starts_m, link = np.tile(tx_m, (len(ends_m), 1)), np.repeat(np.arange(len(ends_m)), proposals)
            if random_launches:
                launches = _random_directions(ends_m, proposals)
            else:
                launches = self.policy.launches(starts_m, ends_m, proposals, limits.max_reflections, diffraction)
            episodes = self.policy.follow(starts_m[link], ends_m[link], launches.reshape(-1, 3), diffraction)
            if snap:
                rays = self._snapped(episodes, link, tx_m, ends_m, limits, every_prefix=random_launches)
            else:
                rays = as_generated(self.exact, episodes, link, limits)
            yield first + len(ends_m), rays._replace(link=rays.link + first)

    def _check(self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits) -> None:
        low_m, high_m = self.setup.scene.bounds_m
        for name, points_m in (("transmitter", tx_m[None]), ("receiver", rx_m)):
            if (outside := ((points_m < low_m - _OUTSIDE_M) | (points_m > high_m + _OUTSIDE_M)).any(axis=1)).any():
                spans = ", ".join(f"{axis} {a:g} to {b:g}" for axis, a, b in zip("xyz", low_m, high_m, strict=True))
                raise InputError(
                    f"The {name} at {tuple(points_m[outside][0].round(3).tolist())} is outside the scene that SANDWICH "
                    f"was trained on, which spans {spans} m. Move it inside, or use the hybrid engine."
                )
        for name, value in (("max_reflections", limits.max_reflections), ("max_depth", limits.max_depth or 0)):
            if value > self.policy.depth:
                raise InputError(
                    f"{name} is {value}, but these weights know paths of up to {self.policy.depth} interactions. "
                    "Lower it, or train again with --max-depth."
                )

    def _snapped(
        self,
        episodes: Episodes,
        link: np.ndarray,
        tx_m: np.ndarray,
        rx_m: np.ndarray,
        limits: PathLimits,
        every_prefix: bool,
    ) -> Rays:
        """The exact path off each ray's surfaces, and each link's direct path, which needs no proposal."""
        ray, steps = np.arange(len(link)), np.arange(episodes.kinds.shape[1])
        kinds = episodes.kinds
        if every_prefix:
            # A random ray cannot know where to stop, so it is tried with every stop.
            ray = np.tile(ray, len(steps))
            kinds = kinds[ray] * (steps <= np.repeat(steps, len(link))[:, None])
        reflects, bends = kinds == Interaction.REFLECTION, kinds == Interaction.DIFFRACTION
        wanted = (reflects.sum(axis=1) <= limits.max_reflections) & (bends.sum(axis=1) <= self.setup.diffraction)
        ray, reflects, bends = ray[wanted], reflects[wanted], bends[wanted]
        at = bends.argmax(axis=1)
        edge_slot = np.where(bends.any(axis=1), (reflects & (steps < at[:, None])).sum(axis=1), -1)
        faces = np.where(reflects, episodes.faces[ray], -1)[:, 1:-1]
        return self.exact.snap(
            tx_m,
            rx_m,
            np.append(link[ray], np.arange(len(rx_m))),
            np.pad(faces, ((0, len(rx_m)), (0, 0)), constant_values=-1),
            limits.max_depth,
            np.pad(edge_slot, (0, len(rx_m)), constant_values=-1),
            np.concatenate([episodes.points_m[ray, at], rx_m]),
        )


def _random_directions(rx_m: np.ndarray, count: int) -> np.ndarray:  # [links, count, 3]
    """Seeded by each receiver's position, so that batches change nothing."""
    seeds = np.ascontiguousarray(rx_m).view(np.uint64)
    return unit(np.array([np.random.default_rng(seed).normal(size=(count, 3)) for seed in seeds]))
