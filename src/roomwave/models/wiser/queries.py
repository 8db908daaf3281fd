"""Receivers as the decoders take them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwave.models.wiser.encoder import TxMemory
from roomwave.models.wiser.links import link_features


class Receivers(NamedTuple):
    """Each is [tx, links, ...], with the transmitters of all rooms in one list."""

    rx_m: Tensor  # [..., 3], in the room's frame and turned
    length_m: Tensor
    link: Tensor | None  # what `link_features` gives, if it was asked for
    images: Tensor | None


def receivers(memory: TxMemory, rx_m: np.ndarray, images: np.ndarray | None) -> Receivers:  # [rooms, tx, links, 3]
    scene, device = memory.scene, memory.tx_m.device
    local_m = np.stack([room.frame.local(points_m) for room, points_m in zip(scene.rooms, rx_m, strict=True)])
    turned_m = torch.as_tensor(local_m @ scene.turns[:, None], dtype=torch.float32, device=device).flatten(0, 1)
    length_m = (turned_m - memory.tx_m[:, None]).norm(dim=-1)
    if images is None:
        return Receivers(turned_m, length_m, None, None)
    features = [
        link_features(scene.rooms[room], memory.local_tx_m[room, tx], local_m[room, tx], images)
        for room, tx in np.ndindex(local_m.shape[:2])
    ]
    link, described = (torch.as_tensor(np.stack(arrays), device=device) for arrays in zip(*features, strict=True))
    return Receivers(turned_m, length_m, link, described)


def free_space_db(length_m: Tensor, wavelength_m: float) -> Tensor:
    return (20 * torch.log10(wavelength_m / (4 * torch.pi * length_m))).clamp_max(0)
