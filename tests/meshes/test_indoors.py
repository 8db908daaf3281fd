import numpy as np
import pytest
import shapely
from meshes.buildings import OUTER, Wall, prism, ring, sheets, turned

from roomwave.scene.indoors import indoor_mask
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box, level, upright

L_SHAPE = [(0, 0), (12, 0), (12, 4), (6, 4), (6, 9), (0, 9)]
GROUND = level(-50, -50, 50, 50, 0)


def scene_of(*triangles_m):
    return Scene.from_parts([Part(np.concatenate(triangles_m), "concrete")])


def walls_m(walls, foot_m=0, top_m=3):
    return np.concatenate([upright(*wall[:2], foot_m, top_m) for wall in walls])


def assert_indoors(scene, area, angle_rad=0.0):
    points_m = np.random.default_rng(0).uniform((-4, -4, 0.2), (24, 24, 2.8), (20_000, 3))
    points_m = points_m[shapely.distance(area.boundary, shapely.points(points_m[:, :2])) > 0.25]
    wrong = indoor_mask(scene, turned(points_m, angle_rad)) != shapely.contains_xy(area, *points_m[:, :2].T)
    assert not wrong.any()


@pytest.mark.parametrize("angle_rad", [0, 0.6])
def test_an_l_with_an_open_door_and_no_ceiling(angle_rad):
    walls = [Wall((0, 0), (3, 0)), Wall((4.8, 0), (12, 0)), *ring(L_SHAPE)[1:]]
    assert_indoors(scene_of(turned(walls_m(walls), angle_rad), GROUND), shapely.Polygon(L_SHAPE), angle_rad)


@pytest.mark.parametrize("has", ["roof", "floor"])
def test_a_courtyard_is_outdoors(has):
    outer, yard = [(0, 0), (20, 0), (20, 20), (0, 20)], [(6, 6), (14, 6), (14, 14), (6, 14)]
    area = shapely.Polygon(outer, [yard])
    levels = [prism(area, 3, 3.2), GROUND] if has == "roof" else [prism(area, -0.2, 0)]
    assert_indoors(scene_of(walls_m(ring(outer)), walls_m(ring(yard)), *levels), area)


def test_over_the_roof_of_a_lower_wing_is_outdoors():
    scene = scene_of(box((0, 0, 0), (20, 8, 3)), box((0, 0, 3), (8, 8, 6)))
    assert scene.storeys == ((0, 3), (3, 6))
    points_m = [[[4, 4, 1], [15, 4, 1], [4, 4, 4]], [[15, 4, 4], [4, 4, 7], [4, 4, -1]]]
    assert indoor_mask(scene, points_m).tolist() == [[True] * 3, [False] * 3]


def test_rack_tops_foundations_and_roofs_are_not_floors():
    racks = [box((x_m, 2, 0), (x_m + 1.1, 28, 5)) for x_m in np.arange(2, 38, 2.8)]
    below = [walls_m(OUTER, -1.4, 0), level(0, 0, 12, 8, -1.4)]
    parapet = walls_m(ring([(0, 0), (40, 0), (40, 30), (0, 30)]), 9, 10.1)
    assert scene_of(box((0, 0, 0), (40, 30, 9)), *racks, *below, parapet).storeys == ((0, 9),)


def test_storeys_of_bare_walls_a_bare_floor_and_nothing():
    assert scene_of(walls_m(OUTER, -1.5, 1)).storeys == ((-1.5, 1),)
    assert scene_of(level(0, 0, 9, 9, 2)).storeys == ((2, 5),)
    assert Scene.from_parts([]).storeys == ((0, 3),)
    assert sheets(OUTER).translated((5e5, 5e5, 100)).storeys == ((100, 103),)
