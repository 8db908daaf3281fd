from dataclasses import replace

import numpy as np
import pytest

import roomwave
from roomwave.errors import InputError
from roomwave.planning.calibration import Fit
from roomwave.planning.correction import SHARED_FADING
from roomwave.planning.regression import SHAPES, Regression, Spots
from roomwave.planning.softening import gains_at, gains_of_map
from roomwave.planning.tuning import Tuning

TX_M = np.array([(1, 1, 2.5), (7, 3, 2.5), (11, 0.7, 2.5)])
NEW_M = np.array([(3, 3, 2.5)])


def scattered_m(count, seed):
    return np.random.default_rng(seed).uniform((0.3, 0.3, 1.2), (11.7, 3.7, 1.2), (count, 3))


def levels_dbm(predictor, points_m, tx_m=TX_M):
    return np.transpose([predictor.gain_db_at(own_m, points_m) for own_m in tx_m]) + 14


def noisy(rss_dbm, seed=0):
    return rss_dbm + np.random.default_rng(seed).normal(0, 3, rss_dbm.shape)


def rms(errors_db):
    return np.sqrt(np.nanmean(np.square(errors_db)))


@pytest.fixture(scope="module")
def drawn(rooms, workspace):
    scene = workspace.scene(rooms).with_materials({"wall": ("plasterboard", 0.15)})
    return roomwave.Predictor(scene, 2.44e9, threads=1)


@pytest.fixture(scope="module")
def built(drawn):
    return Tuning(factors={"plasterboard": (2, 4)}).applied_to(drawn)


@pytest.fixture(scope="module")
def fit(drawn, built):
    points_m = scattered_m(120, 1)
    rss_dbm = noisy(levels_dbm(built, points_m))
    rss_dbm[::7, 0] = np.nan
    return roomwave.calibrate(drawn, TX_M, points_m, rss_dbm)


def test_the_regression_is_a_plain_gaussian_process():
    rng = np.random.default_rng(0)
    spots = [Spots(scattered_m(30, seed), rng.integers(1, 5, 30), np.zeros(30), np.zeros(30)) for seed in range(3)]
    columns = [np.column_stack([np.ones(30), rng.normal(0, 3, (30, 5))]) for _ in spots]
    for index, (own, each) in enumerate(zip(columns, spots, strict=True)):
        own[:, -1] += 6 * index + 0.5 * own[:, 1] + 4 * np.sin(each.points_m[:, 0])
    solution = Regression(TX_M, spots, SHAPES[1]).solve(columns)
    assert solution.spread.offset * solution.spread.wide > 0
    for tx_m, own, each, weights in zip(TX_M, columns, spots, solution.weights, strict=True):
        among = solution.spread.covariance(tx_m, each.points_m, each.points_m) + np.diag(
            1 / each.counts + SHARED_FADING
        )
        np.testing.assert_allclose(among @ weights, own[:, -1] - own[:, :-1] @ solution.trend, atol=1e-3)


def test_softening_blurs_a_shadows_edge_but_never_crosses_a_wall(drawn):
    grid = drawn.radio_map(TX_M[0]).grid
    x_m = grid.centres_m()[..., 0]
    softening_db = gains_of_map(drawn.scene, grid, -6.0 * (x_m > 2) - 30 * (x_m > 4)).softening_db.reshape(grid.shape)
    assert softening_db[10, 9] < -1.5 < 1.5 < softening_db[10, 10]
    assert not softening_db[x_m > 3.4].any()


def test_softening_is_the_same_on_a_map_and_at_points(drawn):
    traced = drawn.radio_map(TX_M[0])
    on_map_db = gains_of_map(drawn.scene, traced.grid, traced.gain_db).softening_db
    at_points_db = gains_at(drawn, TX_M[0], traced.grid.centres_m().reshape(-1, 3)).softening_db
    assert rms(on_map_db - at_points_db) < 0.4 * rms(on_map_db)


def test_wrong_materials_are_found_and_carry_over_to_a_new_transmitter(fit, drawn, built):
    points_m = scattered_m(200, 2)
    assert fit.calibration.tuning.factors["plasterboard"][1] >= 2
    assert rms(fit.rss_dbm(points_m) - levels_dbm(built, points_m)) < 1.5
    truth_dbm = levels_dbm(built, points_m, NEW_M)
    assert (
        rms(fit.rss_dbm(points_m, NEW_M) - truth_dbm) < 1.5 < np.std(levels_dbm(drawn, points_m, NEW_M) - truth_dbm) / 2
    )


def test_the_stated_error_and_uncertainty_are_those_of_new_readings(fit, built):
    points_m = scattered_m(300, 3)
    errors_db = noisy(levels_dbm(built, points_m), 5) - fit.rss_dbm(points_m)
    assert fit.error_db == pytest.approx(rms(errors_db), rel=0.15)
    assert rms(errors_db / fit.uncertainty_db(points_m)) == pytest.approx(1, abs=0.15)


