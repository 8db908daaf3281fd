"""The ray-corridor radio map decoder (section IV-B)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.corridor import RELATIONS, gather, relations
from roomwave.models.wiser.encoder import TxMemory, rows_of
from roomwave.models.wiser.layers import Block, CrossAttention, fourier, mlp, normed, zeroed
from roomwave.models.wiser.links import LINK_FEATURES
from roomwave.models.wiser.map_head import MapHead
from roomwave.models.wiser.queries import Receivers, free_space_db, receivers
from roomwave.models.wiser.room import POSITION_UNIT_M
from roomwave.models.wiser.shell import FIRST_IMAGES, IMAGE_FEATURES, IMAGES

VALUES_PER_CHUNK = 1 << 24  # in the largest array that the queries of one chunk need
_TYPICAL_DB, _SPREAD_DB = -60.0, 10.0


class MapDecoder(nn.Module):
    def __init__(self, config: WiserConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        norm = nn.LayerNorm(width)
        self.query = nn.Sequential(mlp(10 * (1 + 2 * config.query_bands), width, width), norm)
        self.places = nn.Linear(12 * config.position_bands, width)
        self.relation = mlp(RELATIONS, width, width) if config.corridor_tokens else None
        self.cross = nn.ModuleList(CrossAttention(config) for _ in range(config.cross_blocks))
        self.ffns = nn.ModuleList(mlp(width, config.ffn_width, width) for _ in range(config.cross_blocks))
        self.plane = nn.Sequential(*(Block(config) for _ in range(config.plane_blocks)))
        self.head = MapHead(config)
        if config.relative:
            self.image = nn.Sequential(nn.Linear(IMAGE_FEATURES, width), nn.GELU())
            self.link = nn.Sequential(
                mlp(LINK_FEATURES + width + 1, 2 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
            )
            self.shortcut = zeroed(nn.Linear(width, 1))
            # Absolute positions start with little say: they tell less than the link's own features do.
            nn.init.constant_(norm.weight, 0.05)
            zeroed(self.places)

    def forward(self, memory: TxMemory, cells_m: np.ndarray, wavelength_m: float) -> Tensor:
        """`cells_m` is [rooms, tx, y, x, 3], with sides that hold whole windows. Returns dB, [rooms * tx, y, x]."""
        config, shape = self.config, cells_m.shape[2:4]
        images = IMAGES[FIRST_IMAGES] if config.relative else None
        cells = receivers(memory, cells_m.reshape(*cells_m.shape[:2], -1, 3), images)
        cell_m = (cells.rx_m[:, 1:2] - cells.rx_m[:, :1]).norm(dim=-1)
        queries = self._queries(memory, cells, cell_m)
        per_query = max(config.corridor_tokens * config.width, config.heads * memory.tokens.present.shape[1])
        size = max(1, VALUES_PER_CHUNK // (len(queries) * per_query))
        chunks = list(zip(queries.split(size, dim=1), cells.rx_m.split(size, dim=1), strict=True))
        if len(chunks) > 1 and torch.is_grad_enabled():
            # Each chunk's tokens are gathered again for its gradient, so that only one chunk's are ever held.
            parts = [checkpoint(self._attend, memory, *chunk, use_reentrant=False) for chunk in chunks]
        else:
            parts = [self._attend(memory, *chunk) for chunk in chunks]
        tokens = self._across_plane(torch.cat(parts, dim=1).unflatten(1, shape))
        output = self.head(tokens, self._extras(memory, cells).unflatten(1, shape))
        if not config.relative:
            return _TYPICAL_DB + _SPREAD_DB * output
        # The second term keeps the gain finite in the transmitter's own cell.
        free_db = free_space_db(torch.hypot(cells.length_m, cell_m / 4), wavelength_m).unflatten(1, shape)
        return free_db + _SPREAD_DB / 4 * (output + self.shortcut(tokens)[..., 0])

    def _queries(self, memory: TxMemory, cells: Receivers, cell_m: Tensor) -> Tensor:
        tx_m = memory.tx_m[:, None].expand_as(cells.rx_m)
        link = torch.cat([cells.rx_m, tx_m, cells.rx_m - tx_m, cells.length_m[..., None]], dim=-1) / POSITION_UNIT_M
        queries = self.query(torch.cat([link, fourier(link, self.config.query_bands)], dim=-1))
        queries = queries + self.places(fourier(link[..., :6], self.config.position_bands))
        if cells.link is None:
            return queries
        size = (cell_m.clamp_max(0.25) * 20 - 3)[:, None].expand(-1, link.shape[1], 1)
        return queries + self.link(torch.cat([cells.link, self.image(cells.images).sum(dim=2), size], dim=-1))

    def _attend(self, memory: TxMemory, queries: Tensor, rx_m: Tensor) -> Tensor:
        own, queries = self._corridors(memory, rx_m), queries[:, :, None]
        for attention, ffn in zip(self.cross, self.ffns, strict=True):
            queries = queries + attention(normed(queries), memory.tokens, own)
            queries = queries + ffn(normed(queries))
        return queries[:, :, 0]

    def _corridors(self, memory: TxMemory, rx_m: Tensor) -> Tensor | None:  # [tx, links, tokens, width]
        if self.relation is None:
            return None
        scene, tokens, points_m = memory.scene, [], []
        count = min(self.config.corridor_tokens, *map(len, scene.fine))
        rooms = len(scene.rooms)
        for fine, fine_m, *ends_m in zip(
            scene.fine, scene.fine_m, memory.tx_m.chunk(rooms), rx_m.chunk(rooms), strict=True
        ):
            chosen = torch.stack(
                [gather(fine_m, start_m, end_m, count) for start_m, end_m in zip(*ends_m, strict=True)]
            )
            tokens.append(rows_of(fine, chosen))
            points_m.append(rows_of(fine_m, chosen))
        related = relations(torch.cat(points_m), memory.tx_m[:, None, None], rx_m[:, :, None])
        return torch.cat(tokens) + self.relation(related)

    def _across_plane(self, tokens: Tensor) -> Tensor:  # [maps, y, x, width]
        side = self.config.plane_window
        windows = tokens.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3)
        mixed = self.plane(windows.reshape(-1, side * side, tokens.shape[-1]))
        return mixed.reshape(windows.shape).transpose(2, 3).reshape(tokens.shape)

    def _extras(self, memory: TxMemory, cells: Receivers) -> Tensor:
        """Whether each cell is within the room's walls, and its x and y from -1 to 1."""
        scene = memory.scene
        sizes_m = np.einsum("ri,rij->rj", [room.frame.size_m for room in scene.rooms], abs(scene.turns))
        half_m = cells.rx_m.new_tensor(sizes_m[:, :2] / 2).repeat_interleave(memory.local_tx_m.shape[1], dim=0)
        place = cells.rx_m[..., :2] / half_m[:, None]
        return torch.cat([(place.abs() < 1).all(dim=-1, keepdim=True), place.clamp(-1.5, 1.5)], dim=-1)
