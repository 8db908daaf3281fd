import csv
import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roomwave import InputError, Paths, Predictor

HERE = Path(__file__).parent
IN_DEEPMIMO = """
import sys, deepmimo, numpy
deepmimo.config.set("scenarios_folder", sys.argv[1])
data = deepmimo.load("rooms", max_paths=1000)[0]
settings = deepmimo.ChannelParameters()
settings.bs_antenna.shape = numpy.array([2, 1])
settings.ofdm.subcarriers, settings.ofdm.bandwidth = 64, 64e6
settings.ofdm.selected_subcarriers = numpy.arange(8)
settings.num_paths = 1000
channel = data.compute_channels(settings)
numpy.savez("out.npz", channel=channel, los=data.los, kinds=data.inter_str, major=deepmimo.__version__[0])
"""


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr("roomwave.export.paths._LINKS_PER_BLOCK", 1)


def test_npz_holds_everything(links, tmp_path):
    links.save(tmp_path / "links.npz")
    loaded = Paths.load(tmp_path / "links.npz")
    for name in ("delay_ns", "gain_db", "coefficients", "arrival_rad", "points_m", "identity", "rx_m", "frequency_hz"):
        assert_array_equal(getattr(loaded, name), getattr(links, name))


def test_a_file_of_version_1_opens():
    paths = Paths.load(HERE / "paths_v1.npz")
    assert_allclose(paths.delay_ns, [[33.523, 34.825]], atol=1e-3)
    assert_allclose(paths.points_m[0, 1], [[20 / 3, 0, 0]], atol=1e-4)


@pytest.mark.parametrize(("change", "said"), [({"format_version": 2}, "Upgrade"), ({"counts": [5]}, "do not fit")])
def test_a_newer_or_altered_file_is_refused(tmp_path, change, said):
    with np.load(HERE / "paths_v1.npz") as arrays:
        np.savez(tmp_path / "other.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=said):
        Paths.load(tmp_path / "other.npz")


def test_csv_rebuilds_the_channel_and_keeps_an_empty_link(links, tmp_path):
    links.save(tmp_path / "links.csv")
    rows, response = rows_of(tmp_path / "links.csv"), np.zeros((2, 4), complex)
    for row in (row for row in rows if row["path"]):
        coefficient = complex(float(row["coefficient_real"]), float(row["coefficient_imag"]))
        response[int(row["tx"]), int(row["link"])] += coefficient * np.exp(-2j * np.pi * 5.5 * float(row["delay_ns"]))
        assert len(row["interactions"]) == row["points_m"].count("(")
    assert_allclose(response, links.frequency_response([0])[..., 0], atol=1e-7)
    assert [(row["tx"], row["link"]) for row in rows if not row["path"]] == [("0", "2"), ("1", "2")]


def test_deepmimo_matrices(links, tmp_path):
    links.save_deepmimo(tmp_path / "rooms")

    def matrix(key):
        with np.load(tmp_path / "rooms" / f"{key}_t000_tx000_r001.npz") as arrays:
            return arrays[key]

    coefficients = 10 ** (matrix("power") / 20) * np.exp(1j * np.radians(matrix("phase")))
    assert_allclose(np.nansum(coefficients, axis=1), links.frequency_response([0])[0, :, 0], atol=1e-7)
    assert_array_equal(matrix("inter")[:3, 0], [0, 4, np.nan])
    assert {14, 41} <= set(matrix("inter")[1])
    assert matrix("inter_pos")[1, 0, 0, 0] == pytest.approx(4)
    assert json.loads((tmp_path / "rooms" / "params.json").read_text())["rt_params"]["max_reflections"] == 2


def test_deepmimo_refuses_what_it_could_not_load_or_would_overwrite(links, rooms, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    arrays = Predictor(rooms, 5.5e9, tx_antenna="array=2x2").paths((2, 2, 2), (3, 3, 1))
    for paths, folder, said in (
        (links, "Rooms", "lower case"),
        (links, "notes.txt", "exists"),
        (arrays, "a", "itself"),
    ):
        with pytest.raises(InputError, match=said):
            paths.save_deepmimo(tmp_path / folder)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_real_deepmimo_computes_our_channels(links, tmp_path):
    if not (python := os.environ.get("ROOMWAVE_DEEPMIMO_PYTHON")):
        pytest.skip("set ROOMWAVE_DEEPMIMO_PYTHON to a Python that has deepmimo>=4, which needs an older NumPy")
    links.save_deepmimo(tmp_path / "rooms")
    subprocess.run([python, "-c", IN_DEEPMIMO, tmp_path], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    theirs, ours = np.load(tmp_path / "out.npz"), links[0]
    assert theirs["major"] == "4"
    assert theirs["los"].tolist() == [1, 0, -1, 1]
    assert theirs["kinds"][1, 0] == "T"
    # DeepMIMO divides by the root of the subcarriers' number, and lays its second element half a wavelength along y.
    zenith_rad, azimuth_rad = np.moveaxis(ours.departure_rad, -1, 0)
    elements = np.exp(1j * np.pi * np.sin(zenith_rad) * np.sin(azimuth_rad) * np.arange(2)[:, None, None])
    turns = np.exp(-2j * np.pi * ours.delay_ns[..., None] * (5.5 + np.arange(8) * 1e-3))
    expected = np.einsum("lp,elp,lpf->lef", ours.coefficient, elements, turns) / 8
    assert_allclose(theirs["channel"][:, 0], expected, atol=1e-4 * np.abs(expected).max())


def test_the_picture_shows_the_rays_and_the_profile(links, rooms):
    plan, profile, _ = links[0].plot(rooms, 1, bandwidth_hz=160e6).axes
    rays_m = plan.collections[0].get_segments()
    assert len(rays_m) > 5
    assert_allclose([ray_m[[0, -1]] for ray_m in rays_m], [[(2, 2.1), (6, 1.1)]] * len(rays_m))
    assert profile.lines[0].get_ydata().max() == pytest.approx(links.total_gain_db[0, 1], abs=3)
    assert "No path" in links[0].plot(rooms, 2).axes[1].texts[0].get_text()


def test_the_ofdm_example_plots_a_falling_error_rate(tmp_path):
    if not any(metadata.distributions(name="sionna")):
        pytest.skip("needs Sionna PHY: uv pip install sionna")
    example = HERE.parents[1] / "examples" / "ofdm_link.py"
    printed = subprocess.check_output([sys.executable, example, "--links", "8"], cwd=tmp_path, text=True)
    coded = [float(line.split()[2]) for line in printed.splitlines()[1:-1]]
    assert coded[0] > 0.1
    assert coded[-1] < 0.001
    assert (tmp_path / "error_rate.png").stat().st_size > 10_000
