"""The sparse scene encoder, and its conditioning on a transmitter (section IV-A)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.layers import Block, Padded, fourier, mlp, normed, zeroed
from roomwave.models.wiser.room import POSITION_UNIT_M, TOKEN_FEATURES, Room
from roomwave.scene.voxels import distinct_rows


class SceneMemory(NamedTuple):
    """All that does not depend on the transmitter."""

    rooms: Sequence[Room]
    turns: np.ndarray  # [rooms, 3, 3]: a symmetry of the floor plan, applied to every position that the network reads
    fine: Sequence[Tensor]  # for each room, [tokens, width]
    fine_m: Sequence[Tensor]  # for each room, [tokens, 3]
    coarse: Padded  # a set for each room
    coarse_index: Tensor  # [rooms, most tokens, 3]


class TxMemory(NamedTuple):
    """Each room has as many transmitters; they are listed room after room."""

    scene: SceneMemory
    local_tx_m: np.ndarray  # [rooms, tx, 3], in each room's frame
    tx_m: Tensor  # [rooms * tx, 3], in that frame and turned
    tokens: Padded  # a set for each transmitter


def grouped(groups: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The members of each group, padded; which of those are real; and each member's place in the flattened table."""
    counts, order = np.bincount(groups), np.argsort(groups, kind="stable")
    present = np.arange(counts.max()) < counts[:, None]
    members, places = np.zeros(present.shape, np.int64), np.empty(len(groups), np.int64)
    members[present], places[order] = order, np.flatnonzero(present)
    return (
        torch.as_tensor(members, device=device),
        torch.as_tensor(present, device=device),
        torch.as_tensor(places, device=device),
    )


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, with a much faster gradient."""
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


class WindowBlock(Block):
    """Attention among the occupied voxels of one window."""

    def __init__(self, config: WiserConfig, shifted: bool) -> None:
        super().__init__(config)
        self.window, self.shift = config.scene_window, config.scene_window // 2 * shifted

    def forward(self, tokens: Tensor, index: np.ndarray, turned_index: Tensor) -> Tensor:  # type: ignore[override]
        windows = np.column_stack([index[:, 0], (index[:, 1:] + self.shift) // self.window])
        members, present, places = grouped(distinct_rows(windows)[1], tokens.device)
        mixed = self.attention(rows_of(normed(tokens), members), present, turned_index[members])
        tokens = tokens + rows_of(mixed.flatten(0, 1), places)
        return tokens + self.ffn(normed(tokens))


class ConditionedBlock(Block):
    """AdaLN-zero: the transmitter shifts, scales and gates both halves, and the block starts as the identity."""

    def __init__(self, config: WiserConfig) -> None:
        super().__init__(config)
        self.modulation = nn.Sequential(nn.SiLU(), zeroed(nn.Linear(config.width, 6 * config.width)))

    def forward(self, tokens: Tensor, present: Tensor, index: Tensor, code: Tensor) -> Tensor:  # type: ignore[override]
        shift, scale, gate, ffn_shift, ffn_scale, ffn_gate = self.modulation(code)[:, None].chunk(6, dim=-1)
        tokens = tokens + gate * self.attention(normed(tokens) * (1 + scale) + shift, present, index)
        return tokens + ffn_gate * self.ffn(normed(tokens) * (1 + ffn_scale) + ffn_shift)


class SceneEncoder(nn.Module):
    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.config, width, code = config, config.width, config.tx_code_width
        self.embedding = nn.Linear(TOKEN_FEATURES[True], width) if config.relative else None
        self.stages = nn.ModuleList(
            nn.ModuleList(WindowBlock(config, shifted=block % 2 == 1) for block in range(blocks))
            for blocks in config.stage_blocks
        )
        self.tx_code = nn.Sequential(mlp(6 * config.position_bands, code, code), mlp(code, width, width))
        self.tx_blocks = nn.ModuleList(ConditionedBlock(config) for _ in range(config.tx_blocks))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=next(self.tx_code.parameters()).device)

    def forward(self, rooms: Sequence[Room], turns: np.ndarray) -> SceneMemory:
        fine_m = [self.tensor(room.token_m @ turn) for room, turn in zip(rooms, turns, strict=True)]
        values = self.tensor(np.concatenate([room.token_values for room in rooms]))
        tokens = torch.cat([torch.cat(fine_m), values], dim=1)
        if self.embedding is None:
            tokens = functional.pad(tokens, (0, self.config.width - TOKEN_FEATURES[False]))
        else:
            tokens = self.embedding(tokens)
        index = np.concatenate([np.insert(room.token_index, 0, number, axis=1) for number, room in enumerate(rooms)])

        def turned(index: np.ndarray) -> Tensor:
            return self.tensor(np.einsum("ni,nij->nj", index[:, 1:], turns[index[:, 0]]))

        fine: Sequence[Tensor] = ()
        for stage in self.stages:
            for block in stage.children():
                tokens = block(tokens, index, turned(index))
            fine = fine or normed(tokens).split([len(points_m) for points_m in fine_m])
            index, parents = distinct_rows(index // (1, 2, 2, 2))
            sums = tokens.new_zeros(len(index), tokens.shape[1])
            sums = sums.index_add(0, torch.as_tensor(parents, device=tokens.device), tokens)
            tokens = sums / self.tensor(np.bincount(parents))[:, None]
        members, present, _ = grouped(index[:, 0], tokens.device)
        return SceneMemory(
            rooms, turns, fine, fine_m, Padded(rows_of(tokens, members), present), turned(index)[members]
        )

    def condition(self, scene: SceneMemory, tx_m: np.ndarray) -> TxMemory:  # tx_m: [rooms, tx, 3]
        local_m = np.stack([room.frame.local(points_m) for room, points_m in zip(scene.rooms, tx_m, strict=True)])
        turned_m = self.tensor(local_m @ scene.turns).flatten(0, 1)
        code = self.tx_code(fourier(turned_m / POSITION_UNIT_M, self.config.position_bands))
        tokens, present, index = (x.repeat_interleave(tx_m.shape[1], 0) for x in (*scene.coarse, scene.coarse_index))
        for block in self.tx_blocks:
            tokens = block(tokens, present, index, code)
        return TxMemory(scene, local_m, turned_m, Padded(normed(tokens), present))
