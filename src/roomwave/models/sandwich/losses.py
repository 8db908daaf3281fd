"""The set loss with type supervision (the paper's equation 7)."""

from typing import NamedTuple

import torch
from torch import Tensor

from roomwave.models.sandwich.angles import errors_rad, ray_loss, to_angles
from roomwave.models.sandwich.config import Config

# The logarithm's gradient grows as the error shrinks. Without a floor, the rays that are already right take it all.
_FLOOR_RAD = 0.05


class TruePaths(NamedTuple):
    """All the true paths of each ray's link."""

    angles_rad: Tensor  # [rays, slots, steps, 2]
    classes: Tensor  # [rays, slots, steps]: indices into KINDS, at each state
    segments: Tensor  # [rays, slots], 0 in an empty slot


def set_loss(
    directions: Tensor,  # [rays, steps, 3]: the given launch, then what the network decided
    kind_logits: Tensor,  # [rays, steps, KINDS]
    states: Tensor,  # [rays]: how many states each ray has
    truth: TruePaths,
    config: Config,
) -> Tensor:  # [rays]
    """Each ray's loss against the true path that it is nearest to."""
    angles_rad, log_odds = to_angles(directions), kind_logits.log_softmax(dim=-1)
    if not config.type_supervision:
        going_on = log_odds[..., 1:].logsumexp(dim=-1, keepdim=True)
        log_odds = torch.cat([log_odds[..., :1], going_on.expand_as(log_odds[..., 1:])], dim=-1)
    steps = torch.arange(directions.shape[1], device=directions.device)
    decided = ((steps > 0) & (steps < states[:, None]))[:, None]

    def against(paths: TruePaths) -> Tensor:  # [rays, slots]
        errors = errors_rad(angles_rad[:, None], paths.angles_rad)
        # A state that the ray never reached counts as a radian, which adds nothing to the logarithms.
        errors = torch.where(steps == 0, errors, torch.where(decided, errors + _FLOOR_RAD, 1.0))
        surprise = -log_odds.mT.gather(1, paths.classes)
        surprise = surprise * (decided & (steps <= paths.segments[..., None]))
        return config.alpha * ray_loss(errors, paths.segments) + surprise.sum(dim=-1)

    with torch.no_grad():
        nearest = against(truth).argmin(dim=1)
    rays = torch.arange(len(nearest), device=nearest.device)
    return against(TruePaths(*(part[rays, nearest, None] for part in truth)))[:, 0]
