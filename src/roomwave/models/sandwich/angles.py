"""Directions as zenith and azimuth, and the angular loss between two rays (the paper's equation 4)."""

import math

import torch
from torch import Tensor

MIN_ERROR_RAD = 1e-6  # keeps the logarithm finite, as in the released code


def to_angles(directions: Tensor) -> Tensor:  # [..., 3] -> [..., 2]
    x, y, z = directions.unbind(-1)
    # At the poles the azimuth has no gradient to give.
    x = torch.where(x * x + y * y < 1e-12, 1e-6, x)
    return torch.stack([torch.atan2(torch.hypot(x, y), z), torch.atan2(y, x)], dim=-1)


def to_directions(angles_rad: Tensor) -> Tensor:  # [..., 2] -> [..., 3]
    zenith, azimuth = angles_rad.unbind(-1)
    return torch.stack([zenith.sin() * azimuth.cos(), zenith.sin() * azimuth.sin(), zenith.cos()], dim=-1)


def errors_rad(first_rad: Tensor, second_rad: Tensor) -> Tensor:  # [..., 2] twice -> [...]
    """The error in zenith plus the error in azimuth, the short way round."""
    zenith, azimuth = (first_rad - second_rad).abs().unbind(-1)
    return zenith + torch.minimum(azimuth, 2 * math.pi - azimuth)


def step_weights(segments: Tensor, steps: int) -> Tensor:  # [...] -> [..., steps]
    """5, 4, 3, 2, 1 for five steps, over a path's own segments, scaled to add up to 1."""
    index = torch.arange(steps, device=segments.device)
    weights = (steps - index) * (index < segments[..., None])
    return weights / weights.sum(dim=-1, keepdim=True).clamp(min=1)


def ray_loss(errors: Tensor, segments: Tensor) -> Tensor:  # [..., steps], [...] -> [...]
    """Equation 4 against a true path of so many segments; infinite against an empty slot."""
    loss = (step_weights(segments, errors.shape[-1]) * (errors + MIN_ERROR_RAD).log()).sum(dim=-1)
    return loss.masked_fill(segments == 0, math.inf)
