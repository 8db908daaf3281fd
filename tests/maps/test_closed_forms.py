"""Maps against formulas that share no code with the kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from roomwave import Material, Predictor, Scene
from roomwave.engines import QUALITIES
from roomwave.physics.world import World
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, level, upright

HZ = 3.5e9
WAVELENGTH_M = 299_792_458 / HZ
CONCRETE = 5.24 - 1j * 0.0462 * 3.5**0.7822 / (2 * np.pi * HZ * 8.8541878e-12)
TX_M = np.array([0.1, 0.2, 2.0])


def friis(points_m, source_m):
    return (WAVELENGTH_M / 4 / np.pi) ** 2 / ((points_m - source_m) ** 2).sum(axis=-1)


def slab(cos, thickness_m=0.1):
    """Powers: reflected TE and TM, transmitted TE and TM."""
    root = np.sqrt(CONCRETE - 1 + cos**2)
    r = np.array([(cos - root) / (cos + root), (CONCRETE * cos - root) / (CONCRETE * cos + root)])
    once = np.exp(-2j * np.pi * thickness_m * root / WAVELENGTH_M)
    return np.abs([*(r * (1 - once**2)), *((1 - r**2) * once)] / np.concatenate([1 - r**2 * once**2] * 2)) ** 2


def errors_db(coverage, expected):
    return coverage.gain_db - 10 * np.log10(expected)


def test_the_slab_table_holds_the_published_values():
    table = World(Scene.from_parts([Part(level(0, 0, 1, 1, 0), "concrete")]), HZ).surfaces.table[0]
    assert_allclose(20 * np.log10(np.abs(table[512])), [-7.49, -7.49, -10.36, -10.36], atol=0.01)
    assert_allclose(20 * np.log10(np.abs(table[362])), [-6.48, -12.45, -11.64, -9.79], atol=0.01)


@pytest.mark.parametrize("quality", QUALITIES)
def test_free_space(quality):
    coverage = Predictor(Scene.from_parts([]), HZ).radio_map(TX_M, 0.5, 0.2, (-6, -4, 6, 4), quality)
    assert np.abs(errors_db(coverage, friis(coverage.grid.centres_m(), TX_M))).max() < 0.02


@pytest.mark.parametrize(("quality", "tolerance_db"), [("reference", 0.05), ("high", 0.1), ("standard", 0.15)])
def test_one_mirror(quality, tolerance_db):
    """Over a level mirror a vertical source is purely TM."""
    scene = Scene.from_parts([Part(level(-8, -8, 8, 8, 0), "concrete")])
    coverage = Predictor(scene, HZ).radio_map(TX_M, 1.0, 0.2, (-6, -4, 6, 4), quality)
    points_m, image_m = coverage.grid.centres_m(), TX_M * (1, 1, -1)
    reflected = slab(3 / np.linalg.norm(points_m - image_m, axis=-1))[1]
    expected = friis(points_m, TX_M) + reflected * friis(points_m, image_m)
    assert np.abs(errors_db(coverage, expected)).mean() < tolerance_db


def test_one_metal_wall_doubles_the_source():
    scene = Scene.from_parts([Part(upright((3, -9), (3, 9), -6, 9), "metal")])
    coverage = Predictor(scene, HZ).radio_map(TX_M, 1.0, 0.2, (-4, -4, 2.8, 4), "reference")
    points_m = coverage.grid.centres_m()
    expected = friis(points_m, TX_M) + friis(points_m, (6, 0, 0) + TX_M * (-1, 1, 1))
    assert np.abs(errors_db(coverage, expected)).mean() < 0.08


@pytest.mark.parametrize("quality", QUALITIES)
def test_one_slab(quality):
    """In the source's own plane a vertical source meets an upright wall purely as TE."""
    scene = Scene.from_parts([Part(upright((2, -20), (2, 20), -5, 9), "concrete", 0.2)])
    coverage = Predictor(scene, HZ).radio_map(TX_M, TX_M[2], 0.2, (4, -3, 9, 3), quality)
    points_m = coverage.grid.centres_m()
    passed = slab((points_m[..., 0] - TX_M[0]) / np.linalg.norm(points_m - TX_M, axis=-1), 0.2)[2]
    assert np.abs(errors_db(coverage, passed * friis(points_m, TX_M))).max() < 0.06


def test_a_lambertian_floor_sends_back_what_the_integral_says():
    rough = Material.constant("rough metal", 1, 1e7, scattering=1.0)
    scene = Scene.from_parts([Part(level(-4, -4, 4, 4, 0), rough)])
    coverage = Predictor(scene, HZ, scattering=True).radio_map(TX_M, 1.0, 0.5, (1, -1, 3, 1), "reference")
    points_m, side_m = coverage.grid.centres_m(), np.arange(-3.975, 4, 0.05)
    floor_m = np.stack(np.broadcast_arrays(side_m, side_m[:, None], 0), axis=-1).reshape(-1, 3)
    lit = friis(floor_m, TX_M) * 2 / np.linalg.norm(floor_m - TX_M, axis=-1) * 0.05**2
    diffuse = (lit / np.pi / np.linalg.norm(points_m[..., None, :] - floor_m, axis=-1) ** 3).sum(axis=-1)
    assert abs(errors_db(coverage, friis(points_m, TX_M) + diffuse).mean()) < 0.05


def test_a_dipole_weights_the_direct_path():
    predictor = Predictor(Scene.from_parts([]), HZ, tx_antenna="dipole", rx_antenna="dipole")
    coverage = predictor.radio_map(TX_M, 0.0, 0.2, (2, -2, 6, 2), "high")
    points_m = coverage.grid.centres_m()
    gain = 1.5 * (1 - 4 / ((points_m - TX_M) ** 2).sum(axis=-1))
    assert np.abs(errors_db(coverage, gain**2 * friis(points_m, TX_M))).max() < 0.1


def test_nothing_leaves_a_closed_absorbing_box():
    scene = Scene.from_parts([Part(box((-1, -1, 0), (1, 1, 3)), "absorber"), Part(level(-5, -5, 5, 5, -1), "concrete")])
    coverage = Predictor(scene, HZ).radio_map(TX_M, 1.2, 0.2, (2, -2, 4, 2))
    assert_allclose(coverage.gain_db, -200, atol=1e-4)
