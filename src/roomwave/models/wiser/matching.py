"""Pairing true taps with predicted ones, for the loss and for the metrics."""

import numpy as np
from scipy.optimize import linear_sum_assignment

# Each difference counts by its share of the paper's output range: 15 ns, and 107.5 dB.
NS_PER_DB = 15 / 107.5


def hungarian(cost: np.ndarray, true: np.ndarray, offered: np.ndarray | None = None) -> np.ndarray:
    """The slot of each true tap, [links, taps], or -1. `cost` is [links, taps, slots]; the others are masks."""
    allowed = true[:, :, None] if offered is None else true[:, :, None] & offered[:, None]
    # Pairs that are not allowed all cost alike and more than any other, so they only take up what is left over.
    cost = np.where(allowed, np.nan_to_num(cost).clip(-1e5, 1e5), 1e8).astype(float)
    slots = np.full(true.shape, -1)
    for link, table in enumerate(cost):
        rows, columns = linear_sum_assignment(table)
        slots[link, rows] = columns
    real = np.take_along_axis(np.broadcast_to(allowed, cost.shape), slots[..., None], axis=2)[..., 0]
    return np.where(real, slots, -1)
