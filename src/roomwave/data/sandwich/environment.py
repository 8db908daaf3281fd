"""One scene as a Gymnasium environment, in which an episode is one ray of a labelled link."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from roomwave.errors import InputError
from roomwave.models.sandwich.angles import to_directions
from roomwave.models.sandwich.episodes import KINDS, RECEIVER_REACH_M, Episodes
from roomwave.models.sandwich.links import Links
from roomwave.models.sandwich.returns import rewards
from roomwave.models.sandwich.tracer import Tracer, diffracting_edges_m
from roomwave.scene.scene import Scene

type Arrays = dict[str, Any]


class VectorRayEnv(VectorEnv):
    """Many rays at once, each step in one call of the ray caster. A finished ray starts again on the next step.

    An action is a `kind` (0 has arrived, 1 reflection, 2 penetration, 3 diffraction; ignored at the launch) and the
    `angles` that leave the present point: (zenith / pi, azimuth / pi). Rewards add up to the paper's shaped return.
    `reset(options={"link": index})` chooses the link, which is otherwise drawn at random.
    """

    def __init__(self, scene: Scene, links: Links, num_envs: int = 1) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.links, self.num_envs = links[links.valid.any(axis=1)], num_envs
        self._tracer = Tracer(scene, diffracting_edges_m(scene, links))
        low_m, high_m = scene.bounds_m + np.array([[-1], [1]]) * (links.depth + 2) * self._tracer.reach_m
        place, direction = spaces.Box(low_m, high_m, dtype=np.float64), spaces.Box(-1, 1, (3,), np.float64)
        self.single_observation_space = spaces.Dict(
            point_m=place,
            rx_m=place,
            direction=direction,  # in which the ray came
            axis=direction,  # the face's normal on the ray's side, or the edge's direction
            on_edge=spaces.Discrete(2),
            arrived=spaces.Discrete(2),  # whether the last segment passed the receiver
            step=spaces.Discrete(links.depth + 2),
        )
        angles = spaces.Box(np.array([0.0, -1.0]), np.ones(2), dtype=np.float64)
        self.single_action_space = spaces.Dict(kind=spaces.Discrete(len(KINDS)), angles=angles)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.link, self._paid = np.zeros(num_envs, np.int64), np.zeros(num_envs)
        self.episodes = Episodes(self._tracer, self.links.tx_m[self.link], self.links.rx_m[self.link], links.depth)

    def reset(self, *, seed: int | None = None, options: Arrays | None = None) -> tuple[Arrays, Arrays]:
        super().reset(seed=seed)
        self._restart(np.arange(self.num_envs), (options or {}).get("link"))
        return self._observation(), {"link": self.link.copy()}

    def step(self, actions: Arrays) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        finished, rays = np.flatnonzero(self.episodes.done), np.flatnonzero(~self.episodes.done)
        self._restart(finished)
        directions = to_directions(np.pi * torch.tensor(actions["angles"], dtype=torch.float64)).numpy()
        self.episodes.act(rays, KINDS[actions["kind"]][rays], directions[rays])
        earned = rewards(self.episodes, self.links, self.link).sum(axis=1)
        reward, self._paid = earned - self._paid, earned
        done = self.episodes.done.copy()
        return self._observation(), reward, done, np.zeros_like(done), {"link": self.link.copy()}

    def _restart(self, rays: np.ndarray, link: Any = None) -> None:
        if link is not None and not np.isin(link, np.arange(len(self.links))).all():
            raise InputError(f"The option link is {link}. Give an index from 0 to {len(self.links) - 1}.")
        self.link[rays] = self.np_random.integers(len(self.links), size=len(rays)) if link is None else link
        self._paid[rays] = 0
        self.episodes.restart(rays, self.links.tx_m[self.link[rays]], self.links.rx_m[self.link[rays]])

    def _observation(self) -> Arrays:
        episodes = self.episodes
        now = np.arange(self.num_envs), episodes.segments
        return {
            "point_m": episodes.points_m[now],
            "rx_m": episodes.rx_m.copy(),
            "direction": episodes.onward(*now)[0].clip(-1, 1),
            "axis": episodes.axes[now].clip(-1, 1),
            "on_edge": (episodes.edges[now] >= 0).astype(np.int64),
            "arrived": ((episodes.last_miss_m < RECEIVER_REACH_M) & (episodes.segments > 0)).astype(np.int64),
            "step": episodes.segments.copy(),
        }


class RayEnv(gymnasium.Env):
    """One ray at a time, with the actions, observations and rewards of `VectorRayEnv`."""

    def __init__(self, scene: Scene, links: Links) -> None:
        self._rays = VectorRayEnv(scene, links)
        self.observation_space, self.action_space = self._rays.single_observation_space, self._rays.single_action_space

    def reset(self, *, seed: int | None = None, options: Arrays | None = None) -> tuple[Arrays, Arrays]:
        super().reset(seed=seed)
        self._rays.np_random = self.np_random
        observation, info = self._rays.reset(options=options)
        return _first(observation), _first(info)

    def step(self, action: Arrays) -> tuple[Arrays, float, bool, bool, Arrays]:
        observation, reward, done, _, info = self._rays.step({key: np.array([part]) for key, part in action.items()})
        return _first(observation), float(reward[0]), bool(done[0]), False, _first(info)


def _first(arrays: Arrays) -> Arrays:
    return {key: values[0] for key, values in arrays.items()}
