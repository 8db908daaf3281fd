"""RF-3DGS (Zhang et al., 2024): Gaussians fixed on the scene's surfaces, with a learned opacity and radiance."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.frame import NORMALS, SQUARE
from roomwave.scene.voxels import Voxels

MOST_GAUSSIANS, DIRECTIONS, NEAREST, FEATURES = 1200, 6, 16, 8
_THINNESS = 0.15


class Rf3dgs(nn.Module):
    """The voxels stand in for the optical stage. The gain sums the spectrum that a receiver sees.

    The released model serves one transmitter. Here radiance depends on where the transmitter is, which also
    shines through the Gaussians in its own direction.
    """

    def __init__(self, voxels: Voxels, middle_m: np.ndarray) -> None:
        super().__init__()
        factor = 4
        while len((coarse := voxels.coarser(factor)[0]).index) > MOST_GAUSSIANS:
            factor += 1
        self.centres_m = torch.tensor(coarse.centroids_m - middle_m, dtype=torch.float32)
        self.normals = torch.tensor(np.linalg.eigh(coarse.values[:, NORMALS][:, SQUARE])[1][..., -1])
        self.sigma_m, count = coarse.voxel_m * 0.45, len(coarse.index)
        self.opacity = nn.Parameter(torch.full((count,), math.log(0.1 / 0.9) / 10))
        self.features = nn.Parameter(torch.zeros(count, FEATURES))
        self.radiance = nn.Sequential(nn.Linear(FEATURES + 5, 16), nn.ReLU(), nn.Linear(16, 4))
        self.ambient = nn.Parameter(torch.zeros(()))
        turns = torch.arange(DIRECTIONS) + 0.5
        up, azimuth = 1 - 2 * turns / DIRECTIONS, turns * math.pi * (3 - 5**0.5)
        self.sphere = torch.stack([(1 - up**2).sqrt() * azimuth.cos(), (1 - up**2).sqrt() * azimuth.sin(), up], dim=1)

    def forward(self, tx_m: Tensor, rx_m: Tensor) -> Tensor:  # [links, 3] from the scene's middle -> dB over free space
        length_m = (tx_m - rx_m).norm(dim=1, keepdim=True).clamp_min(0.05)
        ways = torch.cat([((tx_m - rx_m) / length_m)[:, None], self.sphere.expand(len(rx_m), -1, -1)], dim=1)
        chosen, footprint, depth_m = self._splatted(rx_m, ways)
        footprint[:, 0] *= depth_m[:, 0] < length_m
        alpha = (footprint * (10 * self.opacity[chosen]).sigmoid()).clamp_max(0.99)
        clear = torch.log1p(-alpha).cumsum(dim=-1)
        to_tx_m, normals = tx_m[:, None, None] - self.centres_m[chosen], self.normals[chosen]
        facing = (to_tx_m * normals).sum(dim=-1) * -(ways[:, :, None] * normals).sum(dim=-1).sign()
        lit = torch.cat(
            [self.features[chosen], to_tx_m / 3, facing.tanh()[..., None], to_tx_m.norm(dim=-1, keepdim=True) / 3], -1
        )
        # Spherical harmonics of degree 1.
        harmonics = (self.radiance(lit) * functional.pad(ways, (1, 0), value=1.0)[:, :, None]).sum(dim=-1)
        spectrum = (harmonics.clamp_max(5).exp() * alpha * clear.exp() / (1 - alpha)).sum(dim=-1)
        power = clear[:, 0, -1].exp() + length_m[:, 0] * (0.1 * spectrum.mean(dim=1) + 0.003 * (5 * self.ambient).exp())
        return 10 * power.log10()

    @torch.no_grad()
    def _splatted(self, rx_m: Tensor, ways: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # each [links, ways, kept]
        """In each direction, the Gaussians with the largest footprints, the nearest first."""
        to_m = self.centres_m - rx_m[:, None]
        # With the inverse covariance (I + extra n n^T) / sigma^2, a ray's footprint is the density where it is highest.
        extra, cos, off_m = _THINNESS**-2 - 1, ways @ self.normals.T, (to_m * self.normals).sum(dim=-1)[:, None]
        along_m = torch.addcmul(ways @ to_m.mT, cos, off_m, value=extra)
        depth_m = along_m / cos.square_().mul_(extra).add_(1)
        square_m2 = torch.addcmul(to_m.square().sum(dim=-1)[:, None] + extra * off_m**2, along_m, depth_m, value=-1)
        square_m2, chosen = square_m2.masked_fill_(depth_m < 0, math.inf).topk(
            min(NEAREST, to_m.shape[1]), largest=False
        )
        depth_m, order = depth_m.take_along_dim(chosen, -1).sort()
        footprint = (square_m2.take_along_dim(order, -1) / (-2 * self.sigma_m**2)).exp()
        return chosen.take_along_dim(order, -1), footprint, depth_m
