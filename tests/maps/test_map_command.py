import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roomwave import InputError, Predictor, RadioMap, load_scene

HOUSE = ("map", "example:house", "--tx", "3,3,2", "--quality", "draft")


def test_every_output_holds_the_map(cli, tmp_path):
    files = [tmp_path / name for name in ("map.PNG", "map.npz", "map.csv")]
    run = cli(*HOUSE, "-f", "2400MHz", "--power", 20, "--json", *(f"--output={file}" for file in files))
    expected = Predictor(load_scene("example:house"), 2.4e9).radio_map((3, 3, 2), quality="draft")
    assert json.loads(run.out)["rss_dbm"]["median"] == pytest.approx(np.median(expected.gain_db) + 20, abs=0.01)
    assert len(Image.open(files[0]).getcolors(1 << 24)) > 200
    saved = RadioMap.load(files[1])
    assert (saved.grid, saved.frequency_hz, saved.quality) == (expected.grid, 2.4e9, "draft")
    np.testing.assert_allclose(saved.gain_db, expected.gain_db, atol=0.001)
    with files[2].open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == expected.gain_db.size
    assert float(rows[1]["x_m"]) == pytest.approx(expected.x_m[1], abs=1e-4)
    assert float(rows[1]["rss_dbm"]) == pytest.approx(expected.gain_db[0, 1] + 20, abs=0.01)


def test_a_notebook_shows_a_plot():
    figure = Predictor(load_scene("example:house"), 2.4e9).radio_map((3, 3, 2), quality="draft").plot()
    assert Image.open(io.BytesIO(figure._repr_png_())).width > 500


def test_several_transmitters(cli, tmp_path):
    assert (
        cli(*HOUSE, "--tx", "6 5 2", "-f", "5.5GHz", "-o", tmp_path / "two.csv", "-o", tmp_path / "two.png").status == 0
    )
    assert (tmp_path / "two.csv").read_text().startswith("x_m,y_m,z_m,tx1_gain_db,tx2_gain_db")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("-f", "5.5"), "5.5e9"),
        (("-f", "fast"), "5.5GHz"),
        (("-f", "5GHz", "--tx", "3000,4000,2500"), "spans x"),
        (("-f", "5GHz", "--tx", "3,4"), "3 numbers"),
        (("-f", "5GHz", "--tx", "3,nan,2"), "finite"),
        (("-f", "5GHz", "--tx", "3,3,4.5"), "--z"),
        (("-f", "5GHz", "--bounds", "0,0,9000,9000"), "16,000,000"),
        (("-f", "5GHz", "--bounds", "5,0,1,4"), "x0 < x1"),
        (("-f", "5GHz", "--cell", "200"), "metres"),
        (("-f", "5GHz", "--z", "1200"), "metres"),
        (("-f", "5GHz", "--quality", "best"), "reference"),
        (("-f", "5GHz", "--engine", "sandwich"), "hybrid, wiser, sionna"),
        (("-f", "5GHz", "--material", "wall=conkrete"), "concrete"),
        (("-f", "5GHz", "--weights", "nowhere"), "card.json"),
        (("-f", "5GHz", "-o", "map.tiff"), ".npz"),
        (("-f", "5GHz", "-o", "absent/map.png"), "does not exist"),
        ((), "--frequency"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    run = cli(*HOUSE, *words)
    assert run.status == 2
    assert message in run.err.splitlines()[-1]
    assert "Traceback" not in run.err
    assert not list(tmp_path.iterdir())


def test_a_map_of_format_version_1_opens():
    saved = RadioMap.load(Path(__file__).with_name("map_v1.npz"))
    assert (saved.gain_db.shape, saved.bounds_m, saved.frequency_hz) == ((2, 3), (0, 0, 3, 2), 3.5e9)
    assert saved.gain_db[0, 0] == pytest.approx(-55.37, abs=0.1)


def test_other_files_are_not_taken_for_maps(tmp_path):
    np.savez(tmp_path / "newer.npz", format="roomwave map", format_version=2)
    (tmp_path / "cut.npz").write_bytes(Path(__file__).with_name("map_v1.npz").read_bytes()[:900])
    for name, message in [("newer", "Upgrade"), ("cut", "cut off"), ("absent", "no file")]:
        with pytest.raises(InputError, match=message):
            RadioMap.load(tmp_path / f"{name}.npz")


def test_the_default_engine_loads_no_heavy_library():
    code = (
        "import sys, roomwave; roomwave.Predictor(roomwave.load_scene('example:house'), 5e9).radio_map((3, 3, 2));"
        "print([name for name in ('torch', 'sionna', 'trimesh', 'matplotlib') if name in sys.modules])"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == "[]"
    )
