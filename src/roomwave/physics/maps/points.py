"""Reading a map at points without mixing the two sides of a wall."""

import numpy as np

from roomwave.physics.world import geometry_of
from roomwave.results.grid import Grid
from roomwave.scene.scene import Scene
from roomwave.units import NO_SIGNAL_DB

_POINTS_PER_BATCH = 20_000


def local_means_db(scene: Scene, tx_m: np.ndarray, gain_db: np.ndarray, grid: Grid, points_m: np.ndarray) -> np.ndarray:
    """The gain at points, [points, 3], which lie near the plane and at least a cell inside the grid."""
    batches = np.array_split(points_m, len(points_m) // _POINTS_PER_BATCH + 1)
    means_db = np.concatenate([_interpolated_db(scene, gain_db, grid, batch_m[:, :2]) for batch_m in batches])
    # A point's few centimetres above or below the plane matter only near the transmitter, where free space rules.
    level_m2 = ((points_m - tx_m)[:, :2] ** 2).sum(axis=1) + grid.cell_m**2
    nearer = (level_m2 + (grid.z_m - tx_m[2]) ** 2) / (level_m2 + (points_m[:, 2] - tx_m[2]) ** 2)
    return np.where(means_db < NO_SIGNAL_DB + 1e-3, NO_SIGNAL_DB, np.minimum(means_db + 10 * np.log10(nearer), 0))


def _interpolated_db(scene: Scene, gain_db: np.ndarray, grid: Grid, points_m: np.ndarray) -> np.ndarray:
    """Bilinear over those of the nine nearest cells whose corners the point can all see."""
    place = (points_m - (grid.x0_m, grid.y0_m)) / grid.cell_m
    lines = np.floor(place + 1e-6).astype(int)[:, :, None] + np.arange(-1, 3)  # [points, x or y, 4]
    ahead = lines - place[:, :, None] + 1e-5
    to_x, to_y = np.broadcast_arrays(ahead[:, 0, None, :], ahead[:, 1, :, None])
    lengths = np.hypot(to_x, to_y)
    directions = np.stack([to_x / lengths, to_y / lengths, np.zeros_like(lengths)], axis=-1).reshape(-1, 3)
    origins_m = np.repeat(np.column_stack([points_m, np.full(len(points_m), grid.z_m)]), 16, axis=0)
    free_m, _ = geometry_of(scene).first_hits(origins_m, directions)
    seen = (free_m.reshape(lengths.shape) > lengths * grid.cell_m - 1e-4).astype(int)
    corners_seen = seen[:, 1:, 1:] + seen[:, 1:, :-1] + seen[:, :-1, 1:] + seen[:, :-1, :-1]
    off_centre = np.abs(ahead[:, :, :3] + 0.5)
    tent = np.maximum(1 - off_centre, 0) + 1e-3 * np.exp(-(off_centre**2))
    weights = tent[:, 0, None, :] * tent[:, 1, :, None] * 1e-6 ** (4 - corners_seen)
    return np.average(gain_db[lines[:, 1, :3, None], lines[:, 0, None, :3]], axis=(1, 2), weights=weights)
