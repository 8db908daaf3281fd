"""Drawing transmitters and receivers in a scene's open air."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from roomwave.errors import InputError
from roomwave.physics.world import geometry_of
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Scene
from roomwave.scene.voxels import Voxels

CLEARANCE_M = 0.12  # from the nearest voxel's centroid
MIN_VIEW_M = 0.7  # the median distance that a point sees; less, and it is shut in a piece of furniture
_TRIES = 200
_LOOKS = np.array([np.subtract(corner, 1) for corner in np.ndindex(3, 3, 3) if corner != (1, 1, 1)], float)
_LOOKS /= np.linalg.norm(_LOOKS, axis=1, keepdims=True)


class OpenAir:
    def __init__(self, scene: Scene, voxels: Voxels, rng: np.random.Generator) -> None:
        self.scene, self.rng, self._surfaces = scene, rng, KDTree(voxels.centroids_m, balanced_tree=False)

    def draw(self, count: int, heights_m: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:  # [count, 3]
        """`heights_m` is given some points' numbers and their x and y. It gives each a z, or NaN to refuse it."""
        points_m, wanted = np.empty((count, 3)), np.arange(count)
        for _ in range(_TRIES):
            plan_m = self.rng.uniform(self.scene.bounds_m[0, :2], self.scene.bounds_m[1, :2], (len(wanted), 2))
            # Whole millimetres, so that a file of predictions can name them exactly.
            points_m[wanted] = np.column_stack([plan_m, heights_m(wanted, plan_m)]).round(3)
            if not len(wanted := wanted[~self._is_open(points_m[wanted])]):
                return points_m
        raise InputError("Found no open air indoors at these heights. Check the scene with `roomwave inspect`.")

    def _is_open(self, points_m: np.ndarray) -> np.ndarray:
        good = np.isfinite(points_m[:, 2]) & indoor_mask(self.scene, points_m)
        good[good] = np.isinf(self._surfaces.query(points_m[good], distance_upper_bound=CLEARANCE_M)[0])
        origins_m, looks = np.repeat(points_m[good], len(_LOOKS), axis=0), np.tile(_LOOKS, (good.sum(), 1))
        seen_m = geometry_of(self.scene).first_hits(origins_m, looks)[0].reshape(-1, len(_LOOKS))
        good[good] = np.median(seen_m, axis=1) > MIN_VIEW_M
        return good
