"""Small trial runs that decide where a probe's rays go, which of them survive, and how many there are.

The error counts in dB, so a weak room needs as many rays as a strong one. All that is decided here follows the
building and the transmitter, never the map's crop. The constants gave the least error for the time on generated
buildings; none is critical within a factor of two.
"""

import math
from functools import partial

import numpy as np

from roomwave.physics.maps.aiming import aimed, blurred, launch_of, unaimed
from roomwave.physics.maps.direct import direct_gain
from roomwave.physics.maps.layer import layer_of
from roomwave.physics.maps.patterns import Patterns
from roomwave.physics.maps.plane import Plane, local_m
from roomwave.physics.maps.probe import Probe
from roomwave.physics.maps.rays import FAN_RAYS, THICK, VARIANCE, Guide
from roomwave.physics.vectors import Vector
from roomwave.physics.world import World
from roomwave.results.grid import Grid

_WEAKEST_DB = -118.0  # no rays are spent on making weaker areas exact
_OUTDOOR_INTEREST = 0.1
_MAX_AREA_M2 = 100_000  # a wider scene is mostly open ground
_FIRST_WINDOW, _FIRST_BRANCHES = 1e-6, 4.0
_WINDOW, _WINDOW_LOCALITY, _BRANCHES = 0.014, 0.4, 64.0
_RAYS_PER_TRIAL_RAY = 7
_MAX_TRIAL_RAYS = 200_000
_STANDARD_SPREAD = 0.11  # the relative noise in a coarse cell that a standard map's rays leave
_MAX_CASTS, _MAX_CASTS_PER_M2 = 6e6, 800  # together they bound the time that the hardest case takes


class Pilot:
    """Aims probes for one height in one building, with a coarse grid whose border stands for all outside it."""

    def __init__(self, world: World, patterns: Patterns, scattering: bool, threads: int, z_m: float) -> None:
        self.world, self.patterns, self.scattering, self.threads = world, patterns, scattering, threads
        origin_m = world.geometry.origin_m
        low_m, high_m = world.geometry.bounds_m[:, :2]
        size_m = np.maximum(high_m - low_m, 1).round(4)
        box_m2 = float(size_m.prod())
        cell_m = max(0.7, box_m2**0.25 / 6, 3 * math.sqrt(box_m2 / _MAX_AREA_M2))
        columns, rows = (2 * np.ceil(size_m / cell_m / 2) + 2).astype(int).tolist()
        x0_m, y0_m = ((low_m + high_m - np.array([columns, rows]) * cell_m) / 2).tolist()
        self.plane = Plane(x0_m, y0_m, local_m(np.full(3, z_m), origin_m)[2], cell_m)
        self.layer, self.shape = layer_of(world.geometry, self.plane, (rows, columns), 0.45, 0.45, 0.7), (rows, columns)
        centres_m = Grid(*self.plane, rows, columns).centres_m()
        self.x_m, self.y_m = centres_m[..., 0], centres_m[..., 1]
        down = np.tile((0.0, 0.0, -1.0), (rows * columns, 1))
        floors = world.geometry.first_hits(centres_m.reshape(-1, 3) + origin_m, down)[1].reshape(self.shape)
        self.interest = np.pad(np.where(floors < 0, _OUTDOOR_INTEREST, 1)[1:-1, 1:-1], 1)
        # The constant stands for the rays that even the smallest room needs.
        self.area_m2 = 80 + min(max(float(self.interest.sum()) * cell_m**2, box_m2 / 4), _MAX_AREA_M2)
        self.weakest = 10 ** (_WEAKEST_DB / 10) * (4 * math.pi / world.wavelength_m) ** 2

    def aim(self, tx_m: Vector, effort: float, most_casts: float) -> Probe:
        """A probe with `effort` times the rays that a standard map needs, within `most_casts` times its limit."""
        probe = partial(Probe, self.world, self.patterns, tx_m, threads=self.threads)
        nothing = np.zeros(self.shape, np.float32)
        known = self.weakest + direct_gain(self.world, self.patterns, tx_m, self.plane, nothing, 1e9, 1, self.threads)
        # Gain times squared distance is on the scale of a ray's own power.
        usual_m2 = math.exp(np.log((self.x_m - tx_m[0]) ** 2 + (self.y_m - tx_m[1]) ** 2 + 4).mean())
        guide = Guide(self.plane, np.full((1, 1), _FIRST_WINDOW), np.zeros((1, 1)), _FIRST_BRANCHES, self.scattering)
        density, rays = unaimed(), 1.5 * self.area_m2
        first = probe(launch_of(0.4 * self.area_m2, density, 0.37), guide).tally(self.layer)
        reflected = blurred(first[THICK])
        for trial in range(1, 5):
            launch = launch_of(rays, density, trial * math.sqrt(5) % 1)
            report = np.empty((launch.fans * FAN_RAYS, 4))
            tally = probe(launch, self._guide(reflected, known, usual_m2)).tally(self.layer, report)
            earlier, latest = reflected, blurred(tally[THICK])
            reflected, density = 0.8 * latest + 0.2 * earlier, aimed(report)
            audible = self.interest * (1 - self.weakest / (latest + earlier + known)) ** 4 + 1e-9
            spread = _mean(np.sqrt(blurred(tally[VARIANCE])) / (latest + known), audible)
            wanted = min(effort * self._standard_rays(len(report), spread), most_casts * self._affordable_rays(report))
            # A hard case earns a larger trial, which aims better.
            if wanted < 2 * _RAYS_PER_TRIAL_RAY * rays or rays >= _MAX_TRIAL_RAYS:
                break
            rays = min(wanted / _RAYS_PER_TRIAL_RAY, 6 * rays, _MAX_TRIAL_RAYS)
        return probe(launch_of(wanted, density, 0.5), self._guide(reflected, known, usual_m2))

    def _standard_rays(self, trial_rays: int, spread: float) -> float:
        """Cases differ a hundredfold in the rays that one error takes. Noise falls as rays^-0.4."""
        return max(trial_rays * self.plane.cell_m * (spread / _STANDARD_SPREAD) ** 2.5, 1000 + 3 * self.area_m2)

    def _affordable_rays(self, report: np.ndarray) -> float:
        return (_MAX_CASTS + _MAX_CASTS_PER_M2 * self.area_m2) / float(report[:, 3].mean())

    def _guide(self, reflected: np.ndarray, known: np.ndarray, usual_m2: float) -> Guide:
        """The weight window of neutron transport, set between the local gain and the building's usual one.

        A window of the local gain alone would kill rays on their way to weak rooms.
        """
        gain = reflected + 0.01 * blurred(blurred(reflected)) + known
        usual = math.exp(_mean(np.log(gain), self.interest))
        window = _WINDOW * usual_m2 * usual * (gain / usual) ** _WINDOW_LOCALITY
        return Guide(self.plane, window, np.sqrt(self.interest) / gain, _BRANCHES, self.scattering)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / weights.sum())
