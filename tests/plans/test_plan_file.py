from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plans.samples import crossed_m, flat, share_near, wall_lines

from roomwave import load_scene
from roomwave.errors import InputError
from roomwave.scene.plan import Door, Plan, Wall, Window, build_scene, plan_from_scene, read_plan, stack, write_plan

VERSION_1 = Path(__file__).with_name("version_1.yaml")
ROOM = [(0, 0), (6, 0), (6, 4), (0, 4)]


def area_m2(scene, name):
    return scene.areas_m2[scene.faces_named(name)].sum()


def typed(tmp_path, text):
    (tmp_path / "plan.yaml").write_text(text)
    return load_scene(tmp_path / "plan.yaml")


def test_version_1_opens_whole():
    scene = load_scene(VERSION_1)
    assert scene.storeys == ((0, 3), (3, 5.5))
    assert area_m2(scene, "door") == pytest.approx(0.9 * 2.1)
    assert area_m2(scene, "window") == pytest.approx(2 * 1.3)
    assert area_m2(scene, "floor") == pytest.approx(24 + 12 - 2)
    assert area_m2(scene, "ceiling") == pytest.approx(12)  # where the upper storey leaves the lower bare
    assert area_m2(scene, "desk") == pytest.approx(2 * 1.6 * 0.8)
    assert area_m2(scene, "adobe") == pytest.approx(np.pi * 1.5, rel=0.01)
    assert next(material for material in scene.materials if material.name == "adobe").properties(5e9) == (4, 0.05)


@pytest.mark.parametrize("name", ["example:office", "example:house", VERSION_1])
def test_a_written_plan_reads_back_the_same(tmp_path, name):
    scene = load_scene(name)
    write_plan(plan_from_scene(scene), tmp_path / "copy.yaml")
    assert load_scene(tmp_path / "copy.yaml").content_hash == scene.content_hash


@given(st.floats(0, 7), st.lists(st.tuples(st.floats(0, 20), st.floats(0.1, 5), st.booleans()), max_size=5))
def test_openings_and_wall_fill_the_wall_exactly_once(angle_rad, openings):
    corners = np.array([complex(*corner) for corner in ROOM]) * np.exp(1j * angle_rad)
    wall = Wall(points_m=np.stack([corners.real, corners.imag], axis=1).tolist(), closed=True)
    for at_m, width_m, is_door in openings:
        (wall.doors if is_door else wall.windows).append(
            (Door if is_door else Window)(at_m=min(at_m, 19.999), width_m=width_m)
        )
    scene = build_scene(Plan(walls=[wall], floor="none", ceiling="none"))
    assert scene.areas_m2.sum() == pytest.approx(20 * 3, abs=1e-4)


def test_a_wall_that_two_rooms_share_counts_once_and_has_the_door_of_either():
    left = Wall(points_m=ROOM, closed=True, thickness_m=0.2)
    right = Wall(points_m=[(6, 0), (9, 0), (9, 4), (6, 4)], closed=True, doors=[Door(at_m=(6, 1), open=True)])
    scene = build_scene(Plan(walls=[left, right]))
    assert crossed_m(scene, (3, 3), (8, 3)) == [0.2]
    assert crossed_m(scene, (3, 1), (8, 1)) == []


def test_the_floor_follows_an_outer_wall_that_has_a_gap():
    wall = Wall(points_m=[(2, 0), (10, 0), (10, 4), (4, 4), (4, 10), (0, 10), (0, 0), (1, 0)])
    assert area_m2(build_scene(Plan(walls=[wall])), "floor") == pytest.approx(64, abs=0.1)


def test_letter_case_and_empty_entries_make_no_difference(tmp_path):
    clean = typed(tmp_path, "walls:\n- {points_m: [[0, 0], [4, 0]], material: brick}")
    untidy = typed(tmp_path, "Walls:\n-\n- {Points_M: [[0, 0], ['4', 0]], material: Brick, doors: }\nfurniture:")
    assert untidy.content_hash == clean.content_hash


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("roomwave_plan: 2\nrooms: []", "version 2.*Update"),
        ("walls: [{points_m: [[0, 0], [4, 0]], thickness: 0.2}]", "walls no. 1.*thickness_m"),
        ("walls: [{points_m: [[0, 0], [4, 0]], thickness_m: 200}]", "200.*5.*metres"),
        ("walls: [{points_m: [[0, 0], [4, .nan]]}]", "points_m no. 2"),
        ("walls: [{points_m: [[0, 0], [4, 0]], material: concret}]", "Did you mean concrete"),
        ("walls: [{points_m: [[0, 0], [4, 0]], doors: [{at_m: 5}]}]", "past its end"),
        ("walls: [{points_m: [[0, 0], [4, 0]], doors: [{at_m: [1, 2]}]}]", "2.00 m from it"),
        ("walls: [{points_m: [[0, 0], [9000, 0]]}]", "in metres"),
        ("walls: [{points_m: [[0, 0], [4,", "line"),
        ("walls: [{points_m: [[0, 0], [4, 0]], height_m: 2,7}]", "decimals with a point"),
        ("walls: []\nwalls: []", "twice"),
        ("roomwave_plan: 1", "no surfaces"),
        ("storeys: [{floor_m: 3}, {floor_m: 0}]", "lowest up"),
        (
            "a: &a [1]\n" + "".join(f"{'a' * n}b: &{'a' * (n + 1)} [{f'*{"a" * n},' * 9}]\n" for n in range(1, 9)),
            "limits",
        ),
    ],
)
def test_bad_plans_get_one_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        typed(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_stacked_plans_keep_their_own_materials():
    lower, upper = read_plan(VERSION_1), read_plan(VERSION_1)
    upper.materials["adobe"].permittivity = 9
    scene = build_scene(stack([lower, upper]))
    assert [storey.floor_m for storey in scene.storeys] == [0, 3, 5.5, 8.5]
    assert {m.properties(5e9)[0] for m in scene.materials if "adobe" in m.name} == {4, 9}


@pytest.mark.parametrize("name", ["example:office", "example:house"])
def test_a_plan_is_recovered_from_bare_triangles(name):
    scene = load_scene(name).translated((0, 0, 0))
    again = build_scene(plan_from_scene(scene))
    for label in ("wall", "door", "window"):
        assert area_m2(again, label) == pytest.approx(area_m2(scene, label), rel=0.02)
        assert share_near(wall_lines(again, label), wall_lines(scene, label), 0.02) > 0.99


def test_a_low_wall_stays_low():
    plan = flat()
    plan.storeys[0].walls[2].height_m = 1.5
    scene = build_scene(plan).translated((0, 0, 0))
    assert area_m2(build_scene(plan_from_scene(scene)), "wall") == pytest.approx(area_m2(scene, "wall"), rel=0.005)


def test_the_manual_s_plan_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/plans.md").read_text()
    scene = typed(tmp_path, manual.split("```yaml")[1].split("```")[0])
    assert scene.bounds_m[1].tolist() == [10, 6, 2.7]
