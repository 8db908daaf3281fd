"""The ray-corridor gather (section IV-B): the scene tokens nearest to a link, and how each stands to it."""

import numpy as np
import torch
from torch import Tensor

from roomwave.models.wiser.bundles import bundles

RELATIONS = 8
PAIRS_PER_CHUNK = 1 << 20  # of a link and a token, scored at once


def radii_m[T: (Tensor, float)](length_m: T) -> tuple[T, T]:
    """Of the corridor, and of the balls around its ends."""
    return 0.20 + 0.08 * length_m, 0.35 + 0.10 * length_m


@torch.no_grad()
def gather(points_m: Tensor, tx_m: Tensor, rx_m: Tensor, count: int) -> Tensor:  # [tokens, 3], [3], [links, 3]
    """For each link, the tokens that are the fewest radii from its segment or one of its ends: [links, count]."""
    from_tx_m, spans_m = points_m - tx_m, rx_m - tx_m
    # The ball around the transmitter alone holds enough tokens within this distance, so none much farther is chosen.
    enough_m = from_tx_m.norm(dim=1).kthvalue(count).values.item()

    def reach_m(lengths_m: np.ndarray) -> float:
        return enough_m * radii_m(lengths_m.max())[1] / radii_m(lengths_m.min())[1]

    chosen = torch.empty(len(rx_m), count, dtype=torch.int64, device=rx_m.device)
    for bundle in bundles(points_m.cpu().numpy(), tx_m.cpu().numpy(), rx_m.cpu().numpy(), reach_m):
        links, near = (torch.as_tensor(part, device=rx_m.device) for part in bundle)
        near_m = from_tx_m[near]
        for chunk in links.split(max(1, PAIRS_PER_CHUNK // len(near))):
            chosen[chunk] = near[_scores(near_m, spans_m[chunk]).topk(count, largest=False, sorted=False).indices]
    return chosen


def _scores(from_tx_m: Tensor, spans_m: Tensor) -> Tensor:  # [tokens, 3], [links, 3] -> [links, tokens]
    with torch.autocast(spans_m.device.type, enabled=False):
        tx_m2, length_m = from_tx_m.square().sum(dim=1), spans_m.norm(dim=1, keepdim=True).clamp_min(1e-3)
        corridor_m, end_m = radii_m(length_m)
        twice_along_m = (2 * spans_m / length_m) @ from_tx_m.T
        foot_m = torch.minimum((twice_along_m / 2).clamp_min_(0), length_m)
        segment_m2 = torch.addcmul(tx_m2, foot_m, foot_m - twice_along_m)
        ends_m2 = (length_m - twice_along_m).mul_(length_m).clamp_max_(0).add_(tx_m2)
        return torch.minimum(segment_m2.div_(corridor_m**2), ends_m2.div_(end_m**2))


def relations(points_m: Tensor, tx_m: Tensor, rx_m: Tensor) -> Tensor:  # [..., 3] each -> [..., RELATIONS]
    """The way along the link, the offset from it, and the distances to it, to each end and by way of the token."""
    span_m, from_tx_m = rx_m - tx_m, points_m - tx_m
    length_m = span_m.norm(dim=-1, keepdim=True).clamp_min(1e-3)
    corridor_m, end_m = radii_m(length_m)
    share = (from_tx_m * span_m).sum(dim=-1, keepdim=True) / (length_m**2 + 1e-2)
    offset_m = from_tx_m - share.clamp(0, 1) * span_m
    aside_m, to_tx_m, to_rx_m = (x.norm(dim=-1, keepdim=True) for x in (offset_m, from_tx_m, points_m - rx_m))
    distances = aside_m / corridor_m, to_tx_m / end_m, to_rx_m / end_m, (to_tx_m + to_rx_m - length_m) / corridor_m
    return torch.cat([share, offset_m / corridor_m, *distances], dim=-1).asinh()
