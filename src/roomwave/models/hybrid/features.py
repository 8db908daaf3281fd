"""The network's inputs. Gains are relative to a smooth base and no coordinate is absolute, to suit any building."""

import math
from typing import NamedTuple

import numpy as np

from roomwave.kernel import kernel
from roomwave.physics.maps.rays import THICK, THIN, VARIANCE
from roomwave.physics.maps.tracer import Traced

CHANNELS = 24
# The channels that change sign when the map is mirrored in x or in y, and the pairs that swap then or on transposing.
X_SIGNED, Y_SIGNED = (10, 12), (11, 13)
X_PAIR, Y_PAIR = (18, 19), (20, 21)
TRANSPOSED_PAIRS = ((10, 11), (12, 13), (18, 20), (19, 21))
_NOTHING = np.float32(1e-30)


class Features(NamedTuple):
    channels: np.ndarray  # [CHANNELS, rows, columns]
    base: np.ndarray  # [rows, columns]: the reflected gain is base x exp(the network's output)


def features(traced: Traced, tx_m: np.ndarray) -> Features:
    grid, walls, smooth = traced.grid, traced.walls, traced.smooth
    thin, variance = walls.smoothed(traced.tally[THIN], 3), walls.smoothed(traced.tally[VARIANCE], 2)[1]
    channels = np.empty((CHANNELS, *grid.shape), np.float32)
    # The wider means leave no hole where rays are sparse.
    base = 0.9 * smooth[1] + 0.08 * smooth[2] + 0.02 * smooth[3]
    inverse = 1 / (base + 1e-3 * traced.direct + _NOTHING)
    gains = (
        traced.tally[THICK],
        smooth[0],
        smooth[2],
        smooth[3],
        traced.tally[THIN],
        *thin,
        np.sqrt(variance),
        traced.direct,
    )
    for channel, gain in zip(channels, gains, strict=False):
        np.multiply(gain, inverse, out=channel)
    # The offset keeps empty cells from dwarfing the fractions of a dB that matter.
    ratios = channels[: len(gains)]
    ratios += np.float32(0.03)
    np.log(ratios, out=ratios)
    x_cells, y_cells, z_cells = ((tx_m - (grid.x0_m, grid.y0_m, grid.z_m)) / grid.cell_m).tolist()
    _fill_geometry(np.log(inverse), x_cells, y_cells, z_cells, channels[10:16])
    channels[16], channels[17], channels[18:22] = walls.loss, math.log(grid.cell_m / 0.2), walls.depths
    np.multiply(traced.layer.room_m.transpose(2, 0, 1), 3, out=channels[22:24])
    return Features(channels, base)


@kernel
def _fill_geometry(log_inverse: np.ndarray, x: float, y: float, z: float, channels: np.ndarray) -> None:
    """The base's slope along x and y; then, from the transmitter, the direction along x, y and z and the nearness."""
    rows, columns = log_inverse.shape
    one, four = np.float32(1), np.float32(4)
    for j in range(rows):
        below, here, above = log_inverse[max(j - 1, 0)], log_inverse[j], log_inverse[min(j + 1, rows - 1)]
        for i in range(columns):
            across, up = here[min(i + 1, columns - 1)] - here[max(i - 1, 0)], above[i] - below[i]
            channels[0, j, i], channels[1, j, i] = across * four / (four + abs(across)), up * four / (four + abs(up))
        for i in range(columns):
            dx, dy, dz = np.float32(i + 0.5 - x), np.float32(j + 0.5 - y), np.float32(z)
            inverse = one / np.sqrt(dx * dx + dy * dy + dz * dz + one)
            channels[2, j, i], channels[3, j, i], channels[4, j, i] = dx * inverse, dy * inverse, abs(dz) * inverse
            channels[5, j, i] = four * np.sqrt(inverse) - one
