"""True paths as episodes, and their Fibonacci-sphere copies (the paper's equation 2)."""

from typing import NamedTuple

import numpy as np
import torch

from roomwave.models.sandwich.angles import to_angles, to_directions
from roomwave.models.sandwich.episodes import Episodes
from roomwave.models.sandwich.links import Links
from roomwave.models.sandwich.tracer import Tracer
from roomwave.physics.mounting import fibonacci_sphere

LATTICE_POINTS = 256


class Augmented(NamedTuple):
    episodes: Episodes
    link: np.ndarray  # [rays]: with `slot`, the true path that each ray comes from
    slot: np.ndarray


def jittered(directions: np.ndarray, sigma_rad: tuple[float, float], random: np.random.Generator) -> np.ndarray:
    """Move each direction's zenith and azimuth by a point of a Fibonacci sphere, with these standard deviations."""
    # Each coordinate of a point on the sphere has a variance of a third.
    lattice_rad = fibonacci_sphere(LATTICE_POINTS)[:, :2] * np.sqrt(3) * sigma_rad
    offsets_rad = lattice_rad[random.integers(LATTICE_POINTS, size=directions.shape[:-1])]
    return to_directions(to_angles(torch.from_numpy(directions)) + torch.from_numpy(offsets_rad)).numpy()


def augmented(
    tracer: Tracer, links: Links, copies: int, sigma_rad: tuple[float, float], random: np.random.Generator
) -> Augmented:
    """Every true path, and then `copies` of each, which keep its types and are cast again along jittered directions."""
    link, slot = (np.tile(index, 1 + copies) for index in np.nonzero(links.valid))
    directions, kinds = links.directions[link, slot], np.pad(links.kinds[link, slot], ((0, 0), (1, 0)))
    true = links.valid.sum()
    directions[true:] = jittered(directions[true:], sigma_rad, random)
    episodes = Episodes(tracer, links.tx_m[link], links.rx_m[link], links.depth)
    for step in range(links.depth + 1):
        rays = np.flatnonzero(~episodes.done)
        episodes.act(rays, kinds[rays, step], directions[rays, step])
    return Augmented(episodes, link, slot)
