"""Sharing out a large scene, so that a link is compared only with the part of it that lies near."""

from collections.abc import Callable, Iterator

import numpy as np

from roomwave.scene.voxels import distinct_rows

FEW_POINTS = 3000  # so few are cheaper to compare with every link
_BUNDLE_M = 2.5


def bundles(
    points_m: np.ndarray,  # [points, 3]
    tx_m: np.ndarray,  # [3]
    rx_m: np.ndarray,  # [links, 3]
    reach_m: Callable[[np.ndarray], float],  # given the lengths of some links
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Links whose receivers are close together, with every point that is within reach of one of their segments."""
    if len(points_m) <= FEW_POINTS:
        yield np.arange(len(rx_m)), np.arange(len(points_m))
        return
    groups = distinct_rows(((rx_m - rx_m.min(axis=0)) / _BUNDLE_M).astype(np.int64))[1]
    from_tx_m = (points_m - tx_m).astype(float)
    tx_m2 = (from_tx_m**2).sum(axis=1)
    for links in np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1]):
        spans_m = rx_m[links] - tx_m
        axis_m = spans_m.mean(axis=0, dtype=float)
        radius_m = np.linalg.norm(spans_m - axis_m, axis=1).max() + reach_m(np.linalg.norm(spans_m, axis=1))
        along_m2, axis_m2 = from_tx_m @ axis_m, axis_m @ axis_m + 1e-9
        share = (along_m2 / axis_m2).clip(0, 1)
        yield links, np.flatnonzero(tx_m2 + share * (share * axis_m2 - 2 * along_m2) <= (radius_m + 0.01) ** 2)
