"""How a probe's rays are spread over the sphere: a density over bins of azimuth and height, [azimuths, heights]."""

import math
from functools import cache

import numpy as np

from roomwave.kernel import kernel
from roomwave.physics.maps.rays import FAN_RAYS, Launch

_HORIZON = 0.18  # bins are thinnest within this height of the horizon, where a ray stays in the slab for longest
_UNAIMED_SHARE = 0.4  # covers what a trial missed
_SHARPNESS = 0.35  # 0.5 would be best if a trial's estimates were exact


def unaimed() -> np.ndarray:
    return np.ones((1, 16))


def aimed(report: np.ndarray) -> np.ndarray:
    """More rays where a trial's were worth most for their cost. `report` is as `rays.follow` writes it."""
    turns, rises, worths, casts = report.T
    heights = min(int(1.3 * math.sqrt(len(report))), 160)
    azimuths = min(2 * len(report) // heights, 1024)
    bins = (turns * (azimuths - 1e-6)).astype(int) * heights + (rises * (heights - 1e-6)).astype(int)
    worth, cost = (
        blurred(np.bincount(bins, values, azimuths * heights).reshape(azimuths, heights))
        for values in (worths, casts + 1)
    )
    need = blurred((worth / (cost + 1e-9)) ** _SHARPNESS * np.diff(_z_edges(heights)))
    return _UNAIMED_SHARE / need.size + (1 - _UNAIMED_SHARE) / max(need.sum(), 1e-300) * need


def launch_of(rays: float, density: np.ndarray, seed: float) -> Launch:
    azimuths, heights = density.shape
    height_cdf, azimuth_cdf = np.zeros((azimuths, heights + 1)), np.zeros(azimuths + 1)
    np.cumsum(density, axis=1, out=height_cdf[:, 1:])
    np.cumsum(height_cdf[:, -1], out=azimuth_cdf[1:])
    fans = math.ceil(rays / FAN_RAYS)
    return Launch(fans, _z_edges(heights), azimuth_cdf / azimuth_cdf[-1], height_cdf / height_cdf[:, -1:], seed)


@cache
def _z_edges(heights: int) -> np.ndarray:
    return _HORIZON * np.sinh(np.linspace(-1, 1, heights + 1) * math.asinh(1 / _HORIZON))


def blurred(values: np.ndarray) -> np.ndarray:
    """A 1-2-1 blur along both axes, in float64."""
    result = np.empty(values.shape)
    _blur(values.astype(float, copy=False), result)
    return result


@kernel
def _blur(values: np.ndarray, result: np.ndarray) -> None:
    rows, columns = values.shape
    for j in range(rows):
        below, here, above = values[max(j - 1, 0)], values[j], values[min(j + 1, rows - 1)]
        left = middle = below[0] + 2 * here[0] + above[0]
        for i in range(columns):
            ahead = min(i + 1, columns - 1)
            right = below[ahead] + 2 * here[ahead] + above[ahead]
            result[j, i] = (left + 2 * middle + right) / 16
            left, middle = middle, right
