import json
from dataclasses import replace

import numpy as np
import pytest

from roomwave import Predictor
from roomwave.models.hybrid.features import features
from roomwave.models.hybrid.runtime import Runtime
from roomwave.models.weights import load_weights, read_card, weights_folder
from roomwave.physics.maps.patterns import tabulate
from roomwave.physics.maps.tracer import EFFORTS, MapTracer
from roomwave.physics.world import World
from roomwave.results.grid import Grid

torch = pytest.importorskip("torch")
TX_M = np.array([2.3, 1.7, 2.2])


def traced(scene, tx_m, grid):
    world = World(scene, 3.5e9)
    tracer = MapTracer(world, tabulate(None, None, world.wavelength_m), False, 1)
    return tracer.trace(tracer.shoot(tx_m, grid.z_m, grid.cell_m, EFFORTS["high"]), grid)


def test_the_shipped_graph_is_the_shipped_network(flat):
    from roomwave.models.hybrid.network import Denoiser, DenoiserConfig

    folder = weights_folder(None, "hybrid")
    card = read_card(folder, "hybrid")
    network = Denoiser(DenoiserConfig(**card.config))
    load_weights(network, folder, card)
    probed = traced(flat, TX_M, Grid(-0.13, -0.17, 1.2, 0.2, 32, 56))
    channels, base = features(probed, TX_M)
    correction = network(torch.from_numpy(channels[None]))[0, 0].detach().numpy()
    np.testing.assert_allclose(Runtime(folder, 1).reflected_gain(probed, TX_M), base * np.exp(correction), rtol=1e-3)


def test_augmentation_does_to_the_inputs_what_turning_the_building_does(flat):
    from roomwave.training.hybrid import turned

    plain = features(traced(flat, TX_M, Grid(-0.13, -0.17, 1.2, 0.2, 32, 56)), TX_M).channels
    turn = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # mirrored in x, then transposed
    scene, tx_m = replace(flat, triangles_m=flat.triangles_m @ turn.T), turn @ TX_M
    expected = features(traced(scene, tx_m, Grid(-0.17, -11.07, 1.2, 0.2, 56, 32)), tx_m).channels
    batch = torch.from_numpy(plain).permute(1, 2, 0)[None]
    errors = np.abs(turned(batch, batch, True, False, True)[0][0].permute(2, 0, 1).numpy() - expected).mean(axis=(1, 2))
    assert errors[12:].max() < 0.002
    assert errors[10:12].max() < 0.08  # the slopes hold the probe's noise


def test_training_gives_weights_that_the_engine_loads(cli, flat, tmp_path):
    run = cli(
        "train", "hybrid", "-o", tmp_path / "w", "--labels", tmp_path / "l", "--buildings", 2, "--steps", 12, "--json"
    )
    assert json.loads(run.out)["mae_db"] < 2
    own, shipped = (
        Predictor(flat, 3.5e9, weights=weights).radio_map(TX_M).gain_db for weights in (tmp_path / "w", None)
    )
    assert 0.001 < np.median(np.abs(own - shipped)) < 1
