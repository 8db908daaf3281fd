"""The image method against closed forms, a slow twin and its own symmetries."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roomwave import Material, Predictor, Scene
from roomwave.engines.hybrid.paths import DEEP_COUNT, Engine
from roomwave.engines.links import PathLimits
from roomwave.results.rays import Interaction, padded
from roomwave.scene.materials import as_material
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, level, upright
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

SIZE_M = np.array([6.0, 4.0, 3.0])
ROOM = Scene.from_parts([Part(box((0, 0, 0), SIZE_M), "concrete")])
TX_M = np.array([1.3, 1.1, 2.2])


def friis_db(length_m, frequency_hz=3.5e9):
    return 20 * np.log10(SPEED_OF_LIGHT_M_PER_S / frequency_hz / (4 * np.pi * length_m))


def lengths_m(paths, link=0):
    return np.sort(paths.delay_ns[link][paths.valid[link]]) * 1e-9 * SPEED_OF_LIGHT_M_PER_S


def cluttered():
    """Too many planes to try every sequence, at odd angles."""
    ends_m = np.random.default_rng(1).uniform((0.3, 0.3), (5.7, 3.7), (18, 2, 2))
    screens = [Part(upright(start, (start + end) / 2, 0, 2.1), "wood", 0.03) for start, end in ends_m]
    return Scene.from_parts([*ROOM.parts(), *screens])


def receivers_m(count):
    return np.random.default_rng(0).uniform(0.1, SIZE_M - 0.1, (count, 3))


def test_free_space_gives_friis():
    paths = Predictor(Scene.from_parts([]), 5.5e9).paths((0, 0, 1), (10, 0, 1))
    assert paths.valid.shape == (1, 1)
    assert (paths.gain_db[0, 0], paths.delay_ns[0, 0]) == pytest.approx((-67.26, 33.36), abs=0.01)
    assert paths.coefficient[0, 0] == pytest.approx(10 ** (-67.255 / 20), rel=1e-3)
    assert_allclose(paths.departure_rad[0, 0], (np.pi / 2, 0), atol=1e-6)
    assert_allclose(np.abs(paths.arrival_rad[0, 0]), (np.pi / 2, np.pi), atol=1e-6)
    assert paths.line_of_sight.all()


def test_one_slab_reflects_and_passes_as_itu_says():
    wall = Predictor(Scene.from_parts([Part(upright((0, -9), (0, 9), -9, 9), "concrete")]), 3.5e9)
    paths = wall.paths((-2, -2, 0), [(-2, 2, 0), (2, 2, 0)])
    assert paths.gain_db[0, 1] - friis_db(32**0.5) == pytest.approx(-6.48, abs=0.01)
    assert paths.gain_db[1, 0] - friis_db(32**0.5) == pytest.approx(-11.64, abs=0.01)
    assert paths.interactions[:, :, 0].tolist() == [[0, Interaction.REFLECTION], [Interaction.TRANSMISSION, 0]]
    assert paths.line_of_sight.tolist() == [True, False]
    assert_allclose(paths.points_m[0, 1, 0], 0, atol=1e-5)


def test_a_rough_floor_reflects_less():
    def floor_db(scattering):
        floor = Part(level(-9, -9, 9, 9, 0), replace(as_material("concrete"), scattering=scattering))
        return Predictor(Scene.from_parts([floor]), 3.5e9).paths((0, 0, 2), (4, 0, 2)).gain_db[0, 1]

    assert floor_db(0) - friis_db(32**0.5) == pytest.approx(-12.45, abs=0.01)
    assert floor_db(0.6) - floor_db(0) == pytest.approx(10 * np.log10(0.64), abs=0.01)


# The second link runs along the room's diagonal, so that its reflections fall right into the corners.
@pytest.mark.parametrize("tx_m, rx_m", [(TX_M, (4.9, 2.7, 1.2)), ((1, 1, 1), (2, 2, 2))])
@pytest.mark.parametrize("reflections", [0, 1, 3, 5])
def test_a_room_has_its_lattice_of_images(tx_m, rx_m, reflections):
    cells = np.array(list(itertools.product(range(-5, 6), repeat=3)))
    cells = cells[np.abs(cells).sum(axis=1) <= reflections]
    images_m = cells * SIZE_M + np.where(cells % 2, SIZE_M - tx_m, tx_m)
    paths = Predictor(ROOM, 3.5e9).paths(tx_m, rx_m, max_reflections=reflections)
    assert_allclose(lengths_m(paths), np.sort(np.linalg.norm(images_m - rx_m, axis=1)), atol=1e-9)
    assert len(set(paths.identity[0])) == len(cells)


def slow_lengths_m(scene, tx_m, rx_m, reflections):
    """Try every sequence of triangles. Walls stop nothing."""
    found = []
    for count in range(reflections + 1):
        for faces in itertools.product(range(len(scene)), repeat=count):
            images_m = [tx_m]
            for face in faces:
                normal, corner_m = scene.normals[face], scene.triangles_m[face, 0]
                images_m.append(images_m[-1] - 2 * normal * (normal @ (images_m[-1] - corner_m)))
            point_m = rx_m
            for face, image_m in zip(faces[::-1], images_m[::-1], strict=False):
                a, b, c = scene.triangles_m[face]
                u, v, t = np.linalg.solve(np.column_stack([b - a, c - a, point_m - image_m]), point_m - a)
                if min(u, v, 1 - u - v) < 0 or not 1e-9 < t < 1:
                    break
                point_m = point_m + t * (image_m - point_m)
            else:
                found.append(np.linalg.norm(images_m[-1] - rx_m))
    return np.sort(found)


def test_it_finds_what_brute_force_finds():
    scene, rx_m = cluttered(), receivers_m(3)
    paths = Predictor(scene, 3.5e9).paths(TX_M, rx_m, max_reflections=2, max_depth=60)
    for link in range(3):
        assert_allclose(lengths_m(paths, link), slow_lengths_m(scene, TX_M, rx_m[link], 2), atol=1e-6)


def test_points_add_up_to_the_delay():
    paths = Predictor(cluttered(), 3.5e9).paths(TX_M, receivers_m(4))
    for link, slot in np.argwhere(paths.valid):
        points_m = [TX_M, *paths.points_m[link, slot, : paths.depth[link, slot]], paths.rx_m[link]]
        length_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1).sum()
        assert length_m == pytest.approx(paths.delay_ns[link, slot] * 1e-9 * SPEED_OF_LIGHT_M_PER_S, abs=1e-3)
    assert (np.diff(paths.gain_db) <= 0).all()


def test_a_far_room_keeps_its_direct_path():
    walls = [Part(upright((x_m, -5), (x_m, 5), -5, 5), "brick") for x_m in range(1, 41)]
    predictor = Predictor(Scene.from_parts(walls), 2.4e9)
    paths = predictor.paths((0, 0, 0), (41, 1, 0))
    assert (paths.depth[0, 0], paths.identity[0, 0]) == (40, 0)
    assert paths.counts[0] <= DEEP_COUNT
    assert not predictor.paths((0, 0, 0), (41, 1, 0), max_depth=39).valid.any()


@pytest.mark.parametrize("material", ["metal", Material("absorber", ())])
def test_a_sealed_box_gives_an_empty_result(material):
    predictor = Predictor(Scene.from_parts([Part(box((0, 0, 0), SIZE_M), material)]), 3.5e9)
    paths = predictor.paths(TX_M, (9, 1, 1))
    assert not paths.valid.any() and not paths.line_of_sight.any()
    assert paths.total_gain_db == -200 and paths.points_m.shape == (1, 1, 1, 3)
    assert not predictor.taps(TX_M, (9, 1, 1)).valid.any()


@pytest.mark.parametrize("max_depth", [None, 3])
def test_a_link_does_not_depend_on_its_company_or_on_threads(max_depth):
    scene, rx_m = cluttered(), receivers_m(40)
    together = Predictor(scene, 3.5e9, threads=3).paths(TX_M, rx_m, max_depth=max_depth)
    apart = Predictor(scene, 3.5e9, threads=1).paths(TX_M, rx_m[[31, 7]], max_depth=max_depth)
    for ours, theirs in zip(apart.flat, together[[31, 7]].flat, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("max_depth", [None, 3])
def test_swapping_the_ends_gives_the_same_paths(max_depth):
    scene = ROOM.with_wall((3, 0), (3.4, 3), z_m=(0, 3))
    predictor, rx_m = Predictor(scene, 3.5e9, rx_antenna="iso"), receivers_m(4)
    for end_m in rx_m:
        there, back = (predictor.paths(*ends, max_depth=max_depth) for ends in ((TX_M, end_m), (end_m, TX_M)))
        assert_allclose(lengths_m(there), lengths_m(back), atol=1e-9)
        assert_allclose(there.coefficient, back.coefficient, atol=1e-8)


def test_moving_and_shuffling_a_scene_changes_nothing():
    scene, shift_m, rx_m = cluttered(), np.array([5e5, -4e6, 300]), receivers_m(4)
    parts = [part._replace(triangles_m=part.triangles_m[::-1]) for part in scene.parts()]
    moved = Predictor(Scene.from_parts(parts[::-1]).translated(shift_m), 3.5e9)
    here = Predictor(scene, 3.5e9).paths(TX_M, rx_m, max_depth=2)
    there = moved.paths(TX_M + shift_m, rx_m + shift_m, max_depth=2)
    assert_allclose(there.gain_db, here.gain_db, atol=0.01)
    assert_allclose(there.points_m[there.interactions > 0] - shift_m, here.points_m[here.interactions > 0], atol=1e-4)


def test_paths_keep_their_identity_along_a_walk():
    walk_m = np.linspace((2, 3, 1.2), (5, 1, 1.2), 61)
    paths = Predictor(ROOM, 3.5e9).paths(TX_M, walk_m)
    order = np.argsort(paths.identity, axis=1)
    assert (np.take_along_axis(paths.identity, order, 1) == np.sort(paths.identity[0])).all()
    assert np.abs(np.diff(np.take_along_axis(paths.delay_ns, order, 1), axis=0)).max() < 0.21  # one step, 6 cm


def test_snapping_a_paths_faces_gives_it_back_once():
    engine, rx_m = Engine(Predictor(cluttered(), 3.5e9).setup), receivers_m(3)
    [(_, rays)] = engine.rays(TX_M, rx_m, PathLimits(max_depth=3))
    faces = padded(np.where(rays.interactions == Interaction.REFLECTION, rays.faces, -1), rays.depth, -1)
    snapped = engine.snap(TX_M, rx_m, np.tile(rays.link, 2), np.tile(faces, (2, 1)), 3)
    assert_allclose(np.sort(snapped.length_m), np.sort(rays.length_m))
    assert set(snapped.identity) == set(rays.identity)
