"""NeRF2 (Zhao et al., MobiCom 2023): a field of attenuation and of retransmitted signal, rendered at the receiver."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.layers import fourier

RAYS, SAMPLES, WIDTH, BANDS = 8, 8, 48, 4
_UNIT_DB = 20.0


def _encoded(values: Tensor) -> Tensor:
    return torch.cat([values, fourier(values, BANDS)], dim=-1)


def _amplitude_and_phase(raw: Tensor) -> tuple[Tensor, Tensor]:
    return functional.leaky_relu(raw[..., 0]).abs(), 2 * math.pi * raw[..., 1].sigmoid() - math.pi


class Nerf2(nn.Module):
    """It uses no geometry. Its ring of rays starts with the one to the transmitter."""

    def __init__(self, size_m: float) -> None:
        super().__init__()
        self.size_m, inputs = size_m, 3 * (1 + 2 * BANDS)
        self.trunk = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.attenuation, self.feature = nn.Linear(WIDTH, 2), nn.Linear(WIDTH, WIDTH)
        # With `feature`, these are the signal network's first layer, split by input so that each runs once.
        self.way, self.source = nn.Linear(inputs, WIDTH), nn.Linear(3, WIDTH)
        self.signal = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, tx_m: Tensor, rx_m: Tensor) -> Tensor:  # [links, 3] from the scene's middle -> dB over free space
        tx, rx = tx_m / self.size_m, rx_m / self.size_m
        azimuths = torch.arange(RAYS - 1) * (2 * math.pi / (RAYS - 1))
        ring = torch.stack([azimuths.cos(), azimuths.sin(), torch.full_like(azimuths, 0.17)], dim=1) / 2
        spans = torch.cat([(tx - rx)[:, None], ring.expand(len(rx), -1, -1)], dim=1)
        points = rx[:, None, None] + spans[:, :, None] * ((torch.arange(SAMPLES) + 0.5) / SAMPLES)[:, None]
        hidden, step = self.trunk(_encoded(points)), spans.norm(dim=-1, keepdim=True) / SAMPLES
        seen = self.way(_encoded(functional.normalize(spans, dim=-1)))[:, :, None] + self.source(
            tx[:, None, None] - points
        )
        loss, turn = _amplitude_and_phase(self.attenuation(hidden))
        strength, phase = _amplitude_and_phase(self.signal(self.feature(hidden) + seen))
        weights = torch.cat([step.new_full((1, 1), 8.0), step.new_ones(RAYS - 1, 1)]) / SAMPLES
        arriving = torch.polar(
            weights * strength * (-(loss * step * 20).cumsum(-1)).exp(), phase + (turn * step).cumsum(-1)
        )
        # As in the released code, the rendered amplitude stands for a value that is linear in dB.
        return _UNIT_DB * (arriving.sum(dim=(1, 2)).abs() - 1.5)
