import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from roomwave.errors import InputError
from roomwave.models.wiser.frame import MATERIAL, MAX_LOSS_DB, Frame, scene_voxels
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box, level
from roomwave.scene.voxels import voxelise


def voxels_of(triangles_m, voxel_m=0.1):
    scene = Scene.from_parts([Part(triangles_m, "concrete")])
    return scene, voxelise(scene, voxel_m, np.arange(len(scene), dtype=float)[:, None])


@given(st.integers(0, 10**6))
def test_area_centroid_and_values_are_kept_at_every_size(seed):
    scene, voxels = voxels_of(np.random.default_rng(seed).uniform(-1, 1, (4, 3, 3)))
    for cut in (voxels, voxels.coarser(3)[0]):
        assert cut.area_m2.sum() == pytest.approx(scene.areas_m2.sum(), rel=1e-4)
        assert_allclose(cut.area_m2 @ cut.centroids_m, scene.areas_m2 @ scene.triangles_m.mean(axis=1), atol=1e-4)
        assert cut.area_m2 @ cut.values[:, 0] == pytest.approx(scene.areas_m2 @ np.arange(4), rel=1e-4)
        assert np.abs(cut.offset_m).max() <= cut.voxel_m / 2 + 1e-6


def test_voxels_agree_with_sampled_points():
    rng = np.random.default_rng(0)
    scene, voxels = voxels_of(rng.uniform(0, 1, (1, 3, 3)), 0.2)
    points_m = rng.dirichlet(np.ones(3), 50_000) @ scene.triangles_m[0]
    cells = np.floor((points_m - voxels.origin_m) / 0.2)
    shares = [(cells == index).all(axis=1).mean() for index in voxels.index]
    assert_allclose(voxels.area_m2 / scene.areas_m2[0], shares, atol=0.006)


def test_a_voxel_holds_its_slab_as_the_closed_form_gives_it():
    voxels = scene_voxels(Scene.from_parts([Part(level(0, 0, 1, 1, 0), "concrete", 0.1)]), 3.5e9, 0.1)
    loss, _, reflectance = voxels.values[0, MATERIAL][:3]
    assert (loss * MAX_LOSS_DB, 20 * np.log10(reflectance)) == pytest.approx((10.36, -7.49), abs=0.02)


def test_the_frame_follows_the_walls_and_not_a_cupboard_askew():
    def turned(triangles_m, angle):
        return triangles_m @ np.array(
            [[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
        )

    room_m = np.concatenate([box((-2, -1.5, 0), (2, 1.5, 2.5)), turned(box((0, 0, 0), (1, 0.6, 2)), 0.3)])
    frame = Frame.of(scene_voxels(Scene.from_parts([Part(turned(room_m, 0.5) + 1000, "brick")]), 5.5e9, 0.1))
    assert_allclose(frame.size_m, (4, 3, 2.5), atol=0.01)
    assert_allclose(frame.origin_m, 1000, atol=0.01)


def test_a_scene_in_the_wrong_units_is_refused_at_once():
    with pytest.raises(InputError, match="over the limit of 4,000,000"):
        voxels_of(box((0, 0, 0), (4000, 3000, 2500)))
