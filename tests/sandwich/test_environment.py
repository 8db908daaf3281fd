import numpy as np
import pytest
import torch
from pytest import approx

pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env

from roomwave.data.sandwich.environment import RayEnv, VectorRayEnv
from roomwave.errors import InputError
from roomwave.models.sandwich.angles import to_angles
from roomwave.models.sandwich.episodes import KINDS
from roomwave.models.sandwich.returns import BEST_RETURN


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker(rooms, links):
    check_env(RayEnv(rooms, links), skip_render_check=True)


def test_a_true_path_arrives_and_earns_the_best_return(rooms, links):
    env, slot = RayEnv(rooms, links), np.flatnonzero(links.segments[3] == 3)[0]
    observation, _ = env.reset(options={"link": 3})
    assert observation["point_m"] == approx(links.tx_m[3])
    angles = to_angles(torch.from_numpy(links.directions[3, slot])).numpy() / np.pi
    kinds, total = np.searchsorted(KINDS, [0, *links.kinds[3, slot]]), 0
    for step in range(4):
        observation, reward, done, _, _ = env.step({"kind": kinds[step], "angles": angles[step]})
        total += reward
        assert (done, observation["arrived"]) == (step == 3, step >= 2)
    assert total == approx(BEST_RETURN, abs=0.2)
    with pytest.raises(InputError, match="link is 999"):
        env.reset(options={"link": 999})


def test_the_vector_form_matches_single_rays_and_restarts_them(rooms, links):
    many, one = VectorRayEnv(rooms, links, 16), RayEnv(rooms, links)
    _, info = many.reset(seed=1)
    many.action_space.seed(1)
    one.reset(options={"link": info["link"][5]})
    was_done = np.zeros(16, bool)
    for _ in range(14):
        actions = many.action_space.sample()
        observations, rewards, done, _, info = many.step(actions)
        assert observations in many.observation_space
        assert not observations["step"][was_done].any() and not rewards[was_done].any()
        if was_done[5]:
            one.reset(options={"link": info["link"][5]})
        else:
            observation, reward, *_ = one.step({key: values[5] for key, values in actions.items()})
            assert (*observation["point_m"], reward) == approx((*observations["point_m"][5], rewards[5]), abs=1e-5)
        was_done = done
