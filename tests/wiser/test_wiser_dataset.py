import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from roomwave.data.wiser.build import build_dataset
from roomwave.data.wiser.dataset import HOLD_OUTS, Split, WiserDataset
from roomwave.data.wiser.scannetpp import FILES, _vertex_labels, read_scannetpp
from roomwave.errors import InputError
from roomwave.predictor import Predictor
from roomwave.scene.overrides import Overrides
from roomwave.scene.shapes import box

TINY = ("--transmitters", 1, "--maps", 1, "--links", 4, "--quality", "draft", "--workers", 0, "--threads", 1)


def write_scan(folder):
    """A room and a refrigerator in ScanNet++'s format, with one face that has no label."""
    corners_m = np.concatenate([box((0, 0, 0), (3, 4, 2.5)), box((0.2, 0.2, 0), (0.9, 0.9, 1.8))]).reshape(-1, 3)
    mesh = trimesh.Trimesh(corners_m, np.arange(72).reshape(-1, 3), vertex_colors=[[200, 100, 50]] * 72, process=False)
    (scans := folder / "scans").mkdir(parents=True)
    mesh.export(scans / FILES[0])
    (scans / FILES[1]).write_text(json.dumps({"segIndices": (np.arange(72) // 3 * 7).tolist()}))
    faces = {"wall": range(12), "floor": (0, 1), "ceiling": (2, 3), "Refrigerator": range(12, 23)}
    groups = [{"label": label, "segments": [7 * face for face in chosen]} for label, chosen in faces.items()]
    (scans / FILES[2]).write_text(json.dumps({"segGroups": groups}))
    return folder


def test_voxels_maps_paths_and_taps_share_one_frame(small_dataset):
    dataset = WiserDataset(small_dataset)
    item, scene, paths = dataset[4], dataset.scene("room-00011"), dataset.paths("room-00011", 1)
    assert (len(dataset), item["scene"], item["map_gain_db"].shape) == (6, "room-00011", (2, 36, 36))
    assert_allclose(
        [item["voxel_centres_m"].min(axis=0), item["voxel_centres_m"].max(axis=0)], scene.bounds_m, atol=0.05
    )
    predictor = Predictor(scene, 5.5e9, threads=1)
    again = predictor.paths(item["tx_m"], item["rx_m"], max_depth=3)
    assert_allclose(paths.points_m, again.points_m)
    taps = predictor.taps(item["tx_m"], item["rx_m"], max_depth=3, max_taps=8, within_db=20, within_ns=15)
    assert_allclose(item["tap_delay_ns"][item["tap_valid"]], taps.delay_ns[taps.valid], atol=1e-3)
    cell_m = item["map_x_m"][1] - item["map_x_m"][0]
    coverage = predictor.radio_map(item["tx_m"], item["map_z_m"][0], cell_m, quality="draft")
    rows, columns = coverage.gain_db.shape
    assert_allclose(coverage.x_m, item["map_x_m"][:columns])
    assert np.abs(coverage.gain_db - item["map_gain_db"][0, :rows, :columns]).mean() < 0.05
    assert item["map_valid"][0].sum() == item["map_valid"][0, :rows, :columns].sum() > 400
    assert pickle.loads(pickle.dumps(dataset))[-2]["tx_m"].tolist() == item["tx_m"].tolist()


@pytest.mark.parametrize("hold_out", HOLD_OUTS)
def test_a_split_shares_nothing_of_what_it_holds_out(small_dataset, hold_out):
    def held(item):
        return {"rooms": [item["scene"]], "transmitters": [tuple(item["tx_m"])]}.get(
            hold_out, [*item["map_z_m"].round(3), *item["rx_m"][:, 2].round(3)]
        )

    parts = [list(WiserDataset(small_dataset, part, Split(hold_out))) for part in ("train", "test")]
    train, test = ({thing for item in part for thing in held(item)} for part in parts)
    assert train and test and not train & test
    assert sum(len(item["rx_m"]) for part in parts for item in part) == 2 * 3 * 12


def test_an_interrupted_run_resumes_on_a_cluster_to_the_same_bytes(small_dataset, small_settings, tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_dataset(tmp_path, ["rooms:10-11"], small_settings, progress=stop)
    assert build_dataset(tmp_path, ["rooms:10-11"], small_settings, workers=1) == (["room-00011"], ["room-00010"], {})
    for path in small_dataset.rglob("*.*"):
        assert path.read_bytes() == (tmp_path / path.relative_to(small_dataset)).read_bytes()
    with pytest.raises(InputError, match="made with seed 0, not 1"):
        build_dataset(tmp_path, ["rooms:12"], replace(small_settings, seed=1))


def test_scannet_labels_become_materials_that_users_can_override(tmp_path):
    scene = read_scannetpp(write_scan(tmp_path), Overrides({"wall": "brick:0.25"}))
    found = {part.label: (len(part.triangles_m), part.material.name, part.thickness_m[0]) for part in scene.parts()}
    assert found["wall"] == (8, "brick", 0.25)
    assert (found["floor"][:2], found["refrigerator"][:2], found["unlabelled"][0]) == (
        (2, "concrete"),
        (11, "metal"),
        1,
    )
    assert_array_equal(scene.colours[0], (200, 100, 50))


@given(st.lists(st.integers(0, 9), min_size=1), st.lists(st.lists(st.integers(0, 12), unique=True), max_size=4))
def test_a_vertex_takes_the_label_of_its_smallest_object(segments, objects):
    names, labels = _vertex_labels(
        np.array(segments), [{"label": str(i), "segments": o} for i, o in enumerate(objects)]
    )
    sizes = {str(i): sum(segment in members for segment in segments) for i, members in enumerate(objects)}
    for segment, label in zip(segments, labels, strict=True):
        holding = [sizes[str(i)] for i, members in enumerate(objects) if segment in members]
        assert sizes.get(names[label]) == min(holding, default=None)


def test_bad_scans_are_named_and_the_good_one_is_labelled(cli, tmp_path):
    scans = [write_scan(tmp_path / "scannetpp" / "data" / name) / "scans" for name in ("cut", "good", "short", "torn")]
    (scans[0] / FILES[2]).unlink()
    (scans[2] / FILES[1]).write_text('{"segIndices": [1, 2]}')
    (scans[3] / FILES[0]).write_bytes((scans[3] / FILES[0]).read_bytes()[:500])
    result = cli("dataset", tmp_path / "scannetpp", "-o", tmp_path / "set", *TINY)
    summary, *failures = result.out.splitlines()
    assert (result.status, WiserDataset(tmp_path / "set").names) == (1, ["good"])
    assert "3 failed" in summary
    for line, words in zip(failures, (f"lacks scans/{FILES[2]}", "2 entries for 72 vertices", FILES[0]), strict=True):
        assert words in line
    alone = cli("dataset", scans[0].parent, "-o", tmp_path / "set", *TINY)
    assert (alone.status, alone.err.count("\n")) == (2, 1)


def test_a_table_of_materials_is_applied_and_recorded(cli, tmp_path):
    (table := tmp_path / "materials.csv").write_text("label,material\nwall,brick\n")
    assert cli("dataset", "rooms:10", "-o", tmp_path / "set", "--material", table, *TINY).status == 0
    scene = WiserDataset(tmp_path / "set").scene("room-00010")
    assert {part.material.name for part in scene.parts() if part.label == "wall"} == {"brick"}
    table.write_text("label,material\nwall,glass\n")
    assert "was made with" in cli("dataset", "rooms:11", "-o", tmp_path / "set", "--material", table, *TINY).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rooms:9-3"], "like rooms:10-19"),
        (["nowhere.obj"], "no file nowhere.obj"),
        (["rooms:1", "--labeller", "pylayers"], "Unknown labeller"),
        (["rooms:1", "--heights", "low"], "--heights is 'low'"),
        (["rooms:1", "--transmitters", "0"], "transmitters is 0"),
        (["rooms:1", "--material", "walll=brick"], "Did you mean wall"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, tmp_path, words, message):
    result = cli("dataset", *words, "-o", tmp_path / "set")
    assert (result.status, result.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in result.err
