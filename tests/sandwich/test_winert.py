"""Small files in the format of the WiNeRT data, with paths that the image method finds in their layout."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

h5py = pytest.importorskip("h5py")

from roomwave import InputError, Predictor  # noqa: E402
from roomwave.data.sandwich.winert import WinertFloor  # noqa: E402
from roomwave.data.sandwich.winert_layouts import read_layout  # noqa: E402
from roomwave.models.sandwich.links import Links  # noqa: E402

LAYOUT = """[info]
format = cart

[points]
-1 = (0.0, 0.0)
-2 = (10.0, 0.0)
-3 = (10.0, 5.0)
-4 = (0.0, 5.0)
-5 = (4.0, 0.0)
-6 = (4.0, 3.5)
-7 = (4.0, 5.0)

[segments]
1 = {'name': 'WALL', 'connect': [-1, -2], 'z': (0, 3)}
2 = {'name': 'WALL', 'connect': [-2, -3], 'z': (0, 3)}
3 = {'name': 'WALL', 'connect': [-3, -4], 'z': (0, 3)}
4 = {'name': 'WALL', 'connect': [-4, -1], 'z': (0, 3)}
5 = {'name': 'WALL', 'connect': [-5, -6], 'z': (0, 3)}
6 = {'name': '_AIR', 'connect': [-6, -7], 'z': (0, 3)}

[slabs]
WALL = {'lthick': [0.07], 'lmatname': ['BRICK']}

[materials]
BRICK = {'epr': (4.1+0j), 'mur': (1+0j), 'sigma': 0.03, 'roughness': 0.0}
"""
TX_M = np.array([(1.0, 1, 2), (8, 3, 2.5)])
RX_M = np.random.default_rng(0).uniform((0.3, 0.3, 0.5), (9.7, 4.7, 2), (6, 3))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "objs").mkdir()
    (tmp_path / "objs" / "7.lay").write_text(LAYOUT)
    for name, floor in (("wi3_train-dataset_0.h5", 3), ("wi3_train-dataset_1.h5", 7), ("wi3_test-dataset_0.h5", 7)):
        with h5py.File(tmp_path / name, "w") as file:
            for key, array in as_winert(traced(tmp_path), floor).items():
                file[key] = array
    return tmp_path


def traced(folder):
    predictor = Predictor(read_layout(folder / "objs" / "7.lay"), 3.5e9)
    return Links.joined([Links.from_paths(predictor.paths(tx_m, RX_M, 2, 2, 20)) for tx_m in TX_M])


def as_winert(links, floor):
    channels, nodes = np.zeros((len(links), 8, 30)), np.full((len(links), 30, 6, 4), -1.0)
    for link, slot in zip(*np.nonzero(links.valid), strict=True):
        count, place = links.segments[link, slot] + 1, 29 - slot
        codes = [0, *({1: 2, 4: 3}[kind] for kind in links.kinds[link, slot, : count - 2]), 0]
        nodes[link, place, :count] = np.column_stack([codes, links.nodes_m[link, slot, :count]])
        channels[link, (0, 7), place] = links.gain_db[link, slot], 1
    return {
        "floor_idx": [floor],
        "tx": TX_M[None],
        "rx": links.rx_m.reshape(1, 2, 1, 6, 3),
        "channels": channels.reshape(1, 2, 1, 6, 8, 30),
        "interactions": nodes.reshape(1, 2, 1, 6, 30, 6, 4),
    }


@pytest.mark.parametrize("split", ["train", "checkerboard"])
def test_paths_come_back_as_they_were_written(folder, split):
    floor, written = WinertFloor.open(folder, 7, 3.5e9), traced(folder)
    assert (len(floor.scene), floor.scene.thickness_m[0]) == (14, 0.07)
    assert floor.scene.materials[0].properties(3.5e9) == (4.1, 0.03)
    for name in ("tx_m", "rx_m", "gain_db", "kinds", "nodes_m"):
        assert_allclose(getattr(floor.links(split), name), getattr(written, name))


def test_an_obj_layout_serves_as_well(folder):
    triangles_m = read_layout(folder / "objs" / "7.lay").triangles_m
    lines = [f"v {x} {y} {z}" for x, y, z in triangles_m.reshape(-1, 3)]
    lines += [f"f {first} {first + 1} {first + 2}" for first in range(1, len(lines), 3)]
    (folder / "objs" / "7.lay").unlink()
    (folder / "objs" / "7.obj").write_text("\n".join(lines))
    floor = WinertFloor.open(folder, 7, 3.5e9)
    assert_allclose(floor.scene.triangles_m, triangles_m)
    assert len(floor.links("train")) == 12


def test_the_command_fits_a_floor(folder, cli):
    done = cli("train", "sandwich", folder, "--floor", 7, "--steps", 2, "-o", folder / "weights", "--json")
    assert json.loads(done.out)["labeller"] == "WiNeRT"


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("channels", None, "has no dataset 'channels'"),
        ("rx", lambda array: array[..., :2], r"'rx' has shape \[1, 2, 1, 6, 2\].*\[1, 2, 1, 6, 3\]"),
        ("channels", lambda array: array[0], r"'channels' has shape \[2, 1, 6, 8, 30\]"),
        ("interactions", lambda array: array[:, :, :, :5], r"should have \[1, 2, 1, 6, 30, 6, 4\]"),
        ("tx", lambda array: array * np.nan, "NaN"),
        ("floor_idx", lambda array: array + 1, "has floor 7"),
    ],
)
def test_a_faulty_file_is_named(folder, name, change, message):
    with h5py.File(folder / "wi3_train-dataset_1.h5", "r+") as file:
        array = file.pop(name)[()]
        if change:
            file[name] = change(array)
    with pytest.raises(InputError, match=message):
        WinertFloor.open(folder, 7, 3.5e9).links("train")


def test_another_floors_layout_and_a_cut_file_are_refused(folder, cli):
    (folder / "objs" / "7.lay").write_text(LAYOUT.replace("(4.0,", "(6.0,"))
    done = cli("train", "sandwich", folder, "--floor", 7, "-o", folder / "weights")
    assert (done.status, done.err.count("\n")) == (2, 1) and "layout of floor 7 does not match" in done.err
    assert not (folder / "weights").exists()
    path = folder / "wi3_test-dataset_0.h5"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="not a whole HDF5 file"):
        WinertFloor.open(folder, 7, 3.5e9).links("checkerboard")


@given(st.integers(0, len(LAYOUT)), st.integers(0, 12), st.text("-0123456789.,'()[]{}= \nje", max_size=3))
def test_a_damaged_layout_is_read_or_refused_in_one_line(tmp_path_factory, start, length, text):
    path = tmp_path_factory.mktemp("layout") / "7.lay"
    path.write_text(LAYOUT[:start] + text + LAYOUT[start + length :])
    try:
        assert len(read_layout(path)) > 4
    except InputError as error:
        assert "\n" not in str(error)
