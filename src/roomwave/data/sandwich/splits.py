"""Where the transmitters and receivers of the paper's splits stand, in any scene."""

import numpy as np

from roomwave.errors import InputError
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.physics.world import geometry_of
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Scene

TEST_SPLITS = ("checkerboard", "genz", "gendiag")
SPLITS = ("train", "validation", *TEST_SPLITS)
TRAIN_TRANSMITTERS, VALIDATION_TRANSMITTERS, TEST_TRANSMITTERS = 10, 8, 15
RECEIVERS = 1800
_TX_CLEARANCE_M, _RX_CLEARANCE_M = 0.2, 0.02
# As shares of a storey's height: 1.5 m and 0.9 m in the three-room layouts.
_TRAIN_LEVEL, _OTHER_LEVEL = 0.5, 0.3
_MAX_HEIGHT_M = 3.0  # in a hall, people and their devices stay low


def transmitters_m(scene: Scene, split: str, count: int | None = None) -> np.ndarray:  # [tx, 3]
    """At random indoors. The three test splits share theirs, which are new to the other two."""
    group = min(SPLITS.index(split), 2)
    count = count or (TRAIN_TRANSMITTERS, VALIDATION_TRANSMITTERS, TEST_TRANSMITTERS)[group]
    shares = np.random.default_rng([1, group]).uniform((0, 0, 0.3), (1, 1, 0.93), (100 * count, 3))
    return _placed_m(scene, shares, _TX_CLEARANCE_M)[:count]


def receivers_m(scene: Scene, split: str) -> np.ndarray:  # [rx, 3]
    """`train` has a level grid, and `checkerboard` the points midway between its points. `genz` has those lower down,
    `gendiag` the training grid on a plane that rises along the diagonal, and `validation` random points.
    """
    length_m, width_m, _ = np.ptp(scene.bounds_m, axis=0).clip(0.1)
    columns = round(np.clip(np.sqrt(RECEIVERS * length_m / width_m), 2, RECEIVERS / 2))
    between = split in ("checkerboard", "genz")
    axes = [(np.arange(1, n) if between else np.arange(n) + 0.5) / n for n in (columns, round(RECEIVERS / columns))]
    x, y = (axis.ravel() for axis in np.meshgrid(*axes))
    z = (
        0.1 + 0.4 * (x + y)
        if split == "gendiag"
        else np.full(len(x), _OTHER_LEVEL if split == "genz" else _TRAIN_LEVEL)
    )
    if split == "validation":
        x, y, z = np.random.default_rng(2).uniform((0, 0, 0.1), (1, 1, 0.9), (RECEIVERS, 3)).T
    return _placed_m(scene, np.column_stack([x, y, z]), _RX_CLEARANCE_M)


def sample_m(receivers: np.ndarray, count: int, split: str, transmitter: int) -> np.ndarray:
    """A fixed choice of one transmitter's receivers. A larger sample holds every smaller one."""
    return receivers[np.random.default_rng([3, SPLITS.index(split), transmitter]).permutation(len(receivers))[:count]]


def _placed_m(scene: Scene, shares: np.ndarray, clearance_m: float) -> np.ndarray:
    """Shares of the plan and of a storey's height as points, dealt round the storeys, less those that will not do."""
    low_m, high_m = scene.bounds_m
    floor_m, ceiling_m = np.array([(storey.floor_m, storey.ceiling_m) for storey in scene.storeys]).T
    storey = np.arange(len(shares)) % len(floor_m)
    z_m = floor_m[storey] + shares[:, 2] * np.minimum(ceiling_m - floor_m, _MAX_HEIGHT_M)[storey]
    points_m = np.column_stack([low_m[:2] + shares[:, :2] * (high_m - low_m)[:2], z_m])
    points_m = points_m[indoor_mask(scene, points_m)]
    feelers = np.concatenate([np.eye(3), -np.eye(3), fibonacci_sphere(12)])
    origins_m, directions = np.repeat(points_m, len(feelers), axis=0), np.tile(feelers, (len(points_m), 1))
    # Starting just behind the point finds a sheet that it lies on.
    distances_m, _ = geometry_of(scene).first_hits(origins_m - 1e-3 * directions, directions)
    points_m = points_m[distances_m.reshape(-1, len(feelers)).min(axis=1) > clearance_m]
    if not len(points_m):
        raise InputError("The scene has no free space indoors to put radios in. Check it with `roomwave inspect`.")
    return points_m
