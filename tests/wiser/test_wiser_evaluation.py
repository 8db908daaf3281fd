import json
import shutil

import numpy as np
import pytest

from roomwave.data.wiser.dataset import Split, WiserDataset
from roomwave.evaluation.wiser.baselines import Baselines
from roomwave.evaluation.wiser.cases import cases_of
from roomwave.evaluation.wiser.metrics import map_scores, tap_errors, tap_scores
from roomwave.evaluation.wiser.tables import frozen_rooms
from roomwave.models.weights import SHIPPED, read_card
from roomwave.results.taps import Taps


def taps(*pairs):
    delay_ns, gain_db = np.array([*pairs, (0, -200)], float).T[:, None]
    return Taps(delay_ns, gain_db, gain_db > -200)


def labels_of(dataset):
    return {key: np.array([item[key] for item in dataset]) for key in ("map_gain_db", "tap_delay_ns", "tap_gain_db")}


def test_the_metrics_are_the_papers():
    assert map_scores(np.array([5.5, -5.5]))["map_psnr_db"] == pytest.approx(26.78, abs=0.01)
    true = taps((10, -50), (14, -60), (20, -65))
    scores = tap_scores([tap_errors(taps((21, -65), (10, -53), (14.5, -60)), true)])
    assert scores == {"tap_gain_mae_db": 1.0, "tap_delay_mae_ns": 0.5, "tap_count_accuracy": 1.0}
    missing = tap_scores([tap_errors(taps((10, -50), (14, -60)), true)])
    assert missing == pytest.approx({"tap_gain_mae_db": 5 / 3, "tap_delay_mae_ns": 2, "tap_count_accuracy": 0})


def test_the_shipped_weights_meet_the_targets_on_the_frozen_rooms(cli):
    result = json.loads(cli("evaluate", "wiser", "--json", "--threads", 1).out)
    wiser, hybrid, unseen = result["wiser"], result["hybrid"], result["unseen_rooms"]
    assert (result["labeller"].split()[0], result["rooms"], unseen["rooms"]) == ("sionna-rt", 10, 5)
    for key, most_wiser, most_hybrid in (("map_mae_db", 3.8, 0.6), ("tap_gain_mae_db", 5.8, 1.0)):
        assert wiser[key] < most_wiser and unseen["wiser"][key] < most_wiser and hybrid[key] < most_hybrid
    assert wiser["tap_delay_mae_ns"] < 0.61 and hybrid["tap_delay_mae_ns"] < 0.1
    assert wiser["tap_count_accuracy"] > max(0.48, result["constant_count"]["tap_count_accuracy"] + 0.05)
    assert hybrid["tap_count_accuracy"] > 0.9
    assert wiser["map_mae_db"] < result["log_distance"]["map_mae_db"] - 1


def test_the_frozen_rooms_hold_out_heights_and_half_the_rooms():
    rooms, data = frozen_rooms(), read_card(SHIPPED / "wiser", "wiser").data
    assert not set(rooms.settings.heights_m) & set(data["labels"]["heights_m"])
    assert rooms.settings.seed != data["labels"]["seed"]
    seen = [rooms.labels(name).scene_hash.startswith(tuple(data["scenes"].split())) for name in rooms.names]
    assert seen == 5 * [False] + 5 * [True]


def test_own_predictions_are_scored_and_drawn(cli, small_dataset, tmp_path):
    arrays = labels_of(WiserDataset(small_dataset, "test"))
    np.savez(tmp_path / "own.npz", **{key: array + 0.25 * (array > -200) for key, array in arrays.items()})
    words = "--predictions", tmp_path / "own.npz", "--hold-out", "rooms", "--figures", tmp_path / "figures"
    lines = [line.split() for line in cli("evaluate", "wiser", small_dataset, *words).out.splitlines()]
    maps, links = (line[1:] for line in lines if line[:1] == ["predictions"])
    assert (maps[:2], links) == (["0.250", "0.250"], ["0.250", "0.250", "1.000"])
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == ["figure4-maps.png", "figure5-taps.png"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: {"map_gain_db": arrays["map_gain_db"][1:]}, "Give (12, 36, 36)"),
        (lambda arrays: {"map_gain_db": arrays["map_gain_db"] * np.nan}, "NaN or infinity in valid cells"),
        (lambda arrays: {"tap_gain_db": arrays["tap_gain_db"]}, "lacks tap_delay_ns"),
        (lambda arrays: {key: np.zeros((72, 9)) for key in ("tap_delay_ns", "tap_gain_db")}, "a link 9 taps"),
        (lambda arrays: {"gain": arrays["map_gain_db"]}, "holds no map_gain_db"),
        (lambda arrays: {"map_gain_db": np.array([{}])}, "as arrays of numbers"),
    ],
)
def test_bad_predictions_get_one_line(cli, small_dataset, tmp_path, change, message):
    np.savez(tmp_path / "own.npz", **change(labels_of(WiserDataset(small_dataset))))
    result = cli("evaluate", "wiser", small_dataset, "--predictions", tmp_path / "own.npz")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_a_damaged_shard_is_named(cli, small_dataset, tmp_path):
    shard = shutil.copytree(small_dataset, tmp_path / "set") / "scenes" / "room-00010.h5"
    shard.write_bytes(shard.read_bytes()[:9000])
    assert "room-00010.h5 is damaged" in cli("evaluate", "wiser", tmp_path / "set").err


def test_each_baseline_learns_a_room(small_dataset):
    *_, case = cases_of(WiserDataset(small_dataset, "test", Split("heights")))
    free_db = np.abs(case.free_space(*case.cell_ends_m)[1] - case.map_gain_db)[case.map_valid].mean()
    for name, method in Baselines(effort=0.15, threads=1).methods().items():
        gain_db, predicted = method(case)
        if predicted is None:
            assert np.abs(gain_db - case.map_gain_db)[case.map_valid].mean() < free_db, name
        else:
            assert tap_scores([tap_errors(predicted, case.taps)])["tap_delay_mae_ns"] < 3, name
