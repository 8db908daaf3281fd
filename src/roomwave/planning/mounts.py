"""Where an access point may be mounted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomwave.errors import InputError
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.physics.world import geometry_of
from roomwave.planning.floors import Floor, storey_index
from roomwave.planning.project import Zone
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Scene

CLEARANCE_M = 0.1  # from every surface
CEILING_GAP_M = 0.15
SPACING_M = (0.7, 4.0)  # between candidates, the least and the most
_FEELERS = fibonacci_sphere(24)


@dataclass(frozen=True)
class Mounts:
    scene: Scene
    heights_m: Sequence[float]
    zones: Sequence[Zone]

    def at(self, places_m: np.ndarray, storey: int, heights_m: Sequence[float] = ()) -> np.ndarray:  # [n, 2] -> [m, 3]
        """The allowed positions over these places. A height that would pass the ceiling stops under it."""
        floor_m, ceiling_m = self.scene.storeys[storey][:2]
        points_m = np.vstack(
            [np.insert(places_m, 2, height_m, axis=1) for height_m in heights_m or self.heights_m], dtype=float
        ).round(2)
        allowed = np.ones(len(points_m), bool)
        for zone in self.zones:
            inside = zone.holds(points_m, storey)
            allowed &= ~(inside & zone.forbidden)
            points_m[inside, 2] = zone.mount_height_m or points_m[inside, 2]
        points_m[:, 2] = np.minimum(floor_m + points_m[:, 2], ceiling_m - CEILING_GAP_M).round(3)
        points_m = np.unique(points_m[allowed & indoor_mask(self.scene, points_m)], axis=0)
        rays = np.repeat(points_m, len(_FEELERS), axis=0), np.tile(_FEELERS, (len(points_m), 1))
        distances_m = geometry_of(self.scene).first_hits(*rays)[0].reshape(-1, len(_FEELERS))
        # A point with surfaces close on most sides is in a duct, a cupboard or a wall's cavity.
        return points_m[(distances_m.min(axis=1) > CLEARANCE_M) & (np.median(distances_m, axis=1) > 0.4)]

    def near(self, position_m: np.ndarray, places_m: np.ndarray) -> np.ndarray:
        storey = storey_index(self.scene, position_m)
        own_m = position_m[2] - self.scene.storeys[storey].floor_m
        return self.at(places_m, storey, [min(self.heights_m, key=lambda height_m: abs(height_m - own_m))])

    def candidates(self, floors: Sequence[Floor], wanted: int) -> tuple[np.ndarray, float]:  # [n, 3], their spacing
        """Staggered rows of about `wanted` positions, or more where they would lie too far apart."""
        area_m2 = sum(floor.indoors.sum() * floor.grid.cell_m**2 for floor in floors)
        spacing_m = float(np.clip(np.sqrt(area_m2 * len(self.heights_m) / wanted), *SPACING_M))
        while True:
            points_m = np.vstack([self.at(_lattice_m(floor, spacing_m), floor.storey) for floor in floors])
            # Forbidden zones may leave only a corridor or a few small rooms.
            if len(points_m) >= wanted / 3 or spacing_m <= SPACING_M[0] / 2:
                break
            spacing_m /= 1.5
        if not len(points_m):
            raise InputError("No indoor place is left for an access point. Forbid less, or choose another height.")
        return points_m, spacing_m


def _lattice_m(floor: Floor, spacing_m: float) -> np.ndarray:
    x0_m, y0_m, x1_m, y1_m = floor.grid.bounds_m
    x_m, y_m = np.meshgrid(np.arange(x0_m, x1_m, spacing_m), np.arange(y0_m, y1_m, spacing_m) + spacing_m / 2)
    x_m += spacing_m * (0.25 + np.arange(len(x_m))[:, None] % 2 / 2)
    return np.column_stack([x_m.ravel(), y_m.ravel()])
