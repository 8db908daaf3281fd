"""Finding a building's storeys in its geometry."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from roomwave.scene.scene import Scene

MIN_HEADROOM_M = 1.9


class Storey(NamedTuple):
    floor_m: float
    ceiling_m: float  # the top of the walls where there is no ceiling

    def raised(self, by_m: float) -> Storey:
        return self._replace(floor_m=self.floor_m + by_m, ceiling_m=self.ceiling_m + by_m)


def find_storeys(scene: Scene) -> tuple[Storey, ...]:
    """Storeys lie between large level surfaces that leave headroom."""
    low_m, high_m = map(float, scene.bounds_m[:, 2])
    flat = np.abs(scene.normals[:, 2]) > 0.95
    heights_m, ids = np.unique(scene.triangles_m[flat, :, 2].mean(axis=1).round(2), return_inverse=True)
    areas_m2 = np.bincount(ids, scene.areas_m2[flat])
    levels_m = [*heights_m[areas_m2 > 0.3 * areas_m2.max(initial=0)].tolist(), high_m]
    found = [Storey(*levels_m[i : i + 2]) for i in np.flatnonzero(np.diff(levels_m) > MIN_HEADROOM_M)]
    return tuple(found) or (Storey(low_m, max(high_m, low_m + 3)),)
