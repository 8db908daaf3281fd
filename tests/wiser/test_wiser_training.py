import json
from itertools import groupby

import numpy as np
import pytest
import torch

from roomwave.data.wiser.dataset import WiserDataset
from roomwave.errors import InputError
from roomwave.models.wiser.network import load_network
from roomwave.predictor import Predictor
from roomwave.training import loop
from roomwave.training.hardware import Hardware
from roomwave.training.wiser import recipe, run
from roomwave.training.wiser.recipe import SIZES, Recipe, Sizes
from roomwave.training.wiser.run import train_wiser


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setitem(recipe.SIZES, "compact", Sizes(1, 1, 6, 2e-3, muon=False))
    monkeypatch.setattr(run, "_VALIDATION_BATCHES", 2)
    monkeypatch.setattr(loop, "save_curves", lambda folder, curves: None)


def same(first, second):
    return all(map(torch.equal, first.parameters(), second.parameters(), strict=True))


@pytest.mark.parametrize("steps", [1, 2, 7, 100, 3001])
def test_the_schedule_is_warm_starts_then_a_joint_phase_then_turns(steps):
    phases = Recipe(steps=steps).schedule(SIZES["paper"], warm=False).phases
    assert sum(phase.steps for phase in phases) == steps
    frozen = {"maps": ("tap_decoder",), "taps": ("map_decoder",), "joint": ()}
    assert all(phase.frozen == frozen[phase.name] for phase in phases)
    if steps >= 100:
        names = [name for name, _ in groupby(phase.name for phase in phases)]
        assert names[:7] == ["maps", "taps", "joint", "maps", "taps", "maps", "taps"]


def test_a_run_resumes_exactly(small_dataset, tmp_path, monkeypatch):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    options = {"recipe": Recipe(steps=5), "hardware": Hardware(threads=1)}
    card = train_wiser(small_dataset, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train_wiser(small_dataset, tmp_path / "parts", progress=stop, **options)
    assert train_wiser(small_dataset, tmp_path / "parts", **options) == card
    assert same(*(load_network(tmp_path / name)[0] for name in ("whole", "parts")))
    with pytest.raises(InputError, match='run with without null, not "corridor"'):
        train_wiser(small_dataset, tmp_path / "parts", Recipe(steps=5, without="corridor"))


def test_single_task_weights_start_a_joint_run(cli, small_dataset, tmp_path):
    def trained(name, *words):
        result = cli("train", "wiser", small_dataset, "-o", tmp_path / name, "--steps", 2, "--json", *words)
        assert np.isfinite(list(json.loads(result.out)["scores"].values())).all()
        return load_network(tmp_path / name)[0]

    maps, taps = trained("maps", "--scheme", "maps"), trained("taps", "--scheme", "taps", "--bf16")
    both = trained("both", "--scheme", "maps", "--weights", tmp_path / "maps", "--weights", tmp_path / "taps")
    assert same(both.tap_decoder, taps.tap_decoder)
    assert not same(both.tap_decoder, maps.tap_decoder)
    assert not same(both.map_decoder, maps.map_decoder)
    scene = WiserDataset(small_dataset).scene("room-00010")
    with pytest.raises(InputError, match="were not trained on taps"):
        Predictor(scene, 5.5e9, "wiser", weights=tmp_path / "maps").taps((1, 1, 2), (2, 2, 1))
    words = "--weights", tmp_path / "maps", "--weights", "shipped", "--part", "train", "--json"
    rows = json.loads(cli("evaluate", "wiser", small_dataset, *words).out)
    assert (rows["rooms"], rows["part"], rows["unseen_rooms"], len(rows["wiser:shipped"])) == (1, "train", None, 6)
    assert rows[f"wiser:{tmp_path / 'maps'}"].keys() == {"map_mae_db", "map_rmse_db", "map_psnr_db"}


def test_fine_tuning_keeps_what_the_shipped_weights_know(small_dataset, tmp_path):
    tuned = train_wiser(small_dataset, tmp_path / "tuned", Recipe(steps=2, learning_rate=1e-5), weights=["shipped"])
    fresh = train_wiser(small_dataset, tmp_path / "fresh", Recipe(steps=2, scheme="joint"))
    for key in ("validation_map_mae_db", "validation_tap_delay_mae_ns"):
        assert tuned.scores[key] < fresh.scores[key]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--weights", "shipped", "--preset", "paper"], "holds weights of preset 'compact', not 'paper'"),
        (["--weights", "shipped", "--without", "corridor"], "other parts left out"),
        (["--preset", "huge"], "Unknown preset"),
        (["--scheme", "both"], "Unknown scheme"),
        (["--steps", "0"], "steps is 0"),
        (["--share", "1"], "share to hold out is 1"),
        (["--device", "cuda", "--processes", "99"], "needs 99 GPU"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, small_dataset, tmp_path, words, message):
    result = cli("train", "wiser", small_dataset, "-o", tmp_path / "run", *words)
    assert (result.status, result.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in result.err
