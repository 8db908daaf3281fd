"""The metrics. A seeded ray starts along the launch of one indirect true path, in the order of `indirect`."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from roomwave.models.sandwich.angles import MIN_ERROR_RAD, errors_rad, step_weights, to_angles
from roomwave.models.sandwich.links import Links

KL_BIN_DB = 2.0
_SAME_LENGTH_M, _SAME_DIRECTION = 5e-3, 1e-2


class Seeded(NamedTuple):
    directions: np.ndarray  # [rays, depth + 1, 3], with the last one repeated in the places that are left
    segments: np.ndarray  # [rays]


def seeded_errors_rad(rays: Seeded, links: Links) -> tuple[np.ndarray, np.ndarray]:  # [rays] twice
    """Each ray's summed error against its own true path, and over how many segments.

    The given launch does not count. Where one of the two ends before the other, it is taken to fly straight on.
    """
    true_rad = to_angles(torch.from_numpy(links.directions[links.indirect]))
    errors = errors_rad(to_angles(torch.from_numpy(rays.directions)), true_rad).numpy()[:, 1:]
    counts = np.maximum(rays.segments, links.segments[links.indirect]) - 1
    return (errors * (np.arange(links.depth) < counts[:, None])).sum(axis=1), counts


def angle_mae_rad(rays: Seeded, links: Links) -> float:
    sums_rad, counts = seeded_errors_rad(rays, links)
    return float(sums_rad.sum() / counts.sum())


def angle_mae_by_length_rad(rays: Seeded, links: Links) -> dict[int, float]:
    """By the number of segments of the true path."""
    (sums_rad, counts), lengths = seeded_errors_rad(rays, links), links.segments[links.indirect]
    return {int(n): float(sums_rad[lengths == n].sum() / counts[lengths == n].sum()) for n in np.unique(lengths)}


def released_errors_rad(rays: Seeded, links: Links) -> np.ndarray:  # [rays]
    """The released code's error: weighted, not wrapped, with the given launch, and against the link's nearest path."""
    link = np.nonzero(links.indirect)[0]
    # It measures the angles of the reversed segments, which moves the azimuth's seam.
    true_rad = to_angles(torch.from_numpy(-links.directions)).float()[link]
    errors = (to_angles(torch.from_numpy(-rays.directions)).float()[:, None] - true_rad).abs().sum(dim=-1)
    segments = torch.from_numpy(links.segments[link])
    means = (step_weights(segments, links.depth + 1) * errors).sum(dim=-1)
    return means.masked_fill(segments == 0, np.inf).amin(dim=1).double().numpy()


def geometric_mean_rad(errors: np.ndarray) -> float:
    return float(np.exp(np.log(errors + MIN_ERROR_RAD).mean()))


def power_found(found: Links, links: Links) -> float:
    """The mean over links of the share of indirect power whose paths are among those found, matched one to one."""

    def gaps(true: np.ndarray, ours: np.ndarray) -> np.ndarray:  # [links, slots, found]
        return np.linalg.norm(true[:, :, None] - ours[:, None], axis=-1)

    same = found.indirect[:, None] & (np.abs(links.length_m[..., None] - found.length_m[:, None]) < _SAME_LENGTH_M)
    for end in (0, -1):
        same &= gaps(links.directions[:, :, end], found.directions[:, :, end]) < _SAME_DIRECTION
    power = links.power * links.indirect
    scored = power.any(axis=1)
    credits = (power[..., None] * same)[scored]
    matched = [table[linear_sum_assignment(table, maximize=True)].sum() for table in credits]
    return float(np.mean(matched / power.sum(axis=1)[scored]))


def kl_divergence(reference_db: np.ndarray, other_db: np.ndarray) -> float:
    """Between the histograms of two sets of gains. Half a count in each bin keeps it finite."""
    bins = np.floor(np.stack([reference_db, other_db]) / KL_BIN_DB).astype(int)
    counts = np.array([np.bincount(row - bins.min(), minlength=np.ptp(bins) + 1) for row in bins]) + 0.5
    reference, other = counts / counts.sum(axis=1, keepdims=True)
    return float((reference * np.log(reference / other)).sum())
