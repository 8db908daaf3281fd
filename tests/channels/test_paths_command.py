import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from roomwave import Paths, Predictor, load_scene
from roomwave.tables import read_table

RX_M = [(4, 1, 1.2), (4, 1.5, 1.2), (4, 2.5, 1.2)]


@pytest.fixture
def paths(cli, plan, monkeypatch):
    monkeypatch.chdir(plan.parent)
    (plan.parent / "rx.csv").write_text("x,y,z\n" + "\n".join(",".join(map(str, point_m)) for point_m in RX_M))
    return lambda *words: cli("paths", plan, "--tx", "1,2,2.5", "-f", "5.5GHz", *words)


def test_every_output_agrees_with_python(paths, plan):
    ran = paths(
        *("--rx", "rx.csv", "-o", "a.npz", "-o", "a.csv", "-o", "a.png", "--statistics", "s.csv", "--taps", "t.npz"),
        *("--deepmimo", "room", "--bandwidth", "80MHz", "--speed", "2", "--rx-antenna", "dipole,array=1x2", "--json"),
    )
    expected = Predictor(load_scene(plan), 5.5e9, rx_antenna="dipole,array=1x2").paths((1, 2, 2.5), RX_M)
    result = json.loads(ran.out)
    assert (result["links"], result["paths"], result["links_in_line_of_sight"]) == (3, expected.counts.sum(), 3)
    assert all((plan.parent / name).exists() for name in result["files"])
    assert_allclose(Paths.load("a.npz").coefficients, expected.coefficients)
    with np.load("a.npz") as arrays, np.load("t.npz") as taps:
        assert_allclose(arrays["impulse_response"], expected.impulse_response(80e6, all_ports=True))
        assert_allclose(arrays["doppler_hz"], expected.doppler_hz((0, 2, 0))[expected.valid], atol=1e-6)
        assert_allclose(10 * np.log10((10 ** (taps["gain_db"] / 10)).sum(axis=1)), expected.total_gain_db, atol=0.01)
    table = read_table("s.csv")
    assert_allclose(table.numbers(table.column("delay_spread_ns")), expected.delay_spread_ns, atol=1e-3)


def test_many_transmitters_and_a_spreadsheets_list_without_heights(paths, plan):
    (plan.parent / "desks.csv").write_text(
        "Desks\r\nName;X (cm);Y (cm)\r\nA;400;150,5\r\n;;\r\nB;300;100\r\n", "utf-8-sig"
    )
    assert paths("--tx", "5,3,2.5", "--rx", "desks.csv", "--z", "1.2").status == 0
    found = Paths.load("paths.npz")
    assert found.counts.shape == (2, 2)
    assert_allclose(found.rx_m, [(4, 1.505, 1.2), (3, 1, 1.2)])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--rx", "bad.csv"), "line 3"),
        (("--rx", "flat.csv"), "--z"),
        (("--rx", "absent.csv"), "absent.csv"),
        (("--rx", "3,4"), "3 numbers"),
        (("--rx", "1,2,2.5"), "on top of"),
        (("--rx", "rx.csv", "--max-reflections", "99"), "0 to 10"),
        (("--rx", "rx.csv", "-o", "rx.csv"), "overwritten"),
        (("--rx", "rx.csv", "-o", "a.npz", "-o", "a.mat"), ".npz"),
        (("--rx", "rx.csv", "-o", "a.png", "--link", "3"), "0 to 2"),
        (("--rx", "rx.csv", "--bandwidth", "80"), "80MHz"),
        (("--rx", "rx.csv", "--scattering"), "--engine sionna"),
        (("--rx", "3,3,1", "--speed", "1"), "two or more"),
        (("--rx", "rx.csv", "-o", "a.npz", "--deepmimo", "d", "--tx-antenna", "array=4x4"), "itself"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(paths, plan, words, said):
    (plan.parent / "bad.csv").write_text("x,y,z\n1,1,1\n2,two,1\n")
    (plan.parent / "flat.csv").write_text("x,y\n1,1\n")
    before = {path: path.read_bytes() for path in plan.parent.iterdir()}
    ran = paths(*words)
    assert ran.status == 2
    assert said in ran.err.splitlines()[-1]
    assert {path: path.read_bytes() for path in plan.parent.iterdir()} == before
