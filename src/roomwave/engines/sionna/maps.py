"""Coverage maps from Sionna RT's map solver."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from roomwave.engines import Setup
from roomwave.engines.sionna.map_antennas import ReceivingSolver, single_array, tabulated
from roomwave.engines.sionna.runtime import rt, running
from roomwave.engines.sionna.stage import Stage
from roomwave.errors import unknown
from roomwave.results.grid import Grid
from roomwave.units import SPEED_OF_LIGHT_M_PER_S, to_db


class Effort(NamedTuple):
    rays_per_cell: int  # of the building's footprint, so that cropping a map changes no cell
    fewest_rays: int
    most_rays: int
    depth: int


EFFORTS = {
    "draft": Effort(10, 100_000, 3_000_000, 8),
    "standard": Effort(100, 1_000_000, 20_000_000, 16),
    "high": Effort(400, 4_000_000, 60_000_000, 24),
    "reference": Effort(2000, 20_000_000, 200_000_000, 24),
}
# Sionna scores a ray only where it crosses the plane, which hardly any do from a transmitter nearer to it than this.
MIN_PLANE_GAP_M = 0.1
_METAL_S_PER_M = 1e4
_RAYS_PER_PASS = 10_000_000


class Engine:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._stage = setup, Stage(setup)
        wavelength_m = SPEED_OF_LIGHT_M_PER_S / setup.frequency_hz
        with running(setup.threads):
            if setup.tx_antenna is None:
                self._sources = [rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")]
            else:
                self._sources = list(map(single_array, tabulated(setup.tx_antenna, wavelength_m, transmitting=True)))
            if setup.rx_antenna is None:
                self._solver = rt.RadioMapSolver()
            else:
                self._solver = ReceivingSolver(tabulated(setup.rx_antenna, wavelength_m, transmitting=False))

    def gain_db(self, tx_m: np.ndarray, grid: Grid, quality: str) -> np.ndarray:  # [rows, columns], float32
        """A cell that no ray reached takes the gain of the nearest that one did, unless metal shuts it in."""
        gain = self.traced_gain(tx_m, grid, *self.effort(quality, grid.cell_m))
        if gain.any() and not gain.all():
            spaces, _ = ndimage.label(~self._opaque_cells(grid))
            shut_in = (spaces > 0) & (np.bincount(spaces.ravel(), gain.ravel())[spaces] == 0)
            nearest = ndimage.distance_transform_edt(gain == 0, return_distances=False, return_indices=True)
            gain = np.where(shut_in, 0, gain[tuple(nearest)])
        return np.minimum(to_db(gain), 0).astype(np.float32)

    def effort(self, quality: str, cell_m: float) -> tuple[int, int]:
        """The number of rays and the depth for a quality."""
        if quality not in EFFORTS:
            raise unknown("quality", quality, EFFORTS)
        effort, cells = EFFORTS[quality], np.ptp(self._setup.scene.bounds_m[:, :2], axis=0).prod() / cell_m**2
        return int(np.clip(effort.rays_per_cell * cells, effort.fewest_rays, effort.most_rays)), effort.depth

    def traced_gain(self, tx_m: np.ndarray, grid: Grid, ray_count: int, depth: int, seed: int = 1) -> np.ndarray:
        """Sionna's own linear gain, [rows, columns], with 0 where no ray arrived."""
        x0_m, y0_m, x1_m, y1_m = grid.bounds_m
        centre_m = np.array([(x0_m + x1_m) / 2, (y0_m + y1_m) / 2, self._plane_z_m(tx_m, grid.z_m)])
        passes = math.ceil(ray_count / _RAYS_PER_PASS)
        gain = np.zeros(grid.shape)
        with running(self._setup.threads):
            self._stage.place_transmitter(tx_m)
            for source in self._sources:
                self._stage.scene.tx_array = source
                for index in range(passes):
                    traced = self._solver(
                        self._stage.scene,
                        center=(centre_m - self._stage.origin_m).tolist(),
                        orientation=[0, 0, 0],
                        # Sionna rounds up to whole cells in float32, which can add one to an exact size.
                        size=[(grid.columns - 0.5) * grid.cell_m, (grid.rows - 0.5) * grid.cell_m],
                        cell_size=[grid.cell_m, grid.cell_m],
                        # The rays' directions follow from their number alone, so each pass needs another number.
                        samples_per_tx=ray_count // passes + 7919 * index,
                        max_depth=depth,
                        seed=2 * (seed * passes + index),
                        **self._stage.effects,
                    )
                    gain += np.nan_to_num(traced.path_gain.numpy()[0], posinf=0) / passes
        return gain

    def _opaque_cells(self, grid: Grid) -> np.ndarray:  # [rows, columns], bool
        scene, frequency_hz = self._setup.scene, self._setup.frequency_hz
        opaque = [it.absorbs or it.properties(frequency_hz)[1] >= _METAL_S_PER_M for it in scene.materials]
        lines_m, faces = scene.cut(grid.z_m)
        lines_m = lines_m[np.array(opaque, bool)[scene.material_ids[faces]]]
        image = Image.new("1", (grid.columns, grid.rows))
        draw = ImageDraw.Draw(image)
        for line in np.floor((lines_m - (grid.x0_m, grid.y0_m)) / grid.cell_m).reshape(-1, 4).tolist():
            draw.line(line, fill=1)
        return np.array(image)

    def _plane_z_m(self, tx_m: np.ndarray, z_m: float) -> float:
        if abs(z_m - tx_m[2]) >= MIN_PLANE_GAP_M:
            return z_m
        storey = self._setup.scene.storey_at(tx_m)
        return float(tx_m[2] + math.copysign(MIN_PLANE_GAP_M, (storey.floor_m + storey.ceiling_m) / 2 - tx_m[2]))
