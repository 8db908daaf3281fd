from itertools import pairwise

import ezdxf
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from plans.samples import crossed_m, face_rings, flat, share_near, wall_lines

from roomwave import Predictor, load_scene
from roomwave.errors import InputError
from roomwave.scene.plan import build_scene


def drawing(unit_code=6):
    document = ezdxf.new()
    document.units = unit_code
    return document, document.modelspace()


def add_faces(space, plan, per_m=1, layer="A-WALL", shift=(0, 0)):
    for ring_m in face_rings(plan):
        space.add_lwpolyline((ring_m[:-1] + shift) * per_m, close=True, dxfattribs={"layer": layer})


def loaded(document, folder, **options):
    document.saveas(folder / "plan.dxf")
    return load_scene(folder / "plan.dxf", **options)


def add_door_block(document):
    block = document.blocks.new("D-SINGLE")
    block.add_line((0, 0), (0, 1))
    block.add_arc((0, 0), 1, 0, 90)


@given(st.floats(-180, 180), st.sampled_from([(1, 6), (1000, 4), (1 / 0.0254, 1)]), st.sampled_from([0, 5e5]))
def test_double_lines_give_the_walls_that_they_draw(tmp_path_factory, angle_deg, unit, shift_m):
    document, space = drawing(unit[1])
    add_faces(space, flat(angle_deg), unit[0], shift=(shift_m, shift_m))
    scene = loaded(document, tmp_path_factory.mktemp("dxf")).translated((-shift_m, -shift_m, 0))
    truth = build_scene(flat(angle_deg))
    assert share_near(wall_lines(scene), wall_lines(truth), 0.01) > 0.995
    assert share_near(wall_lines(truth), wall_lines(scene), 0.01) > 0.995
    assert (scene.areas_m2 @ scene.thickness_m) == pytest.approx(truth.areas_m2 @ truth.thickness_m, rel=0.005)
    rooms = shapely.polygonize([shapely.node(shapely.set_precision(wall_lines(scene), 1e-4).buffer(2e-4).boundary)])
    assert sum(room.area > 3 for room in rooms.geoms) == 2  # no crack joins the closed room to the rest


@pytest.mark.parametrize("unit_code", [0, 6, 1])
def test_millimetres_are_recognised_under_a_missing_or_wrong_header(tmp_path, unit_code):
    document, space = drawing(unit_code)
    add_faces(space, flat(), 1000)
    assert np.ptp(loaded(document, tmp_path).bounds_m[:, 0]) == pytest.approx(12)


def test_units_that_could_be_read_two_ways_are_asked_for(tmp_path):
    document, space = drawing(0)
    for low, high in ((0, 900), (15, 885)):
        space.add_lwpolyline([(low, low), (high, low), (high, high), (low, high)], close=True)
    with pytest.raises(InputError, match=r"9 m in cm or 22.9 m in in.*--units"):
        loaded(document, tmp_path)
    assert crossed_m(loaded(document, tmp_path, units="cm"), (-1, 4), (10, 4)) == [0.15, 0.15]


def test_door_and_window_symbols_fill_their_gaps(tmp_path):
    document, space = drawing()
    add_faces(space, flat())
    add_door_block(document)
    space.add_blockref("D-SINGLE", (2, 5.05), dxfattribs={"layer": "A-DOOR"})
    space.add_blockref("D-SINGLE", (5.1, 3), dxfattribs={"layer": "A-DOOR", "rotation": 90, "yscale": -1})
    for y_m in (-0.15, 0, 0.15):  # over a wall that is drawn through
        space.add_line((1, y_m), (3, y_m), dxfattribs={"layer": "A-GLAZ"})
    space.add_line((1, 1), (4, 1), dxfattribs={"layer": "A-FURN"})
    space.add_line((0, -1), (12, -1), dxfattribs={"layer": "A-WALL-DIMS"})
    scene = loaded(document, tmp_path)
    assert scene.areas_m2[scene.faces_named("door")].sum() == pytest.approx(2 * 2.1)
    assert scene.areas_m2[scene.faces_named("window")].sum() == pytest.approx(2 * 1.3)
    assert crossed_m(scene, (2.5, -2), (2.5, 9)) == [0.01, 0.04, 0.3]


