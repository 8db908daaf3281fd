"""Paths as episodes: the splits, the transition, the aims, the augmentation, the return and the loss."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pytest import approx

from roomwave.data.sandwich.augment import augmented, jittered
from roomwave.data.sandwich.splits import TEST_SPLITS, receivers_m, transmitters_m
from roomwave.models.sandwich.aims import Aims
from roomwave.models.sandwich.angles import errors_rad, ray_loss, to_angles
from roomwave.models.sandwich.config import Config
from roomwave.models.sandwich.episodes import KINDS, Episodes
from roomwave.models.sandwich.links import unit
from roomwave.models.sandwich.losses import TruePaths, set_loss
from roomwave.models.sandwich.network import ACTION_SIZE, DecisionTransformer
from roomwave.models.sandwich.returns import BEST_RETURN, penalties, returns_to_go, rewards
from roomwave.models.sandwich.tracer import Tracer
from roomwave.results.rays import Interaction
from roomwave.scene.three_rooms import three_rooms

END, REFLECT, PASS = Interaction.NONE, Interaction.REFLECTION, Interaction.TRANSMISSION


@pytest.mark.parametrize("seed", [0, 1])
def test_the_splits_are_the_papers(seed):
    scene = three_rooms(seed)
    assert_allclose(scene.bounds_m, [(0, 0, 0), (10, 5, 3)])
    train_m, test_m = transmitters_m(scene, "train"), transmitters_m(scene, "genz")
    assert (len(train_m), len(test_m)) == (10, 15)
    assert np.linalg.norm(train_m[:, None] - test_m, axis=2).min() > 0.05
    grid_m, checkerboard_m, genz_m, gendiag_m = (receivers_m(scene, split) for split in ("train", *TEST_SPLITS))
    assert all(1600 < len(points_m) <= 1800 for points_m in (grid_m, checkerboard_m, genz_m, gendiag_m))
    assert {*grid_m[:, 2]} == {*checkerboard_m[:, 2]} == {1.5} != {*genz_m[:, 2]}
    assert not {*map(tuple, grid_m)} & {*map(tuple, checkerboard_m)}
    assert np.ptp(gendiag_m[:, 2]) > 2


def test_a_ray_stops_on_an_edge_that_it_grazes_and_passes_one_that_it_misses(rooms):
    tracer = Tracer(rooms, np.array([[(2.0, 1, 0), (2, 1, 2)]]))
    origins_m = np.array([(1, 1.0001, 1), (1, 1.001, 1), (1, 1, 2.1)])
    hits = tracer.advance(origins_m, np.tile((1.0, 0, 0), (3, 1)))
    assert hits.edges.tolist() == [0, -1, -1]
    assert_allclose(hits.points_m[:, 0], (2, 3.82, 3.82), atol=1e-5)
    assert_allclose(hits.axes, [(0, 0, 1), (-1, 0, 0), (-1, 0, 0)], atol=1e-12)


def test_replaying_sionnas_directions_retraces_its_paths_for_the_best_return(tracer, links):
    episodes, link, slot = augmented(tracer, links, 0, (0, 0), np.random.default_rng(0))
    kinds = links.kinds[link, slot]
    assert set(np.unique(kinds)) == set(KINDS)
    gaps_m = np.linalg.norm(episodes.points_m[:, 1:-1] - links.points_m[link, slot], axis=2) * (kinds > 0)
    retraced = gaps_m.max(axis=1) < 1e-3
    assert retraced.mean() > 0.99
    assert_allclose(returns_to_go(rewards(episodes, links, link))[retraced, 0], BEST_RETURN, atol=0.05)


def test_a_segments_aim_gives_its_direction_in_a_scene_far_from_the_origin(tracer, links):
    shift_m = np.array([5e5, 4e6, 100])
    far = replace(links, tx_m=links.tx_m + shift_m, rx_m=links.rx_m + shift_m, points_m=links.points_m + shift_m)
    aims, labels = Aims.mined(far, tracer.edges_m + shift_m, shift_m, 10_000)
    link, slot, step = np.nonzero(labels >= 0)
    assert len(link) == links.segments.sum() and aims.diffracts.any() and len(aims) < len(link) / 5
    points_m, true = far.nodes_m[link, slot, step], far.directions[link, slot, step]
    assert_allclose(aims.directions(points_m, far.rx_m[link], labels[link, slot, step, None])[:, 0], true, atol=2e-3)

    wanted = unit(np.random.default_rng(0).normal(size=(20, 2, 3)))
    every = aims.directions(points_m[:20], far.rx_m[link[:20]], np.tile(np.arange(len(aims)), (20, 1)))
    assert_allclose(np.cos(aims.nearest(points_m[:20], far.rx_m[link[:20]], wanted)[1]), (wanted @ every.mT).max(2))


def test_reversed_links_retrace_the_same_paths(links):
    back = links.reversed()
    assert_allclose(back.length_m[links.valid], links.length_m[links.valid])
    assert_allclose(back.directions[links.valid][:, 0], -links.directions[links.valid][:, -1], atol=1e-9)


def test_copies_have_the_asked_spread_and_lower_returns(tracer, links):
    level = np.tile((1.0, 0, 0), (5000, 1))
    angles_rad = to_angles(torch.from_numpy(jittered(level, (0.01, 0.03), np.random.default_rng(0)))).numpy()
    assert_allclose(angles_rad.std(axis=0), (0.01, 0.03), rtol=0.05)
    assert_allclose(angles_rad.mean(axis=0), (math.pi / 2, 0), atol=2e-3)
    episodes, link, _ = augmented(tracer, links, 2, (0.01, 0.01), np.random.default_rng(0))
    assert len(episodes) == 3 * links.valid.sum()
    assert rewards(episodes, links, link).sum(axis=1)[links.valid.sum() :].max() < BEST_RETURN - 5


def played(tracer, rx_m, *actions):
    episodes = Episodes(tracer, np.array([(1.0, 1, 1)]), np.array([rx_m], float), 4)
    for kind, direction in actions:
        episodes.act(np.array([0]), np.array([kind]), unit(np.array([direction], float)))
    return [float(penalty.sum()) for penalty in penalties(episodes)]


def test_each_penalty_charges_its_own_fault(tracer):
    down, up, stop = (END, (1, 0, -1)), (REFLECT, (1, 0, 1)), (END, (0, 0, 1))
    assert played(tracer, (3, 1, 1), down, up, stop) == approx([0, 0, 0], abs=1e-9)
    assert played(tracer, (3, 1.5, 1), down, up, stop) == approx([0, 0, -math.exp(0.5)], abs=1e-5)
    assert played(tracer, (2, 1, 1), down, (REFLECT, (0, 0, 1)), stop) == approx([0, -math.sqrt(0.5), 0])
    assert played(tracer, (1, 1, 2), down, (PASS, (1, 0, -1)))[:2] == [-1, 0]
    assert played(tracer, (5, 1, 1), (END, (1, 0, 0)), (PASS, (1, 0.02, 0)), stop) == [0, -10, 0]


def test_the_angular_loss_wraps_and_weighs_early_segments_most():
    assert errors_rad(torch.tensor([1.0, 3.1]), torch.tensor([1.2, -3.1])) == approx(0.2 + 2 * math.pi - 6.2, abs=1e-5)
    errors = torch.tensor([0.1, 0.5, 9, 9, 9])
    assert ray_loss(errors, torch.tensor(2)) == approx((5 * math.log(0.1) + 4 * math.log(0.5)) / 9, abs=1e-4)
    assert ray_loss(errors, torch.tensor(0)) == math.inf


def test_the_set_loss_takes_the_nearest_path_in_any_order():
    torch.manual_seed(0)
    directions = torch.nn.functional.normalize(torch.randn(1, 3, 5, 3), dim=-1)
    classes = torch.tensor([[(0, 1, 2, 0, 0), (0, 3, 0, 0, 0), (0, 0, 0, 0, 0)]])
    truth = TruePaths(to_angles(directions), classes, torch.tensor([(3, 2, 0)]))

    def loss(logits, slots, **changes):
        paths = TruePaths(*(part[:, slots] for part in truth))
        return float(set_loss(directions[:, 1], logits, torch.tensor([3]), paths, Config(**changes)))

    right, wrong = 9 * torch.eye(4)[classes[:, 1]], 9 * torch.eye(4)[None, [0, 1, 0, 0, 0]]
    assert loss(right, [0, 1, 2]) == loss(right, [2, 1, 0]) == loss(right, [1]) < loss(right, [0])
    assert loss(wrong, [1]) == approx(loss(right, [1]) + 9, abs=0.01)
    assert loss(wrong, [1], type_supervision=False) == approx(loss(right, [1]), abs=0.01)


def test_a_decision_sees_neither_its_own_action_nor_later_steps():
    torch.manual_seed(0)
    network = DecisionTransformer(Config(), 6, 5, 0).eval()
    returns, states, actions = torch.randn(2, 5), torch.randn(2, 5, 6), torch.randn(2, 5, ACTION_SIZE)
    with torch.no_grad():
        before = network(returns, states, actions).directions
        returns[:, 3:], states[:, 3:], actions[:, 2:] = 0, 0, 0
        after = network(returns, states, actions).directions
    assert_allclose(after[:, :3], before[:, :3], atol=1e-6)
    assert not torch.allclose(after[:, 3], before[:, 3])
