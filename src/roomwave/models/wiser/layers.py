"""The transformer parts that the encoder and both decoders are made of, after TRELLIS.2's."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.config import WiserConfig


def fourier(values: Tensor, bands: int) -> Tensor:  # [..., n] -> [..., n * bands * 2]
    angles = (values[..., None] * (math.pi * 2.0 ** torch.arange(bands, device=values.device))).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def zeroed[T: nn.Module](layer: T) -> T:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def normed(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)


def rotary_turns(index: Tensor, head_width: int) -> Tensor:  # [groups, tokens, 3] -> [groups, 1, tokens, pairs]
    """Each axis turns a third of a head's pairs of channels; those left over stay."""
    count = head_width // 6
    rates = 10_000.0 ** (-torch.arange(count, device=index.device) / count)
    angles = functional.pad((index[..., None] * rates).flatten(-2), (0, head_width // 2 - 3 * count))
    return torch.polar(torch.ones_like(angles), angles)[:, None]


class SelfAttention(nn.Module):
    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv, self.out = nn.Linear(config.width, 3 * config.width), nn.Linear(config.width, config.width)

    def forward(self, tokens: Tensor, present: Tensor | None = None, index: Tensor | None = None) -> Tensor:
        """`tokens`, [groups, tokens, width], attend to those of their group that are `present`."""
        q, k, v = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if index is not None:
            turns = rotary_turns(index, q.shape[-1])
            q, k = (
                torch.view_as_real(torch.view_as_complex(x.float().unflatten(-1, (-1, 2))) * turns).flatten(-2).to(v)
                for x in (q, k)
            )
        mask = None if present is None else present[:, None, None]
        return self.out(functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2))


class Block(nn.Module):
    """Self-attention, then a feed-forward network."""

    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.attention, self.ffn = SelfAttention(config), mlp(config.width, config.ffn_width, config.width)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(normed(tokens))
        return tokens + self.ffn(normed(tokens))


class Padded(NamedTuple):
    """Sets of tokens of unequal sizes."""

    tokens: Tensor  # [sets, most tokens, width]
    present: Tensor  # [sets, most tokens]


class CrossAttention(nn.Module):
    """One softmax over a memory that all of a transmitter's links share, and over each link's own tokens."""

    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.heads, width = config.heads, config.width
        self.q, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.k, self.v = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(
        self,
        queries: Tensor,  # [tx, links, queries, width]
        shared: Padded,  # a set for each tx
        own: Tensor | None,  # [tx, links, tokens, width]
    ) -> Tensor:
        q = self.q(queries).unflatten(-1, (self.heads, -1))
        k, v = (layer(shared.tokens).unflatten(-1, (self.heads, -1)) for layer in (self.k, self.v))
        if own is None:
            q, k, v = (x.transpose(1, 2) for x in (q.flatten(1, 2), k, v))
            mixed = functional.scaled_dot_product_attention(q, k, v, shared.present[:, None, None])
            return self.out(mixed.transpose(1, 2).reshape(queries.shape))
        q = q * q.shape[-1] ** -0.5
        logits = torch.einsum("tlqhd,tnhd->tlqhn", q, k).masked_fill(~shared.present[:, None, None, None], -math.inf)
        # A link has far more tokens than queries, so the key and value layers are applied on the queries' side.
        to_key, to_value = (layer.weight.unflatten(0, (self.heads, -1)) for layer in (self.k, self.v))
        own_logits = torch.einsum("tlqhc,tlnc->tlqhn", torch.einsum("tlqhd,hdc->tlqhc", q, to_key), own)
        weights = torch.cat([logits, own_logits], dim=-1).softmax(dim=-1)
        weights, own_weights = weights.split([logits.shape[-1], own.shape[2]], dim=-1)
        mixed = torch.einsum("tlqhc,hdc->tlqhd", torch.einsum("tlqhn,tlnc->tlqhc", own_weights, own), to_value)
        return self.out((mixed + torch.einsum("tlqhn,tnhd->tlqhd", weights, v)).flatten(-2))
