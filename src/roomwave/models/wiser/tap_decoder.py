"""The DETR-style decoder of a link's set of taps (section IV-C)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.encoder import TxMemory
from roomwave.models.wiser.layers import CrossAttention, Padded, SelfAttention, fourier, mlp, normed
from roomwave.models.wiser.links import LINK_FEATURES
from roomwave.models.wiser.queries import free_space_db, receivers
from roomwave.models.wiser.room import POSITION_UNIT_M
from roomwave.models.wiser.shell import IMAGE_FEATURES, IMAGES
from roomwave.results.taps import Taps
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

NS_PER_M = 1e9 / SPEED_OF_LIGHT_M_PER_S
_ANCHORS = 18  # of a link's images, the nearest
_GAIN_UNIT_DB = 5.0


class Slots(NamedTuple):
    """Candidate taps, each [links, slots]."""

    delay_ns: Tensor
    gain_db: Tensor
    existence: Tensor  # a logit


class TapOutput(NamedTuple):
    slots: Slots
    counts: Tensor | None = None  # [links, slots + 1]: the logit of each number of taps
    anchors: Slots | None = None  # what the network makes of each mirror image

    def taps(self) -> Taps:
        """The likeliest count of the likeliest slots, or without a count those more likely than not. One at least."""
        delay_ns, gain_db, existence = (part.detach().float().cpu().numpy() for part in self.slots)
        counts = (existence > 0).sum(axis=1) if self.counts is None else self.counts.argmax(dim=1).cpu().numpy()
        ranks = np.argsort(np.argsort(-existence, axis=1, kind="stable"), axis=1)
        return Taps(delay_ns, np.minimum(gain_db, 0), ranks < np.maximum(counts, 1)[:, None])


class DecoderLayer(nn.Module):
    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.attention = SelfAttention(config) if config.tap_self_attention else None
        self.cross = CrossAttention(config) if config.tap_cross_attention else None
        self.ffn = mlp(config.width, config.ffn_width, config.width)

    def forward(self, slots: Tensor, shared: Padded, own: Tensor | None) -> Tensor:  # [tx, links, slots, width]
        if self.attention is not None:
            slots = slots + self.attention(normed(slots).flatten(0, 1)).reshape(slots.shape)
        if self.cross is not None:
            slots = slots + self.cross(normed(slots), shared, own)
        return slots + self.ffn(normed(slots))


class DeepHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))
        self.output = nn.Sequential(nn.LayerNorm(width), mlp(width, width, 1))

    def forward(self, slots: Tensor) -> Tensor:
        return self.output(slots + self.residual(slots)).float()


class TapDecoder(nn.Module):
    """The paper's: each slot's delay and power come from bounded heads."""

    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.config = config
        self.slots = nn.Parameter(torch.randn(config.tap_slots, config.width) * 0.3)
        self.receiver = mlp(6 * config.position_bands, config.width, config.width)
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.tap_layers))
        self.heads = nn.ModuleList(DeepHead(config.width) for _ in range(0 if config.relative else 3))

    def _decode(self, memory: TxMemory, rx_m: Tensor, start: Tensor, own: Tensor | None) -> Tensor:
        slots = start + self.receiver(fourier(rx_m / POSITION_UNIT_M, self.config.position_bands))[:, :, None]
        for layer in self.layers:
            slots = layer(slots, memory.tokens, own)
        return slots.flatten(0, 1)

    def forward(self, memory: TxMemory, rx_m: np.ndarray, wavelength_m: float) -> TapOutput:  # [rooms, tx, links, 3]
        links = receivers(memory, rx_m, None)
        slots = self._decode(memory, links.rx_m, self.slots, None)
        delay, gain, existence = (head(slots)[..., 0] for head in self.heads)
        delay_ns = links.length_m.reshape(-1, 1) * NS_PER_M + _bounded(delay, *self.config.delay_range_ns)
        return TapOutput(Slots(delay_ns, _bounded(gain, *self.config.gain_range_db), existence))


def _bounded(raw: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * (1 + raw.tanh()) / 2


class AnchoredTapDecoder(TapDecoder):
    """Ours: each slot starts from a blend of the receiver's mirror images, and a head of its own counts the taps."""

    def __init__(self, config: WiserConfig) -> None:
        super().__init__(config)
        width = config.width
        self.link = mlp(LINK_FEATURES, 2 * width, width)
        self.image, self.image_ffn = nn.Linear(IMAGE_FEATURES, width), mlp(width, width, width)
        self.together, self.together_ffn = mlp(2 * width, width, width), mlp(width, width, width)
        self.anchor = nn.Linear(width, 3)
        self.place = nn.Linear(4, width)
        self.head = mlp(width, width, 2 + width)
        self.count = mlp((config.tap_slots + 1) * width, 2 * width, config.tap_slots + 1)

    def forward(self, memory: TxMemory, rx_m: np.ndarray, wavelength_m: float) -> TapOutput:
        links = receivers(memory, rx_m, IMAGES)
        assert links.images is not None
        nearest = links.images[..., :1].argsort(dim=2, stable=True)[:, :, :_ANCHORS]
        images, length_m = links.images.take_along_dim(nearest, dim=2).flatten(0, 1), links.length_m.reshape(-1, 1)
        context = self.link(links.link).flatten(0, 1)
        tokens = self.image(images) + context[:, None]
        tokens = tokens + self.image_ffn(normed(tokens))
        context = context + self.together(torch.cat([tokens.mean(dim=1), tokens.amax(dim=1)], dim=-1))
        tokens = tokens + context[:, None]
        tokens = normed(tokens + self.together_ffn(normed(tokens)))
        gain, existence, others = self.anchor(tokens).float().unbind(-1)
        excess_ns = images[..., 0] * NS_PER_M
        gain = gain - images[..., 1] * (20 / np.log(10) / _GAIN_UNIT_DB) - 1
        # Slot k starts at the image that should be the k-th tap to arrive, counting taps that no image explains.
        expected = existence.sigmoid() + functional.softplus(others - 2)
        rank = expected.cumsum(dim=1) - expected / 2 - 0.5
        wanted = torch.arange(self.config.tap_slots, device=rank.device)[:, None]
        prior = expected.log()[:, None] - (rank[:, None] - wanted).square()
        tokens = tokens + self.place(torch.stack([excess_ns / 5, gain, expected, rank / 3], dim=-1))
        start = self.slots + prior.softmax(dim=-1) @ tokens + context[:, None]
        shape = links.length_m.shape
        slots = normed(self._decode(memory, links.rx_m, start.unflatten(0, shape), tokens.unflatten(0, shape)))
        outputs, pointers = self.head(slots).split([2, self.config.width], dim=-1)
        weights = (prior + (pointers @ tokens.mT).float() * self.config.width**-0.5).softmax(dim=-1)
        later_ns, stronger = outputs.float().unbind(-1)
        straight_ns, free_db = length_m * NS_PER_M, free_space_db(length_m, wavelength_m)
        delay_ns = straight_ns + ((weights * excess_ns[:, None]).sum(dim=-1) + later_ns).abs()
        gain_db = free_db + _GAIN_UNIT_DB * ((weights * gain[:, None]).sum(dim=-1) + stronger)
        anchors = Slots(straight_ns + excess_ns, free_db + _GAIN_UNIT_DB * gain, existence)
        count = self.count(torch.cat([slots.flatten(1), normed(context)], dim=1)).float()
        # Slots fill in order: slot k holds a tap if there are more than k.
        filled = count.flip(1).logcumsumexp(dim=1).flip(1)[:, 1:] - count.logcumsumexp(dim=1)[:, :-1]
        return TapOutput(Slots(delay_ns, gain_db, filled), count, anchors)
