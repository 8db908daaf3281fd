from dataclasses import replace

import pytest

from roomwave import Predictor
from roomwave.evaluation.cross_check import cross_check
from roomwave.scene.generate import generate_room

pytest.importorskip("roomwave.engines.sionna.runtime", exc_type=(ImportError, ValueError))


@pytest.mark.parametrize(("quality", "limit_db"), [("reference", 0.25), ("standard", 0.45)])
def test_a_generated_room(quality, limit_db):
    scene = generate_room(3)
    tx_m = (*scene.bounds_m[:, :2].mean(axis=0), scene.storeys[0].ceiling_m - 0.4)
    figures = cross_check(Predictor(scene, 5.5e9), tx_m, quality=quality).figures()
    assert figures["mae_db"] < limit_db
    assert abs(figures["bias_db"]) < 0.15


@pytest.mark.parametrize("scattering", [True, False])
def test_rough_walls(flat, scattering):
    rough = replace(flat, materials=tuple(replace(material, scattering=0.6, xpd=0.2) for material in flat.materials))
    predictor = Predictor(rough, 3.5e9, scattering=scattering)
    figures = cross_check(predictor, (2.3, 1.7, 2.2), cell_m=0.5, bounds_m=(0, 0, 11, 6), quality="reference").figures()
    assert figures["mae_db"] < 0.25
    assert abs(figures["bias_db"]) < 0.1
