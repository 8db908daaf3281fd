import numpy as np
import pytest
import shapely
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from meshes.buildings import (
    FLAT,
    HEIGHT_M,
    OUTER,
    Wall,
    crossed_m,
    prism,
    ring,
    sheets,
    slabs,
    solids,
    turned,
    write_obj,
)  # fmt: skip

from roomwave import Predictor, load_scene
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box, level, upright


def rays_at_junctions(walls, count=300):
    """Short rays round the ends of the walls, at the floor, the ceiling and between: where leaks would be."""
    rng = np.random.default_rng(0)
    ends_m = np.array([wall[:2] for wall in walls], float).reshape(-1, 2)[rng.integers(2 * len(walls), size=count)]
    middles_m = np.column_stack([ends_m, rng.choice([0, 1.5, HEIGHT_M], count)]) + rng.uniform(-0.12, 0.12, (count, 3))
    half_m = rng.normal(0, 0.4, (count, 3))
    return middles_m - half_m, middles_m + half_m


def assert_same_sheets(scene, walls, angle_rad=0.0):
    starts_m, ends_m = rays_at_junctions(walls)
    found_m = crossed_m(scene, turned(starts_m, angle_rad), turned(ends_m, angle_rad))
    assert np.mean(np.abs(found_m - crossed_m(sheets(walls), starts_m, ends_m)) > 1e-3) < 0.01
    assert scene.areas_m2.sum() == pytest.approx(sheets(walls).areas_m2.sum(), rel=1e-3)


def overlapping_boxes(walls):
    return [*((w.material, prism(w.footprint(), -0.1, HEIGHT_M + 0.1)) for w in walls), *slabs(walls)]


def one_solid(walls):
    plan = shapely.union_all([wall.footprint() for wall in walls]).simplify(0)
    return [("concrete", prism(plan, 0.1, HEIGHT_M - 0.1)), *slabs(walls)]


def two_faces(walls):
    """Each room as a box that looks inwards, within a box for the outside."""
    plan = shapely.union_all([wall.footprint() for wall in walls]).simplify(0)
    rooms = [prism(shapely.Polygon(hole), 0.1, HEIGHT_M - 0.1)[:, ::-1] for hole in plan.interiors]
    return [("concrete", faces) for faces in (*rooms, prism(shapely.Polygon(plan.exterior), -0.1, HEIGHT_M + 0.1))]


@st.composite
def layouts(draw):
    x_m, y_m, other_y_m = (draw(st.integers(20, 60)) / 10 for _ in range(3))
    thin_m, thick_m = draw(st.sampled_from([0.05, 0.1, 0.15])), draw(st.sampled_from([0.08, 0.12, 0.18]))
    other_y_m = y_m if abs(other_y_m - y_m) < 0.5 else other_y_m
    inner = [Wall((x_m, 0), (x_m, 8), thick_m), Wall((0, y_m), (x_m, y_m), thin_m)]
    return [*OUTER, *inner, Wall((x_m, other_y_m), (12, other_y_m), thin_m)]


@pytest.mark.parametrize("model", [solids, overlapping_boxes, one_solid, two_faces])
@settings(max_examples=6, phases=[Phase.generate])
@given(
    walls=layouts(), angle_rad=st.sampled_from([0.0, 0.4, 2.1]), flaw=st.sampled_from(["", "twice", "wound", "soup"])
)
def test_solids_become_their_mid_planes_without_leaks(tmp_path_factory, model, walls, angle_rad, flaw):
    def change(triangles):
        if flaw == "twice":
            triangles = np.concatenate([triangles, triangles[:, ::-1]])
        if flaw == "wound":
            flipped = np.random.default_rng(1).random(len(triangles)) < 0.5
            triangles = np.where(flipped[:, None, None], triangles[:, ::-1], triangles)
        return turned(triangles, angle_rad).round(6)

    path = write_obj(tmp_path_factory.mktemp("obj") / "a.obj", model(walls), change, objects=flaw != "soup")
    assert_same_sheets(load_scene(path), walls, angle_rad)


def test_a_solid_wall_costs_one_slab(tmp_path):
    solid = load_scene(write_obj(tmp_path / "wall.obj", [("concrete", box((4.9, -10, -10), (5.1, 10, 10)))]))
    slab = Scene.from_parts([Part(upright((5, -10), (5, 10), -10, 10), "concrete", 0.2)])
    gains_db = [Predictor(scene, 3.5e9).paths((0, 0.3, 1), [(9, 1, 1.2)]).gain_db[0, 0] for scene in (solid, slab)]
    assert gains_db[0] == pytest.approx(gains_db[1], abs=1e-3)
    assert solid.areas_m2.sum() == pytest.approx(400)


def test_slanted_walls_meet(tmp_path):
    walls = [*OUTER, Wall((3, 0), (9, 8), 0.12), Wall((6, 4), (12, 3), 0.1)]
    plan = shapely.union_all([wall.footprint() for wall in walls]).simplify(1e-9)
    assert_same_sheets(load_scene(write_obj(tmp_path / "a.obj", [("", prism(plan, 0.1, 2.9)), *slabs(walls)])), walls)


