"""The convolutional head that turns a plane of receiver tokens into a map."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.layers import normed, zeroed


class CellNorm(nn.Module):
    def forward(self, planes: Tensor) -> Tensor:
        return normed(planes.movedim(1, -1)).movedim(-1, 1)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


class Residual(nn.Sequential):
    def __init__(self, width: int, groups: int) -> None:
        first, second = (nn.GroupNorm(groups, size) if groups else CellNorm() for size in (width, 2 * width))
        super().__init__(first, _conv(width, 2 * width), nn.GELU(), second, zeroed(_conv(2 * width, width)))

    def forward(self, planes: Tensor) -> Tensor:
        return planes + super().forward(planes)


class MapHead(nn.Module):
    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        width, (stem, full, half, fused) = config.conv_width, config.conv_blocks

        def blocks(count: int, width: int) -> list[nn.Module]:
            return [Residual(width, config.conv_groups) for _ in range(count)]

        self.projection = nn.Linear(config.width, width)
        self.full_size = nn.Sequential(_conv(width + 3, width), *blocks(stem + full, width))
        self.half_size = nn.Sequential(_conv(width, 2 * width, 2), *blocks(half, 2 * width), _conv(2 * width, width))
        self.fusion = nn.Sequential(_conv(2 * width, width), *blocks(fused, width), zeroed(nn.Conv2d(width, 1, 1)))

    def forward(self, tokens: Tensor, extras: Tensor) -> Tensor:  # [maps, y, x, width], [maps, y, x, 3] -> [maps, y, x]
        full = self.full_size(torch.cat([self.projection(tokens), extras], dim=-1).movedim(-1, 1))
        half = functional.interpolate(self.half_size(full), full.shape[2:], mode="bilinear")
        return self.fusion(torch.cat([full, half], dim=1))[:, 0].float()
