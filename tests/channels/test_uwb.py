import json

import numpy as np
from pytest import approx

from roomwave.evaluation.uwb import profile_spread_ns


def test_a_profiles_spread_leaves_out_what_is_far_below_its_peak():
    assert profile_spread_ns(np.array([1, 1, 0.005]), np.array([0.0, 10, 100])) == approx(5)


def test_the_measured_flat(cli, shared, tmp_path):
    result = json.loads(cli("evaluate", "uwb", shared / "measured/uwb-flat", "-o", tmp_path / "uwb.png", "--json").out)
    assert result["links"] == result["models"]["furnished"]["line_of_sight_right"] == 36
    assert result["models"]["furnished"]["delay_spread_rank_correlation"] > 0.3
    assert (tmp_path / "uwb.png").exists()


def test_a_wrong_folder_is_named(cli, tmp_path):
    assert "holds no links.csv" in cli("evaluate", "uwb", tmp_path).err