def test_a_curved_wall_is_one_sheet_and_a_round_column_stays_round(tmp_path):
    centre = shapely.Point(4, 4)
    tube = centre.buffer(2.1, quad_segs=20) - centre.buffer(1.9, quad_segs=20)
    column = shapely.Point(9, 4).buffer(0.2, quad_segs=4)
    named = [*solids(OUTER), ("brick", prism(tube, 0.1, 2.9)), ("marble", prism(column, 0.1, 2.9))]
    scene = load_scene(write_obj(tmp_path / "a.obj", named))
    ways = turned(np.array([[1.0, 0, 0.01]]), 0) * np.ones((200, 1))
    ways = np.array([turned(way, angle) for way, angle in zip(ways, np.linspace(0.01, 6.28, 200), strict=True)])
    middles_m = np.tile([4.0, 4, 1.3], (200, 1))
    assert crossed_m(scene, middles_m, middles_m + 3 * ways) == pytest.approx(0.2, abs=0.002)
    radii_m = np.linalg.norm(scene.triangles_m[scene.faces_named("marble")][..., :2] - (9, 4), axis=2)
    assert radii_m.min() > 0.19


def test_a_wall_that_changes_thickness_has_no_slit(tmp_path):
    step = shapely.box(5, 0.1, 5.1, 4) | shapely.box(5, 4, 5.3, 7.9)
    scene = load_scene(write_obj(tmp_path / "a.obj", [*solids(OUTER), ("brick", prism(step, 0.1, 2.9))]))
    rng = np.random.default_rng(0)
    middles_m, half_m = (
        rng.uniform((5.05, 3.95, 1), (5.15, 4.05, 2), (200, 3)),
        rng.uniform((0.3, -2, 0), (1, 2, 0), (200, 3)),
    )
    assert crossed_m(scene, middles_m - half_m, middles_m + half_m).min() >= 0.1


def test_layers_of_one_substance_become_one_slab(tmp_path):
    leaves = [("brick", box((x_m, 0.1, 0.1), (x_m + 0.1, 7.9, 2.9))) for x_m in (4.9, 5.0)]
    scene = load_scene(write_obj(tmp_path / "a.obj", [*solids(OUTER), *leaves]))
    assert_same_sheets(scene, [*OUTER, Wall((5, 0), (5, 8))])
    assert set(scene.thickness_m) == {0.2}


@pytest.mark.parametrize(
    "door", [upright((5.06, 2), (5.06, 3), 0.1, 2.1), box((4.95, 2, 0.1), (4.99, 3, 2.1))], ids=["face", "leaf"]
)
def test_a_door_wins_over_its_wall(tmp_path, door):
    scene = load_scene(write_obj(tmp_path / "a.obj", [*solids(FLAT), ("Door", door)]))
    starts_m = np.array([[4, 2.4, 1], [4, 2.4, 2.5], [4, 3.5, 1]])
    assert crossed_m(scene, starts_m, starts_m + np.array((2, 0, 0))) == pytest.approx([0.04, 0.12, 0.12])


def test_furniture_is_not_a_wall(tmp_path):
    things = [box((1, 1, 0.1), (3, 2.6, 0.6)), box((6, 0.15, 0.1), (8, 0.65, 1.9)), box((8, 2, 0.8), (10, 3, 0.83))]
    scene = load_scene(
        write_obj(
            tmp_path / "a.obj",
            [("", faces) for faces in (*dict(enumerate(f for _, f in solids(OUTER))).values(), *things)],
        )
    )
    furniture = scene.faces_named("furniture")
    assert set(scene.thickness_m[furniture]) == {0.02, 0.03}
    assert scene.areas_m2[scene.faces_named("wall")].sum() == pytest.approx(120, rel=1e-3)


def test_single_sheets_stay_and_a_face_on_the_floor_goes(tmp_path):
    walls = [*ring([(0, 0), (12, 0), (12, 8), (0, 8)]), Wall((5, 0), (5, 8)), Wall((5.5, 0), (5.5, 8))]
    named = [("wall", upright(*wall[:2], 0, 3)) for wall in walls]
    scene = load_scene(
        write_obj(tmp_path / "a.obj", [("", level(0, 0, 12, 8, 0)), *named, ("rack", box((8, 3, 0), (9, 5, 2)))])
    )
    assert scene.areas_m2[scene.faces_named("wall")].sum() == pytest.approx(168, rel=1e-3)
    assert scene.areas_m2[scene.faces_named("floor")].sum() == pytest.approx(96, rel=1e-3)
    assert scene.areas_m2[scene.faces_named("rack")].sum() == pytest.approx(14, rel=1e-3)


def test_a_missing_floor_and_ceiling_are_added_unless_refused(tmp_path):
    walls = ring([(0, 0), (12, 0), (12, 4), (6, 4), (6, 9), (0, 9)])
    path = write_obj(tmp_path / "a.obj", [("", prism(wall.footprint(), 0, 2.7)) for wall in walls])
    scene = load_scene(path)
    for label, z_m in (("floor", 0), ("ceiling", 2.7)):
        assert scene.areas_m2[scene.faces_named(label)].sum() == pytest.approx(78, rel=0.03)
        assert scene.triangles_m[scene.faces_named(label), :, 2] == pytest.approx(z_m)
        assert any(f"Added a {label}" in note for note in scene.notes)
    assert load_scene(path, ceiling=False).labels == ("wall",)
