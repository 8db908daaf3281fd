"""What the `relative` presets are told of a link besides its ends. No feature changes if the room is turned."""

from typing import NamedTuple

import numpy as np

from roomwave.models.wiser.neighbourhoods import CORRIDOR_SUMS, neighbourhood_sums
from roomwave.models.wiser.room import ROOM_FEATURES, Room
from roomwave.models.wiser.shell import image_features

LINK_FEATURES = 8 + ROOM_FEATURES + CORRIDOR_SUMS + 2 * 24
_LONGEST_M = 12.0  # longer links and images look alike, so that a large building gives no input that rooms never do


class LinkFeatures(NamedTuple):
    link: np.ndarray  # [links, LINK_FEATURES]
    images: np.ndarray  # [links, images, IMAGE_FEATURES]


def link_features(room: Room, tx_m: np.ndarray, rx_m: np.ndarray, images: np.ndarray) -> LinkFeatures:
    """`tx_m`, [3], and `rx_m`, [links, 3], are in the room's frame."""
    corridors, around = neighbourhood_sums(room.blocks, tx_m, rx_m)
    length_m = np.sqrt(((rx_m - tx_m) ** 2).sum(axis=1) + 1e-4)
    way, height_m = (rx_m - tx_m) / length_m[:, None], room.frame.size_m[2]
    length_m = length_m.clip(0.05, _LONGEST_M)
    link = np.empty((len(rx_m), LINK_FEATURES), np.float32)
    placed, room_wide, corridor, ends = np.split(link, np.cumsum([8, ROOM_FEATURES, CORRIDOR_SUMS]), axis=1)
    heights_m = tx_m[2], height_m - tx_m[2], rx_m[:, 2], height_m - rx_m[:, 2]
    columns = 2 * np.log(length_m / 2.5), length_m / 1.5 - 2, 2 * way[:, 2], 3 * abs(way[:, 2]) - 1
    for column, values in enumerate((*columns, *(np.clip(z_m, 0, 4) * 1.5 - 2 for z_m in heights_m))):
        placed[:, column] = values
    room_wide[:] = room.summary
    corridor[:] = np.log1p(4 * corridors)
    for end, (sums, toward) in enumerate(((around[:1], way), (around[1:], -way))):
        ends[:, 24 * end : 24 * end + 18] = sums[..., [0, 3, 4]].reshape(-1, 18)
        ends[:, 24 * end + 18 : 24 * end + 24] = (sums[..., 1:4] * toward[:, None]).sum(axis=2)
    np.arcsinh(4 * ends, out=ends)
    described = image_features(room.shell, images, tx_m, rx_m, around)
    return LinkFeatures(link, np.minimum(described, _LONGEST_M, out=described))
