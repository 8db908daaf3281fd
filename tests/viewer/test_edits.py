from dataclasses import replace

import numpy as np
import pytest

from roomwave import InputError, load_scene
from roomwave.scene.edits import AddedWall, ChangedSurface, RemovedSurface, surface_at, with_edits

ON_PARTITION_M = (4, 2, 1.2)


@pytest.fixture
def scene():
    return load_scene("rooms.yaml")


def area_m2(scene, name):
    return scene.areas_m2[scene.faces_named(name)].sum()


def test_a_surface_is_one_whole_side(scene):
    assert scene.areas_m2[surface_at(scene, (1, 0, 0.3))].sum() == pytest.approx(8 * 3)


def test_walls_in_line_that_do_not_touch_are_two_surfaces(scene):
    scene = scene.with_wall((1, 2), (2, 2)).with_wall((5, 2), (7, 2))
    assert scene.areas_m2[surface_at(scene, (6, 2, 1))].sum() == pytest.approx(2 * 3)


def test_a_change_touches_only_its_surface(scene):
    changed = with_edits(scene, [ChangedSurface(at_m=(1, 0, 1), material="metal", thickness_m=0.003)])
    assert area_m2(changed, "metal") == pytest.approx(8 * 3)
    assert area_m2(changed, "brick") == pytest.approx(18 * 3)
    assert set(changed.thickness_m[changed.faces_named("metal")]) == {0.003}


def test_an_edit_survives_another_order_of_faces_and_a_far_origin(scene):
    fields = ("triangles_m", "material_ids", "thickness_m", "label_ids", "colours")
    shift_m = np.array([5e5, 4e6, 0])
    other = replace(scene, **{name: getattr(scene, name)[::-1] for name in fields}).translated(shift_m)
    changed = with_edits(other, [ChangedSurface(at_m=tuple(shift_m + ON_PARTITION_M), material="glass")])
    assert area_m2(changed, "glass") == pytest.approx(5 * 3)


def test_edits_apply_in_order(scene):
    edits = [
        RemovedSurface(at_m=ON_PARTITION_M),
        AddedWall(start_m=(4, 0), end_m=(4, 3), z_m=(0, 2)),
        ChangedSurface(at_m=ON_PARTITION_M, material="wood"),
    ]
    changed = with_edits(scene, edits)
    assert area_m2(changed, "wood") == pytest.approx(3 * 2)
    assert "plasterboard" not in [material.name for material in changed.materials]


def test_an_edit_whose_surface_is_gone_is_named(scene):
    with pytest.raises(InputError, match=r"surface at \(2.0, 2.0, 1.0\)"):
        with_edits(scene, [RemovedSurface(at_m=(2, 2, 1))])
