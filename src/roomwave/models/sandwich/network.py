"""The decision transformer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.sandwich.config import Config
from roomwave.models.sandwich.episodes import KINDS
from roomwave.models.sandwich.returns import BEST_RETURN

ACTION_SIZE = len(KINDS) + 3


class Decisions(NamedTuple):
    """At each state."""

    kind_logits: Tensor  # [rays, steps, KINDS]
    directions: Tensor  # [rays, steps, 3], unit length: the free direction
    features: Tensor  # [rays, steps, width], for `aim_logits`


class DecisionTransformer(nn.Module):
    """Reads (return to go, state, action) at each step, and decides at each state from all that went before."""

    def __init__(self, config: Config, state_size: int, steps: int, aims: int) -> None:
        super().__init__()
        width = config.width
        self.embed_return, self.embed_action = nn.Linear(1, width), nn.Linear(ACTION_SIZE, width)
        self.embed_state = nn.Sequential(nn.Linear(state_size, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.embed_step = nn.Parameter(0.1 * torch.randn(steps, 1, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, config.heads, config.feedforward, config.dropout, batch_first=True, norm_first=True
            )
            for _ in range(config.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.kind, self.direction = nn.Linear(width, len(KINDS)), nn.Linear(width, 3)
        # One more than the aims: the last stands for the free direction.
        self.aim, self.trust = nn.Linear(width, aims + 1), nn.Linear(width, 1)

    def forward(
        self,
        returns: Tensor,  # [rays, steps]
        states: Tensor,  # [rays, steps, state_size]
        actions: Tensor,  # [rays, steps, ACTION_SIZE]; the last is never seen
    ) -> Decisions:
        steps = states.shape[1]
        parts = (
            self.embed_return(returns[..., None] / BEST_RETURN),
            self.embed_state(states),
            self.embed_action(actions),
        )
        tokens = (torch.stack(parts, dim=2) + self.embed_step[:steps]).flatten(1, 2)[:, :-1]
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
        for block in self.blocks:
            tokens = block(tokens, mask, is_causal=True)
        features = self.norm(tokens[:, 1::3])
        return Decisions(
            self.kind(features).float(), functional.normalize(self.direction(features).float(), dim=-1), features
        )

    def aim_logits(self, features: Tensor, aims: Tensor | slice = slice(None), fit: Tensor | None = None) -> Tensor:
        """Scores of these aims, [states, aims]. `fit` says how well each obeys Keller's law at an edge."""
        logits = functional.linear(features, self.aim.weight[aims], self.aim.bias[aims]).float()
        return logits if fit is None else logits + (1 + self.trust(features).float()) * fit