def test_a_shadow_that_is_not_drawn_is_learnt_where_it_was_walked(drawn):
    def shadowed_dbm(points_m):
        shadow_db = 12 * np.exp(-np.sum((points_m[:, :2] - (5.5, 1)) ** 2, axis=1) / 3)
        return levels_dbm(drawn, points_m, TX_M[1:2])[:, 0] - shadow_db

    walked_m, points_m = scattered_m(300, 1), scattered_m(200, 2)
    walked_m, near = walked_m[walked_m[:, 0] < 8], points_m[:, 0] < 8
    fit = roomwave.calibrate(drawn, TX_M[1], walked_m, noisy(shadowed_dbm(walked_m)))
    assert rms((fit.rss_dbm(points_m)[:, 0] - shadowed_dbm(points_m))[near]) < 1.6
    uncertainty_db = fit.uncertainty_db(points_m)[:, 0]
    assert uncertainty_db[points_m[:, 0] > 10].min() > np.median(uncertainty_db[near])


@pytest.mark.parametrize("count", [1, 3, 6, 12])
def test_few_points_are_no_worse_than_an_offset(drawn, count):
    points_m = scattered_m(100, count)
    truth_dbm = levels_dbm(drawn, points_m)
    heard_dbm = noisy(truth_dbm[:count], count)
    fit = roomwave.calibrate(drawn, TX_M, points_m[:count], heard_dbm)
    assert rms(fit.rss_dbm(points_m) - truth_dbm) <= abs(np.mean(heard_dbm - truth_dbm[:count])) + 0.2


def test_each_transmitter_may_have_its_own_power_or_be_unheard(drawn):
    points_m = scattered_m(6, 0)
    rss_dbm = levels_dbm(drawn, points_m) + np.array([8, -8, np.nan])
    fit = roomwave.calibrate(drawn, TX_M, points_m, rss_dbm)
    np.testing.assert_allclose((fit.rss_dbm(points_m) - levels_dbm(drawn, points_m))[0], [8, -8, 0], atol=0.5)


@pytest.mark.usefixtures("few_candidates")
def test_a_saved_fit_gives_the_same_levels_and_applies_to_maps_and_placement(fit, drawn, built, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded, points_m = Fit.load(tmp_path / "fit.json", drawn), scattered_m(5, 0)
    np.testing.assert_array_equal(loaded.rss_dbm(points_m), fit.rss_dbm(points_m))
    assert rms(loaded.radio_map(NEW_M[0]).gain_db + 20 - built.radio_map(NEW_M[0]).gain_db - 14) < 2
    assert roomwave.place(loaded, 1, min_dbm=-45).share < roomwave.place(drawn, 1, min_dbm=-45).share - 0.1
    with pytest.raises(InputError, match=r"made at 2\.44 GHz"):
        Fit.load(tmp_path / "fit.json", roomwave.Predictor(replace(drawn.scene), 5.5e9))
    (tmp_path / "fit.json").write_text('{"roomwave_calibration": 2}')
    with pytest.raises(InputError, match="version 2"):
        Fit.load(tmp_path / "fit.json", drawn)


@pytest.mark.parametrize(
    ("scale", "shift_m", "cause"),
    [
        ((100, 100), (0, 0), "outside"),
        ((3.28, 3.28), (0, 0), "outside"),
        ((1, 1), (500_000, 0), "outside"),
        ((-1, 1), (12, 0), "from the right"),
        ((0.001, 0.001), (0, 0), "1000 times"),
    ],
)
def test_another_frame_or_unit_is_refused_with_both_extents(drawn, built, scale, shift_m, cause):
    points_m = scattered_m(60, 0)
    rss_dbm = noisy(levels_dbm(built, points_m))
    points_m[:, :2] = points_m[:, :2] * scale + shift_m
    with pytest.raises(InputError, match=rf"survey spans x .* building spans x 0.0 to 12.0 and y 0.0 to 4.0.*{cause}"):
        roomwave.calibrate(drawn, TX_M, points_m, rss_dbm)


@pytest.mark.parametrize(
    ("rss_dbm", "message"),
    [(np.zeros((3, 5)), "shape"), (np.full((5, 3), np.nan), "no reading"), (np.full((5, 3), -np.inf), "not finite")],
)
def test_bad_levels_are_named(drawn, rss_dbm, message):
    with pytest.raises(InputError, match=message):
        roomwave.calibrate(drawn, TX_M, scattered_m(5, 0), rss_dbm)


def test_thirty_measured_points_beat_every_published_baseline(shared):
    folder = shared / "measured" / "ble-flat"
    known, test = (np.genfromtxt(folder / f"{n}_df.csv", delimiter=",")[1:] for n in ("calibration", "test_robot"))
    known = known[np.random.default_rng(0).choice(len(known), 30, replace=False)]
    known_m, test_m = (np.insert(rows[:, [2, 4]], 2, 1.3, axis=1) for rows in (known, test))
    predictor = roomwave.Predictor(roomwave.load_scene(folder / "layout.csv"), 2.44e9)
    tx_m = np.loadtxt(folder / "anchors.csv", delimiter=",", skiprows=1)[:, 1:]
    assert rms(roomwave.calibrate(predictor, tx_m, known_m, known[:, 5:]).rss_dbm(test_m) - test[:, 5:]) < 5.64
