import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import median_filter

from roomwave import Predictor
from roomwave.models.hybrid import runtime
from roomwave.scene.generate import KINDS, generate_building, random_case
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import PER_FACE

TX_M = np.array([2.3, 1.7, 2.2])


@pytest.fixture(scope="module")
def gain_db(predictor):
    return predictor.radio_map(TX_M).gain_db


@pytest.mark.parametrize("shift_m", [(3.3, -7.1, 1.9), (500_000.0, 5_400_000.0, 312.0)])
def test_a_moved_building(flat, gain_db, shift_m):
    assert_allclose(Predictor(flat.translated(shift_m), 3.5e9).radio_map(TX_M + shift_m).gain_db, gain_db, atol=0.01)


def test_shuffled_faces(flat, gain_db):
    order = np.random.default_rng(0).permutation(len(flat))
    shuffled = replace(flat, **{name: getattr(flat, name)[order] for name in PER_FACE})
    assert_allclose(Predictor(shuffled, 3.5e9).radio_map(TX_M).gain_db, gain_db, atol=0.001)


@pytest.mark.parametrize("threads", [1, 3])
def test_any_thread_count(flat, gain_db, threads):
    assert_allclose(Predictor(flat, 3.5e9, threads=threads).radio_map(TX_M).gain_db, gain_db, atol=0.001)


def test_without_the_network_threads_change_no_bit(flat):
    one, three = (
        Predictor(flat, 3.5e9, threads=count).radio_map(TX_M, cell_m=1, quality="reference") for count in (1, 3)
    )
    assert_array_equal(one.gain_db, three.gain_db)


def test_any_batch(predictor, gain_db):
    others_m = [(x, 3, 2) for x in (7, 9, 13, 15, 20)]
    assert_allclose(predictor.radio_maps([*others_m, TX_M]).gain_db[-1], gain_db, atol=0.001)


@pytest.mark.parametrize(("columns", "rows"), [((95, 112), (3, 20)), ((0, 7), (11, 12)), ((-30, 140), (-9, 45))])
def test_any_crop(predictor, columns, rows):
    wide_db = predictor.radio_map(TX_M, bounds_m=(-10, -10, 34, 16)).gain_db
    bounds_m = 0.2 * np.array([columns[0], rows[0], columns[1], rows[1]])
    part_db = wide_db[50 + rows[0] : 50 + rows[1], 50 + columns[0] : 50 + columns[1]]
    assert_allclose(predictor.radio_map(TX_M, bounds_m=bounds_m).gain_db, part_db, atol=0.05)


def test_the_network_gives_the_same_in_bands(predictor, monkeypatch):
    whole_db = predictor.radio_map(TX_M, cell_m=0.025, bounds_m=(0, 0, 2, 6), quality="draft").gain_db
    monkeypatch.setattr(runtime, "_CELLS_PER_BAND", 1)
    assert_allclose(
        predictor.radio_map(TX_M, cell_m=0.025, bounds_m=(0, 0, 2, 6), quality="draft").gain_db, whole_db, atol=0.001
    )


def test_a_predictor_is_shared_between_threads_and_sent_to_processes(flat, gain_db):
    fresh = Predictor(flat, 3.5e9)
    with ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(fresh.radio_map, [TX_M] * 4))
    for coverage in [*maps, pickle.loads(pickle.dumps(fresh)).radio_map(TX_M)]:
        assert_allclose(coverage.gain_db, gain_db, atol=0.001)


@pytest.mark.parametrize("kind", KINDS)
def test_no_hole_and_no_gain_above_0_db(kind):
    scene = generate_building(7, kind)
    scene = scene.with_materials({material.name: "plasterboard" for material in scene.materials})
    _, tx_m, z_m, cell_m = random_case(scene, np.random.default_rng(7), max_cells=10_000)
    coverage = Predictor(scene, 2.4e9).radio_map(tx_m, z_m, cell_m, quality="draft")
    assert coverage.gain_db.max() <= 0
    indoors = indoor_mask(scene, coverage.grid.centres_m())
    assert coverage.gain_db[indoors].min() > -199
    assert (median_filter(coverage.gain_db, 3) - coverage.gain_db)[indoors].max() < 20


def test_a_transmitter_in_the_plane_at_a_low_frequency(flat):
    coverage = Predictor(flat, 0.4e9).radio_map((2.3, 1.7, 1.2), 1.2, 0.02, (2, 1.4, 2.6, 2), "draft")
    assert np.isfinite(coverage.gain_db).all()
    assert coverage.gain_db.max() == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("mount_m", "inwards"),
    [((3, 2, 2.7), (0, 0, -1)), ((3, 2, 0), (0, 0, 1)), ((0, 2, 2), (1, 0, 0)), ((24, 6, 2.7), (-1, -1, -1))],
)
def test_a_mounted_transmitter_shines_into_the_room(predictor, mount_m, inwards):
    near_db = predictor.radio_map(np.add(mount_m, np.multiply(inwards, 0.03))).gain_db
    assert np.abs(predictor.radio_map(mount_m).gain_db - near_db).mean() < 1


def test_a_cabinet_just_above_the_plane_keeps_its_inside_dark(predictor):
    assert predictor.gain_db_at(TX_M, [(1.2, 4.7, 1.2)])[0] < -150


def test_points_agree_with_the_map_and_keep_to_their_side_of_a_wall(predictor):
    coverage = predictor.radio_map(TX_M)
    centres_m = coverage.grid.centres_m()[10, 30:50]
    assert_allclose(predictor.gain_db_at(TX_M, centres_m), coverage.gain_db[10, 30:50], atol=0.05)
    across_m = [(x, 1.7, 1.2) for x in (4.7, 5.08, 5.13, 5.5)]  # the wall is at 5.104
    far_before, before, behind, far_behind = gains_db = predictor.gain_db_at(TX_M, across_m)
    assert abs(before - far_before) < 1
    assert abs(behind - far_behind) < 1.2
    assert before - behind > 2
    assert predictor.gain_db_at(TX_M, across_m[2])[0] == pytest.approx(gains_db[2], abs=0.05)
