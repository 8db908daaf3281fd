"""Fitting SANDWICH to one scene's labelled links, offline and in batches."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwave.data.sandwich.augment import augmented
from roomwave.errors import InputError
from roomwave.files import check_writable
from roomwave.models.sandwich.aims import ROWS, Aims
from roomwave.models.sandwich.angles import to_angles
from roomwave.models.sandwich.config import Config
from roomwave.models.sandwich.episodes import KINDS
from roomwave.models.sandwich.links import Links
from roomwave.models.sandwich.losses import TruePaths, set_loss
from roomwave.models.sandwich.network import Decisions
from roomwave.models.sandwich.policy import Policy
from roomwave.models.sandwich.returns import returns_to_go, rewards
from roomwave.models.sandwich.tracer import Tracer, diffracting_edges_m
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Scene
from roomwave.training.checkpoint import CHECKPOINT
from roomwave.training.hardware import Hardware
from roomwave.training.loop import Phase, Schedule, Step, Watch, train

LABELS, RUN = "labels", "training"  # folders beside the weights


def check_output(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier run."""
    check_writable(folder)
    names = {path.name for path in folder.glob("[!.]*")}
    if folder.is_file() or not (names <= {LABELS, RUN} or (folder / RUN / CHECKPOINT).exists()):
        raise InputError(f"{folder} exists, and holds no SANDWICH training to resume. Give a new or empty folder.")


def fit(
    scene: Scene,
    links: Links,
    config: Config,
    folder: Path | None = None,  # for the checkpoint and the curves
    *,
    hardware: Hardware | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Policy:
    if not links.indirect.any():
        raise InputError("No training link has a reflected or diffracted path, so there is nothing to learn here.")
    if config.reciprocal:
        links = Links.joined([links, links.reversed()])
    edges_m, aim_table, labels = diffracting_edges_m(scene, links), np.zeros((0, ROWS, 3)), None
    if config.guided:
        aims, labels = Aims.mined(links, edges_m, scene.bounds_m.mean(axis=0), config.max_aims)
        aim_table = aims.table
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        policy = Policy(scene, config, links.depth, edges_m, aim_table)
    schedule = Schedule(phases=(Phase("paths", config.steps),), learning_rate=config.learning_rate)
    settings = asdict(config) | {"scene": scene.content_hash, "paths": int(links.valid.sum())}
    loss = SequenceLoss(policy, links, labels)
    train(policy, loss, schedule, folder, settings=settings, hardware=hardware, watch=Watch(progress=progress))
    return policy


class SequenceLoss:
    """The training sequences, made once, and the loss on a batch of them."""

    def __init__(self, policy: Policy, links: Links, aim_labels: np.ndarray | None) -> None:
        config, steps = policy.config, links.depth + 1
        tracer = Tracer(policy.scene, policy.edges_m.numpy())
        episodes, link, slot = augmented(tracer, links, config.copies, config.sigma_rad, np.random.default_rng(0))
        self.episodes, self.link = episodes, link
        # A ray that has left the scene has no state to decide at.
        last = np.arange(len(episodes)), episodes.segments
        inside = (episodes.faces[last] >= 0) | (episodes.edges[last] >= 0)
        self.state_counts = np.minimum(episodes.segments + inside, steps)
        self.states = np.zeros((len(episodes), steps, policy.state_size), np.float32)
        for step in range(steps):
            if len(rays := np.flatnonzero(self.state_counts > step)):
                self.states[rays, step] = policy.states(episodes, rays, step)
        self.returns = returns_to_go(rewards(episodes, links, link)).astype(np.float32)
        self.truth = TruePaths(
            to_angles(torch.from_numpy(links.directions)).float(),
            torch.from_numpy(np.searchsorted(KINDS, np.pad(links.kinds, ((0, 0), (0, 0), (1, 0))))),
            torch.from_numpy(links.segments),
        )
        if aim_labels is not None:
            self.aims = aim_labels[link, slot]
            # The root of a path's share of its link: strong paths come first, and weak ones are not forgotten.
            self.launch_weights = np.sqrt(links.power[link, slot] / links.power.sum(axis=1)[link])

    def __call__(self, policy: Policy, step: Step) -> dict[str, Tensor]:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=step.device)

        episodes, steps = self.episodes, self.states.shape[1]
        rays = step.rng.integers(len(episodes), size=policy.config.batch)
        actions = policy.actions(episodes, rays, steps)
        decisions = policy.network(tensor(self.returns[rays]), tensor(self.states[rays]), tensor(actions))

        kinds, given = episodes.kinds[rays, :steps], episodes.directions[rays, :steps]
        free = np.broadcast_to(np.arange(steps) > 0, kinds.shape)
        if policy.config.guided:
            straight, mirrored = episodes.onward(rays[:, None], np.arange(steps))
            given = np.where(
                free[..., None], np.where(kinds[..., None] == Interaction.REFLECTION, mirrored, straight), given
            )
            free = kinds == Interaction.DIFFRACTION
        directions = torch.where(tensor(free[..., None].copy()) > 0, decisions.directions, tensor(given))
        truth = TruePaths(*(part[self.link[rays]].to(step.device) for part in self.truth))
        parts = {
            "set": set_loss(
                directions, decisions.kind_logits, tensor(self.state_counts[rays]), truth, policy.config
            ).mean()
        }
        if policy.config.guided:
            parts |= {
                "launch": self._launch_loss(policy, decisions, rays),
                "turn": self._turn_loss(policy, decisions, rays),
            }
        return {"loss": torch.stack(list(parts.values())).sum(), **parts}

    def _launch_loss(self, policy: Policy, decisions: Decisions, rays: np.ndarray) -> Tensor:
        logits = policy.network.aim_logits(decisions.features[:, 0])
        wanted = torch.as_tensor(self.aims[rays, 0] % logits.shape[1], device=logits.device)
        weights = torch.as_tensor(self.launch_weights[rays], dtype=torch.float32, device=logits.device)
        return (functional.cross_entropy(logits, wanted, reduction="none") * weights).sum() / weights.sum()

    def _turn_loss(self, policy: Policy, decisions: Decisions, rays: np.ndarray) -> Tensor:
        """The choice of an aim at each edge."""
        episodes, steps = self.episodes, self.states.shape[1]
        rows, at = np.nonzero(
            (episodes.kinds[rays, :steps] == Interaction.DIFFRACTION) & (episodes.edges[rays, :steps] >= 0)
        )
        logits, aims = policy.turn_logits(decisions.features[rows, at], episodes, rays[rows], at)
        # A path without one of these aims falls in the last class, the free direction.
        classes = np.full(len(policy.aims) + 1, len(aims))
        classes[aims] = np.arange(len(aims))
        wanted = torch.as_tensor(classes[self.aims[rays[rows], at]], device=logits.device)
        return functional.cross_entropy(logits, wanted, reduction="sum") / len(rays)
