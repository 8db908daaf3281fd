"""The paper's three baselines for taps (section VI-C). Each predicts a fixed list of taps in order of arrival."""

import numpy as np
import torch
from torch import Tensor, nn

from roomwave.models.wiser.frame import MATERIAL
from roomwave.scene.voxels import Voxels

OUTPUTS = 3  # for each slot: delay after the straight line's, gain over free space, and existence
_GRID = 16


def geometric_features(tx_m: Tensor, rx_m: Tensor) -> Tensor:  # [links, 3] from the scene's middle -> [links, 8]
    span_m = rx_m - tx_m
    return torch.cat([tx_m, rx_m, span_m.norm(dim=1, keepdim=True) - 2.5, span_m[:, 2:]], dim=1) / 1.5


class Ridge(nn.Module):
    def __init__(self, features: Tensor, targets: Tensor, counted: Tensor, penalty: float = 10.0) -> None:
        """One regression for each of `targets`, [links, slots, OUTPUTS], over the links where it is `counted`."""
        super().__init__()
        x, weights = self._with_constant(features), counted.flatten(1).float()
        gram = torch.einsum("lo,li,lj->oij", weights, x, x) + torch.diag(torch.tensor([1e-3] + [penalty] * 8))
        self.coefficients = torch.linalg.solve(gram, (weights * targets.flatten(1)).T @ x)

    @staticmethod
    def _with_constant(features: Tensor) -> Tensor:
        return nn.functional.pad(features, (1, 0), value=1.0)

    def forward(self, tx_m: Tensor, rx_m: Tensor) -> Tensor:  # -> [links, slots, OUTPUTS]
        return (self._with_constant(geometric_features(tx_m, rx_m)) @ self.coefficients.T).unflatten(1, (-1, OUTPUTS))


class Mlp(nn.Module):
    def __init__(self, slots: int, inputs: int = 8, width: int = 96) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, slots * OUTPUTS)
        )

    def forward(self, tx_m: Tensor, rx_m: Tensor, *more: Tensor) -> Tensor:
        return self.layers(torch.cat([geometric_features(tx_m, rx_m), *more], dim=1)).unflatten(1, (-1, OUTPUTS))


class Cnn3d(nn.Module):
    """A 3D CNN of the scene, read at the link's ends and middle: one vector for a whole scene would be a constant."""

    def __init__(self, slots: int, voxels: Voxels, middle_m: np.ndarray, width: int = 8) -> None:
        super().__init__()
        places_m = voxels.centroids_m - middle_m
        half_m = np.abs(places_m).max(axis=0) + voxels.voxel_m
        shape, values = (_GRID, _GRID, _GRID // 2), np.insert(voxels.values[:, MATERIAL][:, [0, 2]], 0, 1, axis=1)
        grid = np.zeros((*shape, values.shape[1]), np.float32)
        np.add.at(grid, tuple(((places_m / half_m + 1) / 2 * shape).astype(int).T), values * voxels.area_m2[:, None])
        self.grid = torch.tensor(np.log1p(grid / grid.mean()).T.copy())[None]
        self.half_m = torch.tensor(half_m, dtype=torch.float32)
        self.convolutions = nn.Sequential(
            nn.Conv3d(3, width, 3, padding=1), nn.ReLU(), nn.Conv3d(width, width, 3, stride=2, padding=1), nn.ReLU()
        )
        self.mlp = Mlp(slots, 8 + 3 * width)

    def forward(self, tx_m: Tensor, rx_m: Tensor) -> Tensor:
        places = torch.stack([tx_m, (tx_m + rx_m) / 2, rx_m], dim=1) / self.half_m
        read = nn.functional.grid_sample(self.convolutions(self.grid), places[None, None], align_corners=False)
        return self.mlp(tx_m, rx_m, read[0, :, 0].movedim(0, 1).flatten(1))
