import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from toy_jobs import line_loss

from roomwave.errors import InputError
from roomwave.models.weights import Card, load_weights, read_card, save_weights
from roomwave.training import loop
from roomwave.training.hardware import Hardware
from roomwave.training.loop import Phase, Schedule, Watch, train

PHASES = (Phase("all", 20), Phase("top", 10, frozen=("0",)), Phase("all", 30))


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(16, 16), nn.Dropout(0.1), nn.Linear(16, 1))


def same(a, b):
    return all(torch.equal(p, q) for p, q in zip(a.parameters(), b.parameters(), strict=True))


def stop_at(step):
    def progress(done, total):
        if done == step:
            raise KeyboardInterrupt

    return Watch(progress=progress)


@pytest.mark.parametrize(("muon", "bf16"), [(False, False), (True, True)])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, muon, bf16):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    schedule, hardware = Schedule(phases=PHASES, learning_rate=0.05, muon=muon), Hardware(bf16=bf16, threads=1)
    whole, resumed = network(), network()
    curves = train(whole, line_loss, schedule, hardware=hardware)
    with pytest.raises(KeyboardInterrupt):
        train(network(), line_loss, schedule, tmp_path, hardware=hardware, watch=stop_at(25))
    again = train(resumed, line_loss, schedule, tmp_path, hardware=hardware)
    assert same(whole, resumed)
    np.testing.assert_array_equal(curves["loss"], again["loss"])
    assert curves["loss"][-5:].mean() < curves["loss"][:5].mean() / 2
    assert (tmp_path / "curves.csv").read_text().startswith("step,loss,twice\n1,")
    assert (tmp_path / "curves.png").stat().st_size > 1000


def test_a_version_1_checkpoint_resumes(tmp_path):
    shutil.copy(Path(__file__).with_name("checkpoint_v1.safetensors"), tmp_path / "checkpoint.safetensors")
    steps = []
    watch = Watch(progress=lambda done, total: steps.append(done))
    curves = train(network(), line_loss, Schedule(phases=PHASES, learning_rate=0.05), tmp_path, watch=watch)
    assert steps == list(range(26, 61))
    assert curves["loss"][25:30].mean() < curves["loss"][:3].mean() / 2


def test_a_frozen_module_stays_and_validation_runs():
    model, watch = network(), Watch(validate=lambda model: {"idle": float(not model.training)}, validations=2)
    curves = train(model, line_loss, Schedule(phases=PHASES[1:2]), watch=watch)
    assert same(model[0], network()[0])
    assert not same(model[2], network()[2])
    assert np.flatnonzero(curves["validation_idle"] == 1).tolist() == [4, 9]


def test_two_processes_average_their_gradients():
    def both_batches(model, step):
        rngs = [np.random.default_rng([0, step.number, rank]) for rank in (0, 1)]
        return sum(line_loss(model, step._replace(rng=rng))["loss"] for rng in rngs if rng.integers(2**62)) / 2

    schedule, models = Schedule(phases=PHASES, learning_rate=0.01), [network(), network()]
    for model in models:
        model[1].p = 0
    train(models[0], line_loss, schedule, hardware=Hardware(processes=2))
    train(models[1], both_batches, schedule)
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict(), atol=1e-4, rtol=0)


def test_other_runs_and_damage_are_refused(tmp_path):
    schedule = Schedule(phases=(Phase("all", 1),))
    train(network(), line_loss, schedule, tmp_path / "run", settings={"preset": "paper"})
    with pytest.raises(InputError, match=r'checkpoint\.safetensors is of a run with preset "paper", not "compact"'):
        train(network(), line_loss, schedule, tmp_path / "run", settings={"preset": "compact"})
    with pytest.raises(InputError, match="holds no training to resume"):
        train(network(), line_loss, schedule, tmp_path)
    path = tmp_path / "run" / "checkpoint.safetensors"
    for content in (path.read_bytes()[:-4] + b"abcd", b"short"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="is damaged"):
            train(network(), line_loss, schedule, tmp_path / "run", settings={"preset": "paper"})


def test_weights_come_back_and_bad_ones_are_named(tmp_path):
    saved, loaded = network(), nn.Sequential(nn.Linear(16, 16), nn.Dropout(), nn.Linear(16, 1))
    save_weights(tmp_path, Card(model="wiser", preset="toy", config={"width": 16}), saved)
    card = read_card(tmp_path, "wiser")
    load_weights(loaded, tmp_path, card)
    assert same(saved, loaded)
    with pytest.raises(InputError, match="for wiser, not hybrid"):
        read_card(tmp_path, "hybrid")
    with pytest.raises(InputError, match="preset 'toy', do not fit"):
        load_weights(nn.Linear(2, 2), tmp_path, card)
    (tmp_path / "weights.safetensors").write_bytes(b"short")
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        load_weights(loaded, tmp_path, card)
    path = tmp_path / "card.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match=r"has version 2.*Upgrade"):
        read_card(tmp_path, "wiser")
