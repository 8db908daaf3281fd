"""The statistics of calibration: a linear trend for all transmitters, and a Gaussian process for each.

Every size is chosen by its marginal likelihood, under a prior that favours what real surveys show.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from roomwave.planning.correction import SHARED_FADING, Spread

SPOT_M = 0.25
# Fine detail, as in a flat; the same with shadows the size of rooms; and those the size of a wing.
SHAPES = (Spread(0, 0.5, 0.55, 0, 1), Spread(0, 0.4, 0.3, 0.6, 3), Spread(0, 0.2, 0, 0.7, 10))
_TREND_SIZES = np.array([0.15, 0.08, 1.3, 0.35])  # of the weights of trend_terms after the first, over the fading
_SCALES, _SCALE_COSTS = np.array([0, 0.35, 0.6, 1, 1.7, 3, 6]), np.array([2, 2, 0.7, 0, 0.7, 2, 4])
_OFFSETS, _OFFSET_COSTS = np.array([0, 0.3, 0.7, 1.5, 4, 12]), np.array([0, 0.5, 1.5, 2, 3, 4])
_TRENDS, _TREND_COSTS = np.array([0, 1, 4]), np.array([1, 0, 2])
_FADING_DB, _FADING_READINGS = 4.5, 4  # what we expect before the survey, and how many readings that is worth
# Readings along one pass share the walker's body and heading, which the likelihood takes for a strong field that the
# next walk will not find. So a field beyond the usual size must earn this much more at every spot.
_USUAL, _WALK_COST = 0.75, 0.2
_FREE = 1e-6  # the precision of a weight on which we have no opinion


class Spots(NamedTuple):
    """One transmitter's readings, pooled in small squares."""

    points_m: np.ndarray  # [spots, 3]
    counts: np.ndarray
    mean_db: np.ndarray
    scatter_db2: np.ndarray  # the sum of squares about the mean

    @classmethod
    def pooled(cls, points_m: np.ndarray, values_db: np.ndarray, most: int) -> Self:
        size_m = SPOT_M
        while True:
            cells = np.floor(points_m / (size_m, size_m, 0.01)).astype(np.int64)
            cells -= cells.min(axis=0)
            keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(axis=0) + 1))
            _, spot, counts = np.unique(keys, return_inverse=True, return_counts=True)
            if len(counts) <= most or size_m > 100:
                break
            size_m *= 1.25
        mean_db, *axes_m = (np.bincount(spot, column) / counts for column in (values_db, *points_m.T))
        return cls(np.column_stack(axes_m), counts, mean_db, np.bincount(spot, (values_db - mean_db[spot]) ** 2))

    def only(self, kept: np.ndarray) -> Spots:
        return Spots(*(column[kept] for column in self))


class Solution(NamedTuple):
    evidence: float  # the log of the posterior, up to a constant
    trend: np.ndarray  # [5]
    trend_covariance: np.ndarray
    spread: Spread
    fading_db: float
    weights: list[np.ndarray]  # [spots] for each transmitter


class Regression:
    """Fits any traces of the same spots. Without a `shape`, it fits offsets alone."""

    def __init__(self, tx_m: np.ndarray, spots: Sequence[Spots], shape: Spread | None) -> None:
        self.shape = shape
        self._scales, self._trends = (_SCALES, _TRENDS) if shape else (_SCALES[:1], _TRENDS[:1])
        # In each transmitter's own basis the covariance is diagonal at every scale, so trying one costs little.
        self._bases: list[tuple[np.ndarray, np.ndarray]] = []
        for position_m, own in zip(tx_m, spots, strict=True):
            whitening = (1 / own.counts + SHARED_FADING) ** -0.5
            sizes, vectors = np.zeros(len(whitening)), np.eye(len(whitening))
            if shape:
                covariance = shape.covariance(position_m, own.points_m, own.points_m)
                sizes, vectors = np.linalg.eigh(covariance * np.outer(whitening, whitening))
            self._bases.append((vectors.T * whitening, 1 / (1 + np.outer(self._scales**2, sizes.clip(0)))))

    def solve(self, columns: Sequence[np.ndarray]) -> Solution:  # [spots, 6] each: trend_terms, then the residual
        turned = [basis @ own for (basis, _), own in zip(self._bases, columns, strict=True)]
        precisions = [precision for _, precision in self._bases]
        grams = np.array(
            [(own.T * precision[:, None]) @ own for precision, own in zip(precisions, turned, strict=True)]
        )
        log_det = -np.log(np.hstack(precisions)).sum(axis=1)  # [scale]

        # A transmitter's own offset adds a constant to its covariance: one update of rank one.
        growth = 1 + grams[:, :, None, 0, 0] * _OFFSETS**2  # [tx, scale, offset]
        taken = np.einsum("tso,tsi,tsj->soij", _OFFSETS**2 / growth, grams[:, :, 0], grams[:, :, 0])
        gram = (grams.sum(axis=0)[:, None] - taken)[:, :, None]  # [scale, offset, 1, 6, 6]
        prior = np.insert(1 / (np.outer(self._trends, _TREND_SIZES) ** 2 + 1e-14), 0, _FREE, axis=1)  # [trend, 5]
        system = gram[..., :-1, :-1] + prior[:, :, None] * np.eye(prior.shape[1])
        trends = np.linalg.solve(system, gram[..., :-1, -1:])[..., 0]
        left_db2 = (gram[..., -1, -1] - (trends * gram[..., :-1, -1]).sum(axis=-1)).clip(0)
        left_db2 += _FADING_READINGS * _FADING_DB**2 / (1 + SHARED_FADING)
        count = sum(map(len, columns)) - 1 + _FADING_READINGS
        log_det = (log_det[:, None] + np.log(growth).sum(axis=0))[..., None]
        log_det = log_det + np.linalg.slogdet(system)[1] - np.log(prior).sum(axis=1)
        evidence = -(count * np.log(left_db2) + log_det) / 2 - _OFFSET_COSTS[:, None]
        if self.shape:
            walk_cost = _WALK_COST * count * np.log(np.maximum(_SCALES * np.linalg.norm(self.shape[1:4]) / _USUAL, 1))
            evidence -= (_SCALE_COSTS + walk_cost)[:, None, None] + _TREND_COSTS

        best = scale, offset, free = np.unravel_index(evidence.argmax(), evidence.shape)
        trend, weights = trends[best] * [1, *[free > 0] * len(_TREND_SIZES)], []
        for (basis, precision), own, own_growth in zip(self._bases, turned, growth[:, scale, offset], strict=True):
            left = precision[scale] * (own @ [*-trend, 1])
            offset_db = _OFFSETS[offset] ** 2 * (own[:, 0] @ left) / own_growth
            weights.append(basis.T @ (left - offset_db * precision[scale] * own[:, 0]))
        shape, fading_db2 = self.shape or SHAPES[0], left_db2[best] / count
        pattern, near, wide = (self._scales[scale] * np.array(shape[1:4])).round(6).tolist()
        spread = Spread(_OFFSETS[offset].item(), pattern, near, wide, shape.wide_m)
        covariance = fading_db2 * np.linalg.inv(system[best])
        return Solution(float(evidence[best]), trend, covariance, spread, float(fading_db2**0.5), weights)
