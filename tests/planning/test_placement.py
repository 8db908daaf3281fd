import numpy as np
import pytest

import roomwave
from roomwave.errors import InputError
from roomwave.planning.placement import place_in
from roomwave.planning.search import Demand, Search

pytestmark = pytest.mark.usefixtures("few_candidates")


@pytest.fixture(scope="module")
def predictor(rooms, workspace):
    return roomwave.Predictor(workspace.scene(rooms), 5.5e9, threads=1)


def rooms_of(placement):
    return sorted((placement.tx_m[:, 0] // 4).tolist())


def test_exchanging_mends_a_greedy_start():
    halves = np.array([[0, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], np.float32)
    search = Search([Demand(slice(0, 6), 1.0, False)], np.empty((0, 6)), halves)
    search.add()
    search.add()
    assert 0 in search.chosen
    search.exchange()
    assert sorted(search.chosen) == [1, 2]


def test_the_fewest_for_three_shielded_rooms_is_one_in_each(predictor):
    placement = roomwave.place(predictor, min_dbm=-50, channels=[36, 52, 100])
    assert rooms_of(placement) == [0, 1, 2]
    assert placement.met
    assert sorted(placement.channels) == [36, 52, 100]


def test_fixed_points_forbidden_zones_and_heights_are_kept_to(predictor):
    options = {"fixed_m": [(6, 2, 2.5)], "forbidden_m": [(0, 0, 12, 2.5)], "height_m": 2.0, "min_dbm": -50}
    placement = roomwave.place(predictor, 2, **options)
    assert rooms_of(placement) == [0, 2]
    assert (placement.tx_m[:, 1] > 2.5).all()
    assert (placement.tx_m[:, 2] == 2).all()


def test_none_is_added_to_a_plan_that_already_does(predictor):
    assert roomwave.place(predictor, fixed_m=[(x_m, 2, 2.5) for x_m in (2, 6, 10)]).tx_m.shape == (0, 3)


def test_what_cannot_be_met_gives_the_best_plan_and_is_named(predictor):
    placement = roomwave.place(predictor, min_dbm=-50, forbidden_m=[(8, 0, 12, 4)])
    assert {*rooms_of(placement)} == {0, 1}
    assert placement.share == pytest.approx(2 / 3, abs=0.05)
    assert placement.missed[0].startswith("MISSED: Whole building: Signal of at least -50 dBm")


def test_a_second_signal_upstairs_takes_two_access_points_there(house, workspace):
    zone = {"name": "Ward", "storey": 1, "polygon_m": [(8, 0), (12, 0), (12, 4), (8, 4)], "mount_height_m": 2.2}
    wanted = [{"layer": "second", "at_least": -48}, {"layer": "rate", "at_least": 200}]
    placement = place_in(house.changed(zones=[zone | {"requirements": wanted}]), workspace)
    assert placement.met
    assert rooms_of(placement) == [2, 2]
    assert placement.tx_m[:, 2] == pytest.approx(5.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "whole number"),
        ({"count": 2.5}, "whole number"),
        ({"min_dbm": 67}, "like -67"),
        ({"forbidden_m": [(-1, -1, 13, 5)]}, "No indoor place"),
        ({"channels": [1, 6]}, "None of the channels|no channel"),
        ({"fixed_m": [(1, 2)]}, "fixed_m"),
    ],
)
def test_bad_arguments_are_named(predictor, options, message):
    with pytest.raises(InputError, match=message):
        roomwave.place(predictor, **options)
