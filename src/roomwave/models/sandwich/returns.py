"""The shaped return: a ray's fit to the true paths, and its three penalties (the paper's equations 3 to 6)."""

import math
from typing import NamedTuple

import numpy as np
import torch

from roomwave.models.sandwich.angles import MIN_ERROR_RAD, errors_rad, ray_loss, to_angles
from roomwave.models.sandwich.episodes import RECEIVER_REACH_M, Episodes
from roomwave.models.sandwich.links import Links
from roomwave.results.rays import Interaction

BEST_RETURN = -math.log(MIN_ERROR_RAD)  # that of a true path
OUTBOUND_PENALTY, BEND_PENALTY = 1.0, 10.0
MAX_MISS_M = 3.0  # beyond it the exponential would drown every other term
_STRAIGHT_RAD = 1e-3
_RAYS_AT_ONCE = 4096


class Penalties(NamedTuple):
    """Each is [rays, depth + 1], at the action that earns it, and never above zero."""

    outbound: np.ndarray
    consistency: np.ndarray
    terminal: np.ndarray


def penalties(episodes: Episodes) -> Penalties:
    rays, steps = np.arange(len(episodes))[:, None], np.arange(episodes.depth + 1)
    taken = steps < episodes.segments[:, None]
    last = (steps == episodes.segments[:, None] - 1) & episodes.done[:, None]
    miss_m = episodes.miss_m[:, 1:]
    missed = miss_m >= RECEIVER_REACH_M
    left = (episodes.faces[:, 1:] < 0) & (episodes.edges[:, 1:] < 0)

    kinds, directions = episodes.kinds[:, :-1], episodes.directions[:, :-1]
    straight, mirrored = episodes.onward(rays, steps)
    # Equation 6 compares with the incoming direction, which holds only for walls along the axes. There the two agree.
    askew = (np.abs(directions) - np.abs(mirrored)).min(axis=2).clip(max=0)
    bent = np.vecdot(directions, straight) < math.cos(_STRAIGHT_RAD)
    return Penalties(
        -OUTBOUND_PENALTY * (taken & left & missed),
        askew * (kinds == Interaction.REFLECTION) - BEND_PENALTY * (bent & (kinds == Interaction.TRANSMISSION)),
        -np.exp(np.minimum(miss_m, MAX_MISS_M)) * (last & missed),
    )


def fitness(directions: np.ndarray, links: Links, link: np.ndarray) -> np.ndarray:  # [rays, depth + 1, 3] -> [rays]
    """Minus the angular loss against the nearest true path of each ray's link."""
    best = np.empty(len(link))
    for start in range(0, len(link), _RAYS_AT_ONCE):
        rays = slice(start, start + _RAYS_AT_ONCE)
        used, which = np.unique(link[rays], return_inverse=True)
        true_rad = to_angles(torch.from_numpy(links.directions[used])).float()[which]
        errors = errors_rad(to_angles(torch.from_numpy(directions[rays])).float()[:, None], true_rad)
        best[rays] = -ray_loss(errors, torch.from_numpy(links.segments[link[rays]])).amin(dim=1).numpy()
    return best


def rewards(episodes: Episodes, links: Links, link: np.ndarray) -> np.ndarray:  # [rays, depth + 1]
    """What each action earns. The fit to the true paths is paid at the last action of a finished ray."""
    earned = np.sum(penalties(episodes), axis=0)
    done = np.flatnonzero(episodes.done)
    earned[done, episodes.segments[done] - 1] += fitness(episodes.padded_directions[done], links, link[done])
    return earned


def returns_to_go(earned: np.ndarray) -> np.ndarray:
    return np.cumsum(earned[:, ::-1], axis=1)[:, ::-1]
