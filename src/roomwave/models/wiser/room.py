"""One scene, made ready for the network once."""

from functools import cached_property

import numpy as np

from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.frame import COLOUR, Frame
from roomwave.models.wiser.neighbourhoods import Blocks
from roomwave.models.wiser.shell import shell_of
from roomwave.scene.voxels import Voxels

POSITION_UNIT_M = 8.0  # the network reads positions in this unit
TOKEN_FEATURES = {False: 7, True: 15}  # by `config.relative`
ROOM_FEATURES = 12
_BLOCK_VOXELS = 4


class Room:
    def __init__(self, voxels: Voxels, config: WiserConfig) -> None:
        self.frame = frame = Frame.of(voxels)
        tokens = voxels.coarser(config.merged_voxels)[0] if config.merged_voxels > 1 else voxels
        self.token_index = tokens.index
        # The paper counts the points that it samples on a surface: that is the surface's area, without the noise.
        described = [tokens.area_m2[:, None] / tokens.voxel_m**2, tokens.values[:, COLOUR]]
        if config.relative:
            surfels = frame.surfels(tokens)
            self.token_m = surfels.points_m
            described += [surfels.normals[:, 2:3], surfels.material]
            coarse, parents = voxels.coarser(_BLOCK_VOXELS)
            order = np.argsort(parents, kind="stable")
            starts = np.searchsorted(parents[order], np.arange(len(coarse.index) + 1))
            fine = frame.surfels(voxels, order)
            reach_m = np.linalg.norm(fine.points_m - frame.local(coarse.centroids_m)[parents[order]], axis=1)
            self.blocks = Blocks(frame.surfels(coarse), fine, starts, np.maximum.reduceat(reach_m, starts[:-1]))
            self.shell = shell_of(fine, frame.size_m)
        else:
            self.token_m = frame.local(tokens.centres_m)
        self.token_values = np.hstack(described, dtype=np.float32)

    @cached_property
    def summary(self) -> np.ndarray:  # [ROOM_FEATURES]
        """The room's size, how cluttered it is, and its mean material."""
        coarse, (x_m, y_m, z_m) = self.blocks.coarse, self.frame.size_m
        area_m2, shell_m2 = coarse.area_m2.sum(), 2 * (x_m * y_m + y_m * z_m + z_m * x_m)
        sizes = np.log([min(x_m, y_m) / 4, max(x_m, y_m) / 6, z_m / 2.8, area_m2 / shell_m2 / 1.3]) * 3
        material = coarse.area_m2 @ np.column_stack([coarse.material, coarse.material[:, 2] ** 2]) / area_m2
        return np.concatenate([sizes.clip(-2, 2), 8 * material - 3], dtype=np.float32)
