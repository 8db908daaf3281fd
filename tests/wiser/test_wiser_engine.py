import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from roomwave import Predictor, load_scene
from roomwave.errors import InputError
from roomwave.models.wiser.encoder import SceneEncoder
from roomwave.physics.world import Geometry
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box

ROOM = Scene.from_parts([Part(box((0, 0, 0), (6, 4, 2.7)), "concrete", 0.2)]).with_wall((4, 0), (4, 3), "concrete")
TX_M, RX_M = (1.2, 1.5, 2.1), np.array([(3, 2.5, 1.1), (5, 1, 1.3), (1, 3, 0.7)])


@pytest.fixture(scope="module")
def predictor():
    return Predictor(ROOM, 5.5e9, "wiser")


def test_it_sees_a_wall_and_the_direct_path(predictor):
    ours, traced = predictor.radio_map(TX_M), Predictor(ROOM, 5.5e9, threads=1).radio_map(TX_M)
    assert np.abs(ours.gain_db - traced.gain_db).mean() < 2
    assert ours.gain_db[5, 18] - ours.gain_db[5, 22] > 6
    taps = predictor.taps(TX_M, RX_M[0])
    assert taps.delay_ns[0, 0] == pytest.approx(np.linalg.norm(RX_M[0] - TX_M) / 0.29979, abs=0.3)
    assert taps.gain_db[0, 0] == pytest.approx(-54.5, abs=1.5)


def test_crops_batches_copies_and_a_far_origin_change_nothing(predictor):
    whole_db, taps = predictor.radio_map(TX_M).gain_db, predictor.taps(TX_M, RX_M)
    assert_allclose(predictor.radio_map(TX_M, bounds_m=(1, 0.6, 3, 2)).gain_db, whole_db[3:10, 5:15], atol=1e-3)
    alone = pickle.loads(pickle.dumps(predictor)).taps(TX_M, RX_M[1])
    assert_allclose(alone.gain_db[alone.valid], taps.gain_db[1, taps.valid[1]], atol=1e-3)
    shift_m = np.array([5000, -3000, 40])
    moved = Predictor(ROOM.translated(shift_m), 5.5e9, "wiser").radio_map(TX_M + shift_m)
    assert np.abs(moved.gain_db - whole_db).mean() < 0.05


def test_the_scene_and_each_transmitter_are_encoded_once_and_no_ray_is_cast(monkeypatch):
    calls = []
    for name in ("forward", "condition"):
        real = getattr(SceneEncoder, name)
        monkeypatch.setattr(SceneEncoder, name, lambda *words, n=name, f=real: calls.append(n) or f(*words))
    # Every engine's Predictor feels for antennas that lie on a wall. The network sees only the positions.
    for module in ("base", "links"):
        monkeypatch.setattr(f"roomwave.predictor.{module}.off_surfaces", lambda scene, points_m: points_m)
    monkeypatch.delattr(Geometry, "first_hits")
    predictor = Predictor(ROOM, 5.5e9, "wiser")
    predictor.radio_maps([TX_M, (2, 2, 2)])
    predictor.radio_map(TX_M, z_m=0.8)
    predictor.taps(TX_M, RX_M)
    assert calls == ["forward", "condition", "condition"]


def test_it_takes_a_whole_floor():
    scene = load_scene("example:office")
    coverage = Predictor(scene, 5.5e9, "wiser").radio_map((10, 10, 2.7), cell_m=1.0)
    assert coverage.gain_db.max() > coverage.gain_db.min() + 30 > -170


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequency_hz": 2.4e9}, r"trained for 5\.5 GHz, not 2\.4 GHz"),
        ({"tx_antenna": "dipole"}, "not trained with tx_antenna"),
        ({"weights": "nowhere"}, r"nowhere holds no card\.json"),
        ({"device": "abacus"}, "cannot use the device 'abacus'"),
        ({"scene": Scene.from_parts([])}, "no surfaces"),
    ],
)
def test_what_it_cannot_do_is_an_error(options, message):
    with pytest.raises(InputError, match=message):
        Predictor(**{"scene": ROOM, "frequency_hz": 5.5e9, "engine": "wiser", **options}).radio_map(TX_M)
