import struct

import numpy as np
import pytest
import trimesh
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from meshes.buildings import crossed_m, scanned, turned, write_mesh, write_ply, y_up

from roomwave import InputError, load_scene
from roomwave.scene.shapes import box

# Two rooms with a wall 0.2 m thick between them, and a cupboard. Normals point into the air.
ROOMS_M = np.concatenate([box((0, 0, 0), (4, 4, 2.6)), box((4.2, 0, 0), (7, 4, 2.6))])
CUPBOARD_M = box((1, 1, 0), (2, 1.8, 0.9))[2:]


def cloud_m(triangles_m, count=40_000, seed=0):
    rng = np.random.default_rng(seed)
    mesh = trimesh.Trimesh(triangles_m.reshape(-1, 3), np.arange(3 * len(triangles_m)).reshape(-1, 3))
    points_m = trimesh.sample.sample_surface(mesh, count, seed=seed)[0] + rng.normal(0, 0.008, (count, 3))
    return np.concatenate([points_m, rng.uniform(-25, 25, (count // 100, 3))])


def label_areas_m2(scene):
    return dict(zip(scene.labels, np.bincount(scene.label_ids, scene.areas_m2), strict=True))


def assert_two_rooms(scene, angle_rad=0.0):
    assert scene.storeys[0] == pytest.approx((0, 2.6), abs=0.03)
    areas_m2 = label_areas_m2(scene)
    assert areas_m2["wall"] == pytest.approx(26 * 2.6, rel=0.12)
    assert [areas_m2["floor"], areas_m2["ceiling"]] == pytest.approx([28, 28], rel=0.15)
    assert 1 < areas_m2["furniture"] < 6
    starts_m = np.random.default_rng(0).uniform((3, 0.5, 1), (3.5, 3.5, 2), (20, 3))
    ends_m = starts_m + np.array((2, 0, 0))
    assert crossed_m(scene, turned(starts_m, angle_rad), turned(ends_m, angle_rad)) == pytest.approx(0.2, abs=0.02)


def test_a_scanned_wall_seen_from_both_sides_is_one_sheet(tmp_path):
    triangles_m = np.concatenate([scanned(ROOMS_M, 0.1, 0.004)[:, ::-1], scanned(CUPBOARD_M, 0.1, 0.004)])
    scene = load_scene(write_mesh(tmp_path / "a.ply", y_up(turned(triangles_m, 0.5))))
    assert_two_rooms(scene, 0.5)
    upward = np.abs(scene.normals[scene.faces_named("floor"), 2])
    assert np.mean(upward > 0.99999) > 0.8


@pytest.mark.parametrize("metres", [1, 0.001])
def test_a_cloud_loses_its_strays_and_gets_walls(tmp_path, metres):
    points_m = turned(cloud_m(np.concatenate([ROOMS_M, CUPBOARD_M])), 0.5)
    scene = load_scene(write_ply(tmp_path / "a.ply", y_up(points_m) / metres))
    assert_two_rooms(scene, 0.5)
    assert np.abs(scene.bounds_m).max() < 8


def test_a_cloud_without_a_ceiling_gets_one_and_keeps_its_doorway(tmp_path):
    points_m = cloud_m(np.delete(box((0, 0, 0), (5, 4, 2.6)), [2, 3], axis=0), 20_000)
    in_doorway = (np.abs(points_m[:, 0] - 2) < 0.5) & (np.abs(points_m[:, 1]) < 0.1) & (points_m[:, 2] < 2.05)
    scene = load_scene(write_ply(tmp_path / "a.ply", points_m[~in_doorway]))
    assert label_areas_m2(scene)["ceiling"] == pytest.approx(20, rel=0.15)
    assert any("Added a ceiling" in note for note in scene.notes)
    starts_m = np.array([[2, -1, 1], [2, -1, 2.3], [4, -1, 1]])
    assert crossed_m(scene, starts_m, starts_m + np.array((0, 2, 0))) == pytest.approx([0, 0.1, 0.1])


def lzf(data):
    """Literal runs, and a copy wherever eight bytes repeat the four before them."""
    packed, start = bytearray(), 0
    while start < len(data):
        if start >= 4 and data[start : start + 12] == data[start - 4 : start] * 3:
            packed, start = packed + bytes([7 << 5, 12 - 9, 3]), start + 12
        else:
            run = data[start : start + 32]
            packed += bytes([len(run) - 1]) + run
            start += 32
    return bytes(packed)


def pcd_bytes(points_m, encoding):
    columns = [np.ones(len(points_m), "<u4"), *points_m.T.astype("<f4")]
    header = f"# .PCD\nFIELDS rgb x y z\nSIZE 4 4 4 4\nTYPE U F F F\nPOINTS {len(points_m)}\nDATA {encoding}\n".encode()
    if encoding == "ascii":
        return header + "".join(f"1 {x} {y} {z}\n" for x, y, z in points_m.round(4)).encode()
    if encoding == "binary":
        return header + np.rec.fromarrays(columns).tobytes()
    data = b"".join(column.tobytes() for column in columns)
    return header + struct.pack("<II", len(packed := lzf(data)), len(data)) + packed


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 99), share=st.floats(0.01, 0.99))
def test_pcd_whole_and_cut_off(tmp_path_factory, encoding, seed, share):
    points_m = cloud_m(box((1, 1, 0), (5, 4, 2.5)), 6000, seed)
    points_m[::50] = np.nan
    path, data = tmp_path_factory.mktemp("cloud") / "a.pcd", pcd_bytes(points_m, encoding)
    path.write_bytes(data)
    assert load_scene(path).bounds_m == pytest.approx(np.array([[1, 1, 0], [5, 4, 2.5]]), abs=0.25)
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match="cut off"):
        load_scene(path)


def test_points_that_make_no_surfaces_are_refused(tmp_path):
    with pytest.raises(InputError, match="no walls and no floor"):
        load_scene(write_ply(tmp_path / "a.ply", np.random.default_rng(0).uniform(0, 3, (3000, 3))), units="m", up="z")
