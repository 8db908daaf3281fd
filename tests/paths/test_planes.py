"""A scan's bumpy triangles become planes, and a drawn model's stay as they are."""

from itertools import pairwise

import numpy as np
import pytest
import trimesh

from roomwave import Predictor, Scene, load_scene
from roomwave.scene.planes import find_planes
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright


def scanned_room(noise_m, splits=5):
    mesh = trimesh.creation.box(bounds=[(0, 0, 0), (5, 4, 3)])
    for _ in range(splits):
        mesh = mesh.subdivide()
    vertices_m = mesh.vertices + np.random.default_rng(0).normal(0, noise_m, mesh.vertices.shape)
    return Scene.from_parts([Part(vertices_m[mesh.faces], "concrete")])


@pytest.mark.parametrize("noise_m", [0, 1e-4, 0.001, 0.01])
def test_one_wall_gives_one_reflection(noise_m):
    clean = Scene.from_parts([Part(box((0, 0, 0), (5, 4, 3)), "concrete")])
    ours, exact = (
        Predictor(scene, 3.5e9).paths((1.3, 1.1, 2.2), (3.9, 2.7, 1.2), max_reflections=1)
        for scene in (scanned_room(noise_m), clean)
    )
    assert ours.counts[0] == 7
    np.testing.assert_allclose(np.sort(ours.delay_ns), np.sort(exact.delay_ns), atol=0.03)
    assert ours.total_gain_db == pytest.approx(exact.total_gain_db, abs=0.05)


def test_a_drawn_model_keeps_close_sheets_and_facets_apart():
    angles_rad = np.linspace(0, np.pi, 40)
    arc_m = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
    sheets = [upright((0, y_m), (4, y_m), 0, 3) for y_m in (-1, -1.005)]
    facets = [upright(start_m, end_m, 0, 3) for start_m, end_m in pairwise(arc_m)]
    scene = Scene.from_parts([Part(np.concatenate(sheets + facets), "wood")])
    planes = find_planes(scene.triangles_m, scene.normals)
    assert not planes.scanned and len(planes.equations) == 41


@pytest.mark.parametrize("name", ["quest-living-room", "quest-office-large"])
def test_paths_in_a_headset_scan_sum_to_the_map(shared, name):
    scene = load_scene(shared / "scenes" / name / "derived" / "scan.ply")
    (low_m, high_m), floor_m = scene.bounds_m, scene.storeys[0].floor_m
    predictor, tx_m = Predictor(scene, 3.5e9), (*(low_m + high_m)[:2] / 2, floor_m + 2)
    coverage = predictor.radio_map(tx_m, z_m=floor_m + 1.2, cell_m=0.4)
    x_m, y_m = np.meshgrid(coverage.x_m, coverage.y_m)
    paths = predictor.paths(tx_m, np.column_stack([x_m.ravel(), y_m.ravel(), np.full(x_m.size, floor_m + 1.2)]))
    assert np.median(np.abs(paths.total_gain_db - coverage.gain_db.ravel())) < 1.5


@pytest.mark.filterwarnings("error")
def test_a_sliver_changes_nothing():
    room, sliver = Part(box((0, 0, 0), (5, 4, 3)), "concrete"), Part([(1, 1, 1), (2, 1, 1), (3, 1 + 1e-8, 1)], "wood")
    plain, spoilt = (
        Predictor(Scene.from_parts(parts), 3.5e9, diffraction=True).paths((1.3, 1.1, 2.2), (3.8, 2.7, 1.2))
        for parts in ([room], [room, sliver])
    )
    np.testing.assert_allclose(spoilt.gain_db, plain.gain_db, atol=1e-4)
