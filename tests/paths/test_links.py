"""`Predictor.paths` and `Predictor.taps` as people call them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roomwave import InputError, Predictor, Scene
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box

ROOM = Predictor(Scene.from_parts([Part(box((0, 0, 0), (6, 4, 3)), "concrete")]), 3.5e9)
TX_M, RX_M = (1.3, 1.1, 2.2), [(4.9, 2.7, 1.2), (2, 3, 0.8), (8, 2, 1)]


def test_many_transmitters_add_an_axis():
    sources_m = [TX_M, (5, 1, 2)]
    paths, taps, alone = ROOM.paths(sources_m, RX_M), ROOM.taps(sources_m, RX_M), ROOM.paths(sources_m[1], RX_M)
    assert paths.gain_db.shape == taps.gain_db.shape == (2, 3, 63)
    assert_array_equal(paths.delay_ns[1], alone.delay_ns)
    assert_array_equal(paths[1].points_m, alone.points_m)
    assert_array_equal(paths.links([0]).points_m[1, 0], alone[0].points_m[0])
    assert ROOM.paths([TX_M], RX_M).valid.shape[:2] == (1, 3)


def test_max_paths_keeps_the_strongest():
    assert_array_equal(ROOM.paths(TX_M, RX_M, max_paths=4).gain_db, ROOM.paths(TX_M, RX_M).gain_db[:, :4])


def test_progress_counts_links():
    calls = []
    rx_m = np.random.default_rng(0).uniform(0.1, 2.9, (700, 3))
    Predictor(ROOM.scene, 3.5e9, threads=1).paths([TX_M, (5, 1, 2)], rx_m, 0, progress=lambda *done: calls.append(done))
    assert len(calls) > 2 and calls == sorted(calls) and calls[-1] == (1400, 1400)


def test_no_receivers_give_an_empty_result():
    assert ROOM.paths(TX_M, np.empty((0, 3))).valid.shape == ROOM.taps(TX_M, np.empty((0, 3))).valid.shape == (0, 1)


def test_a_receiver_on_the_floor_is_in_the_room():
    paths = ROOM.paths(TX_M, (3, 3, 0))
    assert paths.line_of_sight.all() and paths.counts[0] == 63


def test_paths_travel_to_worker_processes():
    paths = ROOM.paths(TX_M, RX_M)
    assert_array_equal(pickle.loads(pickle.dumps(paths)).coefficients, paths.coefficients)


@pytest.mark.parametrize(
    "rx_m, options, words",
    [
        (TX_M, {}, "on top of a transmitter"),
        ([(1, 2)], {}, r"shape \(1, 2\)"),
        ([(1, 2, np.nan)], {}, "finite"),
        ((4e6, 0, 0), {}, "km from the transmitter"),
        (RX_M, {"max_reflections": 11}, "max_reflections is 11.*0 to 10"),
        (RX_M, {"max_depth": 65}, "max_depth is 65.*0 to 64"),
        (RX_M, {"max_depth": 2.5}, "whole number"),
        (RX_M, {"max_paths": 0}, "max_paths is 0"),
        (RX_M, {"max_dept": 3}, "max_dept.*max_depth"),
    ],
)
def test_bad_input_gets_one_line(rx_m, options, words):
    with pytest.raises(InputError, match=words) as caught:
        ROOM.paths(TX_M, rx_m, **options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("voxel_m", [0.1, 2.0, 50.0])
def test_taps_follow_the_papers_equations(voxel_m):
    origin_m = np.array([-0.013, -0.027, -0.031])
    paths, taps = ROOM.paths(TX_M, RX_M), ROOM.taps(TX_M, RX_M, voxel_m=voxel_m, origin_m=origin_m)
    assert_allclose(taps.total_gain_db, paths.total_gain_db, atol=1e-4)
    for link in range(len(RX_M)):
        groups = {}
        for slot in np.flatnonzero(paths.valid[link]):
            depth = paths.depth[link, slot]
            voxels = np.floor((paths.points_m[link, slot, :depth] - origin_m) / voxel_m).astype(int)
            key = (*paths.interactions[link, slot, :depth], *voxels.ravel())
            groups.setdefault(key, []).append((10 ** (paths.gain_db[link, slot] / 10), paths.delay_ns[link, slot]))
        sums = [(sum(p for p, _ in group), sum(p * delay for p, delay in group)) for group in groups.values()]
        power, moment = np.array(sorted(sums, reverse=True)).T
        assert_allclose(taps.gain_db[link][taps.valid[link]], 10 * np.log10(power), atol=1e-4)
        assert_allclose(taps.delay_ns[link][taps.valid[link]], moment / power, atol=1e-4)


def test_limits_on_taps():
    every, few = ROOM.taps(TX_M, RX_M[0]), ROOM.taps(TX_M, RX_M[0], max_taps=8, within_db=25, within_ns=8)
    wanted = (every.gain_db >= every.gain_db.max() - 25) & (every.delay_ns <= every.delay_ns.min() + 8)
    assert 1 < wanted.sum() < wanted.size
    assert_array_equal(few.gain_db[few.valid], every.gain_db[wanted][:8])
    assert ROOM.taps(TX_M, RX_M, max_taps=3).valid.shape == (3, 3)
    with pytest.raises(InputError, match="voxel_m is 0"):
        ROOM.taps(TX_M, RX_M, voxel_m=0)
