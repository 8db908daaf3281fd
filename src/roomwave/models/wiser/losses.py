"""The map loss and the tap set loss (equations 23 to 25)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from roomwave.models.wiser.matching import NS_PER_DB, hungarian
from roomwave.models.wiser.tap_decoder import Slots, TapOutput

HUBER_DB, GRADIENT_WEIGHT = 0.5, 0.1
EXISTENCE_COST, EXISTENCE_WEIGHT = 0.2, 1.0
_COUNT_WEIGHT, _ON_ANCHOR_NS = 0.15, 0.1


class TrueTaps(NamedTuple):
    """Each is [links, taps]."""

    delay_ns: Tensor
    gain_db: Tensor
    valid: Tensor


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp_min(1)


def map_loss(gain_db: Tensor, true_db: Tensor, valid: Tensor) -> Tensor:  # each [maps, y, x]
    error_db = torch.where(valid, gain_db - true_db, 0)
    loss = masked_mean(
        functional.smooth_l1_loss(error_db, torch.zeros_like(error_db), reduction="none", beta=HUBER_DB), valid
    )
    for error, mask in ((error_db, valid), (error_db.mT, valid.mT)):
        loss = loss + GRADIENT_WEIGHT * masked_mean(error.diff().abs(), mask[..., 1:] & mask[..., :-1])
    return loss


def _distance(slots: Slots, true: TrueTaps) -> Tensor:  # [links, taps, slots]
    delay_ns, gain_db = (
        slots.delay_ns[:, None] - true.delay_ns[..., None],
        slots.gain_db[:, None] - true.gain_db[..., None],
    )
    return delay_ns.abs() + NS_PER_DB * gain_db.abs()


def set_loss(slots: Slots, true: TrueTaps, offered: Tensor | None = None) -> Tensor:
    """Equation 25, as a mean over true taps. It does not depend on the order of either set."""
    distance = _distance(slots, true)
    cost = distance.detach() - EXISTENCE_COST * functional.logsigmoid(slots.existence.detach())[:, None]
    arrays = (part.cpu().numpy() for part in (cost, true.valid, offered) if part is not None)
    chosen = torch.as_tensor(hungarian(*arrays), device=cost.device)
    paired = chosen[..., None] == torch.arange(cost.shape[2], device=cost.device)
    existence = functional.binary_cross_entropy_with_logits(slots.existence, paired.any(dim=1).float())
    return masked_mean(distance, paired) + EXISTENCE_WEIGHT * existence


def tap_loss(output: TapOutput, true: TrueTaps) -> Tensor:
    """The set loss, and for the anchored decoder those of its count and of its anchors."""
    count, anchors = output.counts, output.anchors
    if count is None or anchors is None:
        return set_loss(output.slots, true)
    slots = torch.arange(count.shape[1] - 1, device=count.device)
    counts = true.valid.sum(dim=1).clamp_max(len(slots))
    apart_ns = (anchors.delay_ns[:, None] - true.delay_ns[..., None]).abs()
    on = (apart_ns < _ON_ANCHOR_NS) & (apart_ns == apart_ns.amin(dim=2, keepdim=True)) & true.valid[..., None]
    anchored = functional.binary_cross_entropy_with_logits(anchors.existence, on.any(dim=1).float())
    anchored = anchored + masked_mean(_distance(anchors, true), on)
    counted = functional.cross_entropy(count, counts)
    return set_loss(output.slots, true, slots < counts[:, None]) + _COUNT_WEIGHT * counted + anchored
