"""Diffraction against the knife edge, and which edges take part."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import fresnel

from roomwave import Predictor, Scene
from roomwave.engines.hybrid.paths import Engine
from roomwave.engines.links import PathLimits
from roomwave.physics.diffraction.edges import edges_of
from roomwave.physics.diffraction.maps import diffracted_gain
from roomwave.physics.world import geometry_of
from roomwave.results.grid import Grid
from roomwave.results.rays import Interaction, padded, starts
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright

ROOM = Part(box((0, 0, 0), (6, 4, 3)), "concrete")
# A metal partition with a doorway from y = 1 to 2, in three pieces that share no sides.
PIECES = [upright((3, 0), (3, 1), 0, 3), upright((3, 1), (3, 2), 2.1, 3), upright((3, 2), (3, 4), 0, 3)]
TWO_ROOMS = Scene.from_parts([ROOM, Part(np.concatenate(PIECES), "metal")])
TX_M, RX_M = np.array([1.1, 3.2, 1.7]), np.array([(4.7, 3.4, 1.2), (5.1, 0.6, 1.0)])


def test_a_screen_casts_the_knife_edges_shadow():
    screen = Scene.from_parts([Part(upright((0, 0), (0, -500), -500, 500), "metal")])
    y_m, wavelength_m = np.array([-1.5, -0.6, -0.2, -1e-3, 1e-3, 0.2, 0.6, 1.5]), 299792458 / 10e9
    rx_m = np.column_stack([np.full(8, 20), y_m, np.zeros(8)])
    field = Predictor(screen, 10e9, diffraction=True).paths((-20, 0, 0), rx_m).frequency_response([0])[:, 0]
    sin, cos = fresnel(-y_m / 2 * np.sqrt(2 / wavelength_m / 10))
    expected = np.hypot(0.5 - cos, 0.5 - sin) / np.sqrt(2) * wavelength_m / (4 * np.pi * 40)
    assert_allclose(20 * np.log10(np.abs(field) / expected), 0, atol=0.5)


def test_only_the_doorway_and_the_outer_corners_are_edges():
    edges = edges_of(geometry_of(TWO_ROOMS))
    rims = np.isclose(edges.open_rad, 2 * np.pi)
    assert edges.length_m[rims].sum() == pytest.approx(2.1 + 1 + 2.1, abs=0.1)
    assert_allclose(edges.open_rad[~rims], 1.5 * np.pi)
    assert edges.length_m[~rims].sum() == pytest.approx(4 * (6 + 4 + 3))


def test_diffraction_is_off_by_default_and_only_adds_paths():
    plain, bent = (Predictor(TWO_ROOMS, 3.5e9, diffraction=on).paths(TX_M, RX_M, max_depth=2) for on in (False, True))
    diffracted = (bent.interactions == Interaction.DIFFRACTION).sum(axis=2)
    assert diffracted.max() == 1 and not (plain.interactions == Interaction.DIFFRACTION).any()
    assert_allclose(bent.gain_db[bent.valid & (diffracted == 0)], plain.gain_db[plain.valid])
    assert {(8, 0), (1, 8), (8, 1)} <= set(map(tuple, bent.interactions[0].tolist()))


def test_swapping_the_ends_gives_the_same_courses():
    predictor = Predictor(TWO_ROOMS, 3.5e9, diffraction=True)
    there, back = predictor.paths(TX_M, RX_M[0], max_depth=3), predictor.paths(RX_M[0], TX_M, max_depth=3)
    assert_allclose(np.sort(there.delay_ns), np.sort(back.delay_ns))


def test_the_floor_on_faint_paths_loses_no_strong_one():
    predictor = Predictor(TWO_ROOMS, 3.5e9, diffraction=True)
    some, every = predictor.paths(TX_M, RX_M, 1), predictor.paths(TX_M, RX_M, 1, max_depth=20)
    for link in range(2):
        strong = every.gain_db[link] > every.gain_db[link, 0] - 25
        assert np.isin(every.identity[link][strong], some.identity[link]).all()


def test_a_map_adds_the_paths_that_only_bend():
    predictor, grid = Predictor(TWO_ROOMS, 3.5e9, diffraction=True), Grid(3.1, 0.1, 1.2, 0.7, 5, 4)
    paths = predictor.paths(TX_M, grid.centres_m().reshape(-1, 3), max_depth=1)
    power = np.sum(10 ** (paths.gain_db / 10), axis=1, where=paths.interactions[..., 0] == Interaction.DIFFRACTION)
    assert power.min() > 0
    assert_allclose(diffracted_gain(predictor.setup.world, TX_M, grid, None, None, 2).ravel(), power, rtol=1e-4)


def test_snapping_finds_the_edge_near_a_point():
    engine = Engine(Predictor(TWO_ROOMS, 3.5e9, diffraction=True).setup)
    [(_, rays)] = engine.rays(TX_M, RX_M, PathLimits(max_depth=2))
    kinds = padded(rays.interactions, rays.depth)
    faces = np.where(kinds == Interaction.REFLECTION, padded(rays.faces, rays.depth), -1)
    place = (kinds == Interaction.DIFFRACTION).argmax(axis=1)
    slot = np.where((kinds == Interaction.DIFFRACTION).any(axis=1), (place == 1) & (faces[:, 0] >= 0), -1)
    points_m = rays.points_m[np.minimum(starts(rays.depth) + place, len(rays.faces) - 1)] + 0.002
    snapped = engine.snap(TX_M, RX_M, rays.link, faces, 2, slot, points_m)
    assert_allclose(np.sort(snapped.length_m), np.sort(rays.length_m))


def test_a_scene_without_edges_has_only_its_plain_paths():
    predictor = Predictor(Scene.from_parts([]), 3.5e9, diffraction=True)
    assert predictor.paths(TX_M, RX_M).counts.tolist() == [1, 1]
    assert not diffracted_gain(predictor.setup.world, TX_M, Grid(0, 0, 1, 1, 2, 2), None, None, 1).any()
