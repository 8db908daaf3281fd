"""A network together with what it knows of its scene: what it observes, and how it proposes and follows rays."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from roomwave.errors import InputError
from roomwave.models.sandwich.aims import ROWS, Aims
from roomwave.models.sandwich.config import Config
from roomwave.models.sandwich.episodes import KINDS, Episodes
from roomwave.models.sandwich.network import ACTION_SIZE, DecisionTransformer
from roomwave.models.sandwich.returns import BEST_RETURN
from roomwave.models.sandwich.tracer import Tracer
from roomwave.models.weights import load_weights, read_card
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Scene

_WAVES = np.pi * np.array([1.0, 2.0])  # sines of the positions help to tell the rooms apart
_PLAIN_STATE_SIZE = 6
_GUIDED_STATE_SIZE = _PLAIN_STATE_SIZE * (1 + 2 * len(_WAVES)) + 15
_RAYS_AT_ONCE = 1024


class Policy(nn.Module):
    edges_m: Tensor
    aim_table: Tensor

    def __init__(self, scene: Scene, config: Config, depth: int, edges_m: np.ndarray, aim_table: np.ndarray) -> None:
        super().__init__()
        self.scene, self.config, self.depth = scene, config, depth
        self.centre_m, self.half_size_m = scene.bounds_m.mean(axis=0), np.ptp(scene.bounds_m, axis=0).clip(1) / 2
        self.register_buffer("edges_m", torch.tensor(edges_m, dtype=torch.float64))
        self.register_buffer("aim_table", torch.tensor(aim_table, dtype=torch.float64))
        self.aims = Aims(aim_table, self.centre_m)
        self.state_size = _GUIDED_STATE_SIZE if config.guided else _PLAIN_STATE_SIZE
        self.network = DecisionTransformer(config, self.state_size, depth + 1, len(aim_table))

    def card_config(self) -> dict[str, Any]:
        """What `load` needs to build it again."""
        sizes = {"depth": self.depth, "edges": len(self.edges_m), "aims": len(self.aims)}
        return {"network": asdict(self.config), "scene_hash": self.scene.content_hash, **sizes}

    @classmethod
    def load(cls, folder: Path, scene: Scene) -> Self:
        card = read_card(folder, "sandwich")
        try:
            fields = card.config
            edges_m, aim_table = np.zeros((fields["edges"], 2, 3)), np.zeros((fields["aims"], ROWS, 3))
            with torch.random.fork_rng(devices=[]):
                policy = cls(scene, Config(**fields["network"]), fields["depth"], edges_m, aim_table)
            trained_on = fields["scene_hash"]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The card in {folder} does not describe a SANDWICH network. Train it again.") from error
        if trained_on != scene.content_hash:
            raise InputError(
                f"The SANDWICH weights in {folder} are for another scene ({card.data.get('scene', trained_on)}), and "
                "hold for no other geometry or materials. Fit this one with `roomwave train sandwich SCENE -o FOLDER` "
                "and give that folder as the weights, or use the hybrid engine."
            )
        load_weights(policy, folder, card)
        policy.aims = Aims(policy.aim_table.numpy(), policy.centre_m)
        return policy.eval()

    def episodes(self, tx_m: np.ndarray, rx_m: np.ndarray, diffraction: bool = True) -> Episodes:
        edges_m = self.edges_m.cpu().numpy()
        return Episodes(Tracer(self.scene, edges_m if diffraction else edges_m[:0]), tx_m, rx_m, self.depth)

    def states(self, episodes: Episodes, rays: np.ndarray, step: int) -> np.ndarray:  # [rays, state_size]
        """What the network sees at one step. Without aims, that is the ray's position and the receiver's."""
        points_m, rx_m = episodes.points_m[rays, step], episodes.rx_m[rays]
        places = ((np.stack([points_m, rx_m], axis=1) - self.centre_m) / self.half_size_m).reshape(-1, 6)
        if not self.config.guided:
            return places
        waves = (places[..., None] * _WAVES).reshape(len(rays), -1)
        axes, on_edge = episodes.axes[rays, step], episodes.edges[rays, step] >= 0
        side = np.tanh(4 * np.vecdot(rx_m - points_m, axes)) * ~on_edge
        columns = [places, np.sin(waves), np.cos(waves), axes, on_edge, side, _closeness(episodes.miss_m[rays, step])]
        if step == 0:
            return np.column_stack([*columns, np.zeros((len(rays), 9))])
        aims, angles_rad = self.aims.nearest(points_m, rx_m, np.stack(episodes.onward(rays, step), axis=1))
        reflections = self.aims.reflections[aims]
        columns += [_closeness(angles_rad), reflections / 2, self.aims.diffracts[aims], self.aims.log_weight[aims] / 5]
        return np.column_stack([*columns, np.sign(reflections[:, 0] - reflections[:, 1])])

    @staticmethod
    def actions(episodes: Episodes, rays: np.ndarray, steps: int) -> np.ndarray:  # [rays, steps, ACTION_SIZE]
        kinds = episodes.kinds[rays, :steps, None] == KINDS
        return np.concatenate([kinds, episodes.directions[rays, :steps]], axis=2).reshape(-1, steps, ACTION_SIZE)

    def turn_logits(
        self, features: Tensor, episodes: Episodes, rays: np.ndarray, steps: np.ndarray | int
    ) -> tuple[Tensor, np.ndarray]:
        """At edges, the scores of the aims that have no further edge and last of the free direction; and those aims."""
        aims = np.flatnonzero(~self.aims.diffracts)
        choices = np.broadcast_to(aims, (len(rays), len(aims)))
        leaving = self.aims.directions(episodes.points_m[rays, steps], episodes.rx_m[rays], choices)
        # Keller's law: a diffracted ray keeps its angle to the edge.
        change = np.vecdot(leaving - episodes.directions[rays, steps - 1][:, None], episodes.axes[rays, steps][:, None])
        fit = np.pad(5 * _closeness(np.abs(change)), ((0, 0), (0, 1)))
        outputs = torch.as_tensor(np.append(aims, len(self.aims)), device=features.device)
        return self.network.aim_logits(features, outputs, self._tensor(fit)), aims

    @torch.inference_mode()
    def launches(
        self, tx_m: np.ndarray, rx_m: np.ndarray, count: int, max_reflections: int, diffraction: bool
    ) -> np.ndarray:  # [links, 3] twice -> [links, count, 3]
        """The directions of each link's likeliest aims. An even spread makes up the number if there are too few."""
        allowed = np.flatnonzero((self.aims.reflections <= max_reflections) & (diffraction | ~self.aims.diffracts))
        aimed = min(count, len(allowed))
        spread = np.broadcast_to(fibonacci_sphere(count - aimed), (len(rx_m), count - aimed, 3))
        if not aimed:
            return spread
        episodes, rays = self.episodes(tx_m, rx_m), np.arange(len(rx_m))
        features = self._decide(episodes, rays, self.states(episodes, rays, 0)[:, None])[2]
        logits = self.network.aim_logits(features, torch.as_tensor(allowed, device=features.device))
        best = allowed[logits.topk(aimed).indices.cpu().numpy()]
        return np.concatenate([self.aims.directions(tx_m, rx_m, best), spread], axis=1)

    @torch.inference_mode()
    def follow(self, tx_m: np.ndarray, rx_m: np.ndarray, launches: np.ndarray, diffraction: bool = True) -> Episodes:
        """Generate one ray from each launch, asking for the best return and taking the likeliest action each time."""
        episodes = self.episodes(tx_m, rx_m, diffraction)
        for start in range(0, len(episodes), _RAYS_AT_ONCE):
            rays = np.arange(start, min(start + _RAYS_AT_ONCE, len(episodes)))
            states = self.states(episodes, rays, 0)[:, None]
            episodes.act(rays, np.zeros(len(rays), np.int8), launches[rays])
            while (live := ~episodes.done[rays]).any():
                rays, states, step = rays[live], states[live], states.shape[1]
                states = np.concatenate([states, self.states(episodes, rays, step)[:, None]], axis=1)
                episodes.act(rays, *self._choose(episodes, rays, states))
        return episodes

    def _decide(self, episodes: Episodes, rays: np.ndarray, states: np.ndarray) -> list[Tensor]:
        """The network's `Decisions` at the last of these states."""
        returns, actions = np.full(states.shape[:2], BEST_RETURN), self.actions(episodes, rays, states.shape[1])
        return [part[:, -1] for part in self.network(*map(self._tensor, (returns, states, actions)))]

    def _choose(self, episodes: Episodes, rays: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = states.shape[1] - 1
        kind_logits, free, features = self._decide(episodes, rays, states)
        logits, directions = kind_logits.cpu().numpy(), free.double().cpu().numpy()
        if not self.config.guided:
            # Going on is the sum of three classes, which need not differ if the types were not supervised.
            stops = logits[:, 0] > np.logaddexp.reduce(logits[:, 1:], axis=1)
            return np.where(stops, KINDS[0], KINDS[1 + logits[:, 1:].argmax(axis=1)]), directions
        on_edge = episodes.edges[rays, step, None] >= 0
        impossible = np.where(on_edge, Interaction.REFLECTION, Interaction.DIFFRACTION) == KINDS
        kinds = KINDS[np.where(impossible, -np.inf, logits).argmax(axis=1)]
        straight, mirrored = episodes.onward(rays, step)
        chosen = np.where(kinds[:, None] == Interaction.REFLECTION, mirrored, straight)
        if len(turning := np.flatnonzero(kinds == Interaction.DIFFRACTION)):
            rays = rays[turning]
            turn_logits, aims = self.turn_logits(features[turning], episodes, rays, step)
            best = turn_logits.argmax(dim=1, keepdim=True).cpu().numpy()
            aimed = self.aims.directions(
                episodes.points_m[rays, step], episodes.rx_m[rays], aims.take(best, mode="clip")
            )
            chosen[turning] = np.where(best < len(aims), aimed[:, 0], directions[turning])
        return kinds, chosen

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.edges_m.device)


def _closeness(gap: np.ndarray) -> np.ndarray:
    """0 for a gap of 1, and 2 for one that is lost in the labels' rounding."""
    return -np.log10(gap + 1e-4) / 2
