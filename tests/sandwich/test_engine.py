"""The shipped weights through `Predictor`, and training and scoring through the commands."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from roomwave import InputError, Predictor, load_scene
from roomwave.evaluation.sandwich import metrics, regressors
from roomwave.evaluation.sandwich.metrics import Seeded
from roomwave.evaluation.sandwich.neighbours import from_neighbours
from roomwave.evaluation.sandwich.report import report_text
from roomwave.scene.three_rooms import three_rooms

TX_M, RX_M = (2, 3, 2.2), [(1, 1, 1.2), (7, 4, 1), (8.5, 1, 1.5)]


@pytest.fixture(scope="module")
def sandwich():
    return Predictor(load_scene("example:three-rooms"), 3.5e9, "sandwich")


def test_snapped_paths_are_the_image_methods_and_hold_most_of_its_power(sandwich, rooms):
    paths, exact = sandwich.paths(TX_M, RX_M, 3, 4), Predictor(rooms, 3.5e9).paths(TX_M, RX_M, 3, 4)
    for link in range(len(RX_M)):
        ours, theirs = (
            dict(zip(it.identity[link, it.valid[link]], it.coefficient[link, it.valid[link]], strict=True))
            for it in (paths, exact)
        )
        assert len(ours) == paths.counts[link] > 10 and 0 in ours
        assert ours == approx({key: theirs[key] for key in ours})
    assert_allclose(paths.total_gain_db, exact.total_gain_db, atol=0.1)
    assert_allclose(sandwich.paths(TX_M, RX_M[1], 3, 4).total_gain_db, paths.total_gain_db[1], atol=1e-3)


def test_unsnapped_paths_and_taps_carry_the_same_power(sandwich):
    snapped, generated = sandwich.paths(TX_M, RX_M), sandwich.paths(TX_M, RX_M, snap=False)
    assert_allclose(generated.total_gain_db, snapped.total_gain_db, atol=0.2)
    assert_allclose(generated.delay_ns[:, 0], snapped.delay_ns[:, 0], atol=0.01)
    taps = sandwich.taps(TX_M, RX_M)
    assert_allclose(10 * np.log10((10 ** (taps.gain_db / 10)).sum(axis=1)), snapped.total_gain_db, atol=0.01)


def test_limits_hold(sandwich, rooms):
    assert sandwich.paths(TX_M, RX_M, proposals=3).counts.max() <= 4
    assert (sandwich.paths(TX_M, RX_M, 1).interactions == 1).sum(axis=2).max() == 1
    assert not (sandwich.paths(TX_M, RX_M).interactions == 8).any()
    assert (Predictor(rooms, 3.5e9, "sandwich", diffraction=True).paths(TX_M, RX_M).interactions == 8).any()


def test_what_the_weights_do_not_know_is_refused(sandwich):
    with pytest.raises(InputError, match=r"receiver at \(12.0, 1.0, 1.0\) is outside the scene.*x 0 to 10"):
        sandwich.paths(TX_M, (12, 1, 1))
    with pytest.raises(InputError, match="up to 4 interactions"):
        sandwich.paths(TX_M, RX_M, max_reflections=5)
    with pytest.raises(InputError, match="for another scene"):
        Predictor(three_rooms(1), 3.5e9, "sandwich").paths(TX_M, RX_M)
    with pytest.raises(InputError, match="gives no maps"):
        sandwich.radio_map(TX_M)


def test_the_metrics_count_what_they_say(links):
    true = Seeded(links.directions[links.indirect], links.segments[links.indirect])
    assert metrics.angle_mae_rad(true, links) == 0
    cos, sin = np.cos(0.1), np.sin(0.1)
    turned = true.directions @ np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])
    turned[:, 0] = true.directions[:, 0]
    assert metrics.angle_mae_rad(Seeded(turned, true.segments), links) == approx(0.1, abs=1e-3)
    assert metrics.released_errors_rad(true, links).max() == 0
    assert metrics.angle_mae_rad(Seeded(true.directions[:, [0] * 5], true.segments * 0 + 1), links) > 1

    assert metrics.power_found(links, links) == approx(1)
    power = links.power * links.indirect
    assert metrics.power_found(links.strongest(3), links) == approx(np.mean(power[:, :3].sum(1) / power.sum(1)))
    gains_db = links.total_gain_db
    assert metrics.kl_divergence(gains_db, gains_db[::-1]) == 0 < metrics.kl_divergence(gains_db, gains_db + 9)


def test_neighbours_copy_a_link_that_they_know_and_more_do_better(labels, links):
    rays, gains_db = from_neighbours(links, links, 1)
    assert metrics.angle_mae_rad(rays, links) < 0.01 and (gains_db == links.total_gain_db).all()
    one, six = (metrics.angle_mae_rad(from_neighbours(labels.links("train"), links, n)[0], links) for n in (1, 6))
    assert six < one


def test_the_shipped_weights_meet_their_targets_on_a_sample(cli, monkeypatch):
    monkeypatch.setattr(regressors, "STEPS", 200)
    result = json.loads(cli("evaluate", "sandwich", "--links", 20, "--json").out)
    assert result["labeller"] == "sionna"
    for split in ("checkerboard", "genz", "gendiag"):
        scores = result[split]
        assert scores["seeded_angle_mae_rad"] < scores["table_3"]["plain"]["mae_rad"] / 10
        assert scores["blind_power_found"] > max(0.9, scores["random_power_found"] + 0.05)
        assert scores["gain_gap_db"] < 0.3 and scores["estimator_lead_db"] > 0.5
    assert "| knn_2 " in report_text(result)


def test_another_scene_is_labelled_learnt_and_resumed(cli, tmp_path):
    words = ["train", "sandwich", "example:three-rooms-1", "-o", tmp_path / "w", "--receivers", 8, "--max-depth", 2]
    words += ["--test-receivers", 2, "--json", "--steps"]
    first = json.loads(cli(*words, 120).out)
    assert first["blind_power_found"] > 0.8 and first["seeded_angle_mae_rad"] < 0.3
    assert json.loads(cli(*words, 120).out)["seeded_angle_mae_rad"] == first["seeded_angle_mae_rad"]
    assert cli(*words, 130).status == 2
    predictor = Predictor(three_rooms(1), 3.5e9, "sandwich", weights=tmp_path / "w")
    assert predictor.paths(TX_M, RX_M, 2).counts.min() > 1
    assert "for another scene" in cli("evaluate", "sandwich", "--weights", tmp_path / "w").err


def test_training_leaves_a_folder_of_other_files_alone(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "Give a new or empty folder" in cli("train", "sandwich", "example:three-rooms", "-o", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
