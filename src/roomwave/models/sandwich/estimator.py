"""The channel estimator (the paper's GCE), and the MLPs that see no rays: what each reads, and what it predicts.

Each is a `Regressor` on rows of features. Gains are predicted relative to free space over the same length.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from roomwave.models.sandwich.episodes import KINDS
from roomwave.models.sandwich.links import Links, unit
from roomwave.units import from_db, to_db


class Examples(NamedTuple):
    inputs: np.ndarray  # [rows, features]
    targets: np.ndarray  # [rows, outputs]
    weights: np.ndarray  # [rows, outputs]


class Regressor(nn.Module):
    """An MLP whose inputs and outputs are standardised to some examples."""

    input_scale: Tensor
    target_scale: Tensor

    def __init__(self, examples: Examples, widths: tuple[int, ...]) -> None:
        super().__init__()
        for name, values in (("input_scale", examples.inputs), ("target_scale", examples.targets)):
            self.register_buffer(name, torch.tensor(np.stack([values.mean(0), values.std(0).clip(0.1)])).float())
        # An input that never varies, as the height of a level grid, would meet untrained weights once it does.
        self.input_scale[1, torch.from_numpy(np.ptp(examples.inputs, axis=0) < 1e-6)] = torch.inf
        hidden = pairwise((examples.inputs.shape[1], *widths))
        layers = [layer for sizes in hidden for layer in (nn.Linear(*sizes), nn.ReLU())]
        self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], examples.targets.shape[1]))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.layers((inputs - self.input_scale[0]) / self.input_scale[1])
        return self.target_scale[0] + self.target_scale[1] * outputs

    @torch.inference_mode()
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self(torch.as_tensor(inputs, dtype=torch.float32)).double().numpy()


def path_examples(links: Links, centre_m: np.ndarray) -> Examples:
    """A row for each path: its types, turns, lengths and places. Its gain weighs more the more of its link it is."""
    valid = links.valid
    nodes_m, directions, kinds = links.nodes_m[valid], links.directions[valid], links.kinds[valid][..., None]
    changes = np.diff(directions, axis=1)
    turns = np.linalg.norm(changes, axis=2)
    columns = [
        kinds == KINDS[1:],
        turns,
        np.log(turns + 0.01),
        np.abs(unit(changes)) * links.turns[valid][..., None],  # at a reflection, the face's normal
        np.abs(directions),
        np.log(np.linalg.norm(np.diff(nodes_m, axis=1), axis=2) + 0.1),
        # The plan tells which wall it is. Heights and the two ends would be learnt by heart from one level grid.
        (nodes_m[:, 1:-1] - centre_m)[..., :2] * (kinds > 0),
    ]
    inputs = np.column_stack([column.reshape(len(nodes_m), -1) for column in columns])
    shares = links.power[valid] / links.power.sum(axis=1)[np.nonzero(valid)[0]]
    return Examples(inputs, (links.gain_db + _spreading_db(links))[valid, None], np.sqrt(shares)[:, None])


def estimated_gain_db(estimator: Regressor, links: Links, centre_m: np.ndarray) -> np.ndarray:  # [links]
    """Each link's gain from the geometry of its paths: the sum of their estimated powers."""
    power = np.zeros(links.valid.shape)
    if links.valid.any():
        excess_db = estimator.predict(path_examples(links, centre_m).inputs)[:, 0]
        power[links.valid] = from_db(excess_db - _spreading_db(links)[links.valid])
    return to_db(power.sum(axis=1))


def link_examples(links: Links, centre_m: np.ndarray) -> Examples:
    """A row for each link: its two ends, and no rays."""
    distance_db = _distance_db(links)[:, None]
    inputs = np.column_stack([links.tx_m - centre_m, links.rx_m - centre_m, distance_db])
    return Examples(inputs, links.total_gain_db[:, None] + distance_db, np.ones_like(distance_db))


def gain_without_rays_db(mlp: Regressor, links: Links, centre_m: np.ndarray) -> np.ndarray:  # [links]
    return mlp.predict(link_examples(links, centre_m).inputs)[:, 0] - _distance_db(links)


def direction_examples(links: Links, centre_m: np.ndarray) -> Examples:
    """A row for each indirect path: from its link's ends and its launch to the directions of its other segments."""
    link, slot = np.nonzero(links.indirect)
    directions = links.directions[link, slot]
    inputs = np.column_stack([links.tx_m[link] - centre_m, links.rx_m[link] - centre_m, directions[:, 0]])
    targets = directions[:, 1:].reshape(len(link), -1)
    return Examples(inputs, targets, np.ones_like(targets))


def directions_without_rays(mlp: Regressor, links: Links, centre_m: np.ndarray) -> np.ndarray:  # [paths, steps, 3]
    inputs = direction_examples(links, centre_m).inputs
    return unit(np.column_stack([inputs[:, -3:], mlp.predict(inputs)]).reshape(len(inputs), -1, 3))


def _spreading_db(links: Links) -> np.ndarray:  # [links, slots]
    return 20 * np.log10(links.length_m)


def _distance_db(links: Links) -> np.ndarray:  # [links]
    return 20 * np.log10(np.linalg.norm(links.rx_m - links.tx_m, axis=1))
