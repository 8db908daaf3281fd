"""The paper's two nearest-neighbour baselines."""

import numpy as np
from scipy.spatial import KDTree

from roomwave.evaluation.sandwich.metrics import Seeded, seeded_errors_rad
from roomwave.models.sandwich.links import Links


def from_neighbours(train: Links, test: Links, count: int) -> tuple[Seeded, np.ndarray]:  # rays; [links] gains in dB
    """Copy each link from a training link with ends near its own. A seeded ray copies the path launched most alike.

    Of several neighbours, the one with the least angular error is taken. That needs the answer, so it is a bound.
    """
    train = train[train.indirect.any(axis=1)]
    tree = KDTree(np.column_stack([train.tx_m, train.rx_m]))
    nearest = tree.query(np.column_stack([test.tx_m, test.rx_m]), k=range(1, min(count, len(train)) + 1))[1].T
    link, slot = np.nonzero(test.indirect)
    copies, errors_rad = [], []
    for source in nearest[:, link]:
        alike = np.vecdot(train.directions[source, :, 0], test.directions[link, slot, :1])
        path = source, np.where(train.indirect[source], alike, -2).argmax(axis=1)
        copies.append(Seeded(train.directions[path], train.segments[path]))
        errors_rad.append(np.bincount(link, seeded_errors_rad(copies[-1], test)[0], len(test)))
    best = np.argmin(errors_rad, axis=0)
    rays = Seeded(*(np.stack(parts)[best[link], np.arange(len(link))] for parts in zip(*copies, strict=True)))
    return rays, train.total_gain_db[nearest[best, np.arange(len(test))]]