def test_loose_door_symbol_and_glass_without_a_wall(tmp_path):
    document, space = drawing()
    add_faces(space, flat())
    space.add_line((2, 5), (2, 6), dxfattribs={"layer": "Doors"})
    space.add_arc((2, 5), 1, 0, 90, dxfattribs={"layer": "Doors"})
    for x_m in (2, 2.05):
        space.add_line((x_m, 1), (x_m, 4), dxfattribs={"layer": "Glazing"})
    scene = loaded(document, tmp_path)
    assert wall_lines(scene, "door").bounds == pytest.approx((2, 5, 3, 5))
    assert wall_lines(scene, "window").length == pytest.approx(3)


def test_nested_mirrored_blocks_arcs_and_wide_polylines(tmp_path):
    document, space = drawing()
    bay = document.blocks.new("bay")
    bay.add_arc((0, 0), 2.9, 0, 180)
    bay.add_lwpolyline([(3.1, 0, 1), (-3.1, 0, 0)], format="xyb")
    document.blocks.new("Ground floor").add_blockref("bay", (10, 0))
    space.add_blockref("Ground floor", (0, 0), dxfattribs={"layer": "Concrete walls", "xscale": -1})
    space.add_lwpolyline([(-13, 0), (-7, 0)], dxfattribs={"layer": "Mauerwerk", "const_width": 0.25})
    document.layers.add("Old walls").freeze()
    space.add_line((-13, 1), (-7, 1), dxfattribs={"layer": "Old walls"})
    scene = loaded(document, tmp_path)
    assert crossed_m(scene, (-10.3, -1), (-10.3, 5)) == pytest.approx([0.25, 0.2], abs=0.01)
    assert wall_lines(scene).length == pytest.approx(6 + 3 * np.pi, abs=0.05)
    assert {material.name for material in scene.materials} == {"brick", "concrete"}


def test_finish_lines_belong_to_their_wall(tmp_path):
    document, space = drawing()
    for y_m in (0, 0.015, 0.315, 0.33, 3, 3.05, 3.1):
        space.add_line((0, y_m), (8, y_m))
    assert crossed_m(loaded(document, tmp_path), (4, -1), (4, 5)) == [0.33, 0.1]


def test_layers_and_materials_can_be_named(tmp_path):
    document, space = drawing()
    add_faces(space, flat(), layer="L12")
    space.add_line((1, 1), (4, 1), dxfattribs={"layer": "L13"})
    scene = loaded(document, tmp_path, layers="l12", materials={"L12": "brick"})
    assert crossed_m(scene, (1.5, -1), (1.5, 4)) == [0.3]
    assert scene.faces_named("brick").any()
    with pytest.raises(InputError, match="L12, L13"):
        loaded(document, tmp_path, layers=["walls"])


def test_bad_files(tmp_path):
    document, space = drawing()
    with pytest.raises(InputError, match="no lines"):
        loaded(document, tmp_path)
    add_faces(space, flat())
    document.saveas(path := tmp_path / "cut.dxf")
    path.write_text(path.read_text().partition("A-WALL")[0])
    with pytest.raises(InputError, match="cut off"):
        load_scene(path)
    document.blocks.new("loop").add_blockref("loop", (0, 0))
    space.add_blockref("loop", (0, 0))
    with pytest.raises(InputError, match="nests blocks"):
        loaded(document, tmp_path)


@pytest.mark.parametrize("as_rectangles", [False, True])
def test_a_building_gives_the_same_map_as_a_plan_and_as_dxf(tmp_path, as_rectangles):
    plan, (document, space) = flat(curved=not as_rectangles), drawing(4)
    if as_rectangles:  # which overlap at corners and junctions
        for wall in plan.storeys[0].walls:
            for ends_m in pairwise(wall.points_m):
                body = shapely.LineString(ends_m).buffer(wall.thickness_m / 2, cap_style="flat")
                space.add_lwpolyline(1000 * np.array(body.exterior.coords), dxfattribs={"layer": "Walls"})
    else:
        add_faces(space, plan, 1000)
    scenes = (
        build_scene(plan).with_materials({"wall": "brick"}),
        loaded(document, tmp_path, materials={"wall": "brick"}),
    )
    first_db, second_db = (
        Predictor(scene, 5.5e9, threads=1).radio_map((2, 2, 2.5), bounds_m=(0, 0, 12, 8)).gain_db for scene in scenes
    )
    print(f"The maps differ by {np.abs(first_db - second_db).mean():.2f} dB on average")
    assert np.abs(first_db - second_db).mean() < 0.2
