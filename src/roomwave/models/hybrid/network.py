"""A small U-Net that corrects the probe's smoothed map."""

import logging
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.hybrid.features import CHANNELS


@dataclass(frozen=True)
class DenoiserConfig:
    # Multiples of 16 fill the CPU's vectors. Each width is a level of half the resolution of the one before.
    widths: tuple[int, ...] = (16, 32, 32, 48)
    blocks: int = 2  # at full resolution, after the levels are joined


class _Conv(nn.Linear):
    """A convolution whose kernel is kept as a matrix, which the Muon optimiser needs."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(inputs * size * size, outputs)
        self.size, self.stride = size, stride

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.out_features, self.size, self.size, -1).permute(0, 3, 1, 2)
        return functional.conv2d(x, weight, self.bias, self.stride, (self.size - self.stride) // 2)


class _Block(nn.Module):
    """Adds to its input. ONNX Runtime fuses the sum and the ReLU into the convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.conv(x) + x)


class Denoiser(nn.Module):
    """[batch, CHANNELS, rows, columns] to the natural log of a correction, [batch, 1, rows, columns]."""

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        first, pairs = config.widths[0], list(zip(config.widths, config.widths[1:], strict=False))
        self.stem = nn.Sequential(_Conv(CHANNELS, 2 * first, 1), nn.ReLU(), _Conv(2 * first, first, 1), _Block(first))
        self.down = nn.ModuleList(nn.Sequential(_Conv(fine, coarse, 2, 2), _Block(coarse)) for fine, coarse in pairs)
        self.up = nn.ModuleList(nn.Sequential(_Block(coarse), _Conv(coarse, fine, 1)) for fine, coarse in pairs)
        self.blocks = nn.Sequential(*(_Block(first) for _ in range(config.blocks)))
        # The head sees the inputs again, so that choosing among them takes no depth.
        self.gates, self.values = _Conv(first, first, 1), _Conv(CHANNELS, first, 1)
        self.head = _Conv(first, 1, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, channels: Tensor) -> Tensor:
        levels = [self.stem(channels)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up in reversed(self.up):
            x = levels.pop() + functional.interpolate(up(x), scale_factor=2.0)
        x = self.blocks(x)
        return self.head(x + self.gates(x) * self.values(channels))


def to_onnx(network: Denoiser) -> bytes:
    side = 2 ** len(network.down)
    rows, columns = (side * torch.export.Dim(name, min=1) for name in ("rows", "columns"))
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)  # misses torchvision
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, CHANNELS, 4 * side, 5 * side),),
            input_names=["channels"],
            dynamic_shapes=({2: rows, 3: columns},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        # The exporter notes source lines here, with the paths of whoever trained it.
        del node.metadata_props[:]
    return model.SerializeToString()
