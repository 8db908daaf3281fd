import base64
import json
import struct
import zipfile

import numpy as np
import pytest
import trimesh
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from meshes.buildings import FLAT, OUTER, obj_text, prism, ring, sheets, solids, turned, write_obj, y_up
from scipy.spatial.transform import Rotation

from roomwave import InputError, load_scene
from roomwave.scene.readers.mesh import raw_triangles
from roomwave.scene.shapes import box

FLAT_M2 = sheets(FLAT).areas_m2.sum()
quick = settings(max_examples=8, phases=[Phase.generate])


def flat_triangles():
    return np.concatenate([triangles for _, triangles in solids(FLAT)])


def mesh_of(triangles):
    return trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3), process=False)


def assert_is_the_flat(scene):
    assert scene.bounds_m == pytest.approx(np.array([[0, 0, 0], [12, 8, 3]]), abs=1e-3)
    assert scene.areas_m2.sum() == pytest.approx(FLAT_M2, rel=1e-3)
    assert np.array(scene.storeys) == pytest.approx(np.array([[0.1, 2.9]]), abs=1e-3)


def amf_text(triangles, unit="meter", extra=""):
    vertices = "".join(
        "<vertex><coordinates><x>{}</x><y>{}</y><z>{}</z></coordinates></vertex>".format(*corner)
        for corner in triangles.reshape(-1, 3)
    )
    faces = "".join(
        f"<triangle><v1>{i}</v1><v2>{i + 1}</v2><v3>{i + 2}</v3></triangle>" for i in range(0, 3 * len(triangles), 3)
    )
    return (
        f'<amf unit="{unit}"><object id="1"><mesh><vertices>{vertices}</vertices><volume materialid="2">{faces}'
        f'</volume></mesh></object><material id="2"><metadata type="Name">Brick</metadata></material>{extra}</amf>'
    )


def collada_text(triangles, metres=1.0, up="Z_UP", nodes="{}"):
    values = " ".join(map(repr, triangles.ravel().tolist()))
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset><unit meter="{metres}" name="own"/><up_axis>{up}</up_axis></asset>
    <library_geometries><geometry id="g"><mesh><source id="p">
    <float_array id="a" count="{triangles.size}">{values}</float_array>
    <technique_common><accessor source="#a" count="{triangles.size // 3}" stride="3">
    <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source><vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
    <polylist count="{len(triangles)}"><input semantic="VERTEX" source="#v" offset="0"/>
    <vcount>{"3 " * len(triangles)}</vcount><p>{" ".join(map(str, range(3 * len(triangles))))}</p></polylist>
    </mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="s">
    <node>{nodes.format('<instance_geometry url="#g"/>')}</node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def write(path, triangles):
    """The triangles in the format of the path's suffix, with that format's usual header."""
    match path.suffix:
        case ".obj":
            write_obj(path, [("", triangles)])
        case ".amf":
            path.write_text(amf_text(triangles, "millimeter"))
        case ".dae":
            path.write_text(collada_text(triangles))
        case _:
            mesh_of(triangles).export(path)
    return path


SUFFIXES = [".obj", ".ply", ".stl", ".glb", ".gltf", ".dae", ".amf"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@quick
@given(metres=st.sampled_from([1, 0.001, 0.0254, 0.01]), has_y_up=st.booleans(), seed=st.integers(0, 9))
def test_units_and_up_are_found_whatever_the_header_says(tmp_path_factory, suffix, metres, has_y_up, seed):
    triangles = np.random.default_rng(seed).permutation(flat_triangles()) / metres
    scene = load_scene(
        write(tmp_path_factory.mktemp("mesh") / f"a{suffix}", y_up(triangles) if has_y_up else triangles)
    )
    assert_is_the_flat(scene)
    assert scene.source["up"] == "zy"[has_y_up]


@pytest.mark.parametrize("suffix", SUFFIXES)
@quick
@given(share=st.floats(0, 0.98), damage=st.binary(max_size=3))
def test_a_damaged_mesh_gets_one_line(tmp_path_factory, suffix, share, damage):
    path = write(tmp_path_factory.mktemp("mesh") / f"a{suffix}", flat_triangles())
    data = path.read_bytes()
    cut = int(share * len(data))
    path.write_bytes(data[:cut] + (damage + data[cut + len(damage) :] if damage else b""))
    try:
        scene = load_scene(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        # OBJ has no count and no end mark by which to tell that lines are missing.
        assert damage or suffix == ".obj"
        assert np.isfinite(scene.triangles_m).all()


def test_text_stl_and_ply(tmp_path):
    mesh_of(flat_triangles()).export(tmp_path / "a.stl", "stl_ascii")
    mesh_of(flat_triangles()).export(tmp_path / "a.PLY", "ply", encoding="ascii")
    for path in tmp_path.iterdir():
        assert_is_the_flat(load_scene(path))
        path.write_bytes(path.read_bytes()[:-90])
        with pytest.raises(InputError, match="cut off"):
            load_scene(path)


def test_nested_transforms(tmp_path):
    model, matrix = trimesh.Scene(), np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("x", -90, degrees=True).as_matrix() * 0.01
    model.graph.update("outer", matrix=matrix)
    model.add_geometry(mesh_of(flat_triangles()), parent_node_name="outer", transform=np.diag([100, 100, 100, 1.0]))
    model.export(tmp_path / "a.glb")
    assert_is_the_flat(load_scene(tmp_path / "a.glb"))
    nodes = "<scale>0.5 0.5 0.5</scale><node><translate>2 0 0</translate>{}</node>"
    (tmp_path / "a.dae").write_text(collada_text(flat_triangles() * 20 - (2, 0, 0), 0.1, nodes=nodes))
    assert_is_the_flat(load_scene(tmp_path / "a.dae"))


def test_zipped_amf_with_a_constellation(tmp_path):
    placing = '<constellation id="3"><instance objectid="1"><deltax>5</deltax><rz>90</rz></instance></constellation>'
    with zipfile.ZipFile(tmp_path / "a.amf", "w") as archive:
        archive.writestr("a.amf", amf_text(turned(flat_triangles() - (5, 0, 0), -np.pi / 2), extra=placing))
    scene = load_scene(tmp_path / "a.amf")
    assert_is_the_flat(scene)
    assert [material.name for material in scene.materials] == ["brick"]


def test_obj_as_exporters_write_it(tmp_path):
    corners = [(0, 0), (8, 0), (8, 3), (3, 3), (3, 7), (0, 7)]
    floor = "".join(f"v\t{x} {y} 0 0.5 0.5 0.5\r\n" for x, y in [*corners[1:], corners[0]])
    walls = obj_text([("Brick", prism(wall.footprint(), 0, 3)) for wall in ring(corners)])
    face = "f -6/1/1 -5/1/1 -4//1 \\\n-3 -2 -1 # concave\n"
    (tmp_path / "a.obj").write_text(
        f"\ufeffmtllib a.mtl\n{walls}g Floor\nusemtl Carpet\n{floor}vt 0 0\n{face}v 9 9 9\n"
    )
    (tmp_path / "a.mtl").write_text("newmtl Carpet\nKd 1 0 0\n")
    scene = load_scene(tmp_path / "a.obj")
    assert scene.areas_m2[scene.faces_named("floor")].sum() == pytest.approx(36, rel=1e-3)
    assert scene.faces_named("concrete")[scene.faces_named("floor")].all(), "a carpet lies on a slab"
    assert scene.colours[scene.faces_named("floor")][0].tolist() == [255, 0, 0]
    assert len(raw_triangles(tmp_path / "a.obj")) == walls.count("f ") + 4


def test_units_that_could_be_read_two_ways_are_asked_for(tmp_path):
    path = write_obj(tmp_path / "hall.obj", [("", box((0, 0, 0), (60, 40, 9)))])
    with pytest.raises(InputError, match=r"could be in m .*9\.0 m high.* or ft .*--units"):
        load_scene(path)
    assert load_scene(path, units="Feet").bounds_m[1, 2] == pytest.approx(2.7432)
    assert load_scene(path, units=0.5, up="Y").bounds_m.ravel() == pytest.approx([0, -4.5, 0, 30, 0, 20])


@pytest.mark.parametrize("size_m", [(4, 3, 2.5), (2, 30, 3), (6, 5, 4), (40, 25, 6.5), (3, 3, 3), (200, 200, 3)])
def test_plain_rooms_in_metres_need_no_options(tmp_path, size_m):
    assert load_scene(write_obj(tmp_path / "a.obj", [("", box((0, 0, 0), size_m))])).bounds_m[1] == pytest.approx(
        size_m
    )


def test_a_tower_keeps_its_up_axis_and_its_storeys(tmp_path):
    storeys = [(name, faces + np.array([0, 0, 3 * i])) for i in range(8) for name, faces in solids(FLAT)]
    scene = load_scene(write_obj(tmp_path / "a.obj", [("", y_up(faces)) for _, faces in storeys]))
    assert np.array(scene.storeys) == pytest.approx(np.array([(3 * i + 0.1, 3 * i + 2.9) for i in range(8)]))
    assert scene.areas_m2.sum() == pytest.approx(8 * FLAT_M2 - 7 * 96, rel=1e-3)


def surface(kind, start, end, foot_m, top_m, **fields):
    """A RoomPlan surface between two points of the plan."""
    along = np.subtract(end, start) / np.linalg.norm(np.subtract(end, start))
    axes = y_up(
        np.array([[*along, 0], [0, 0, 1], [along[1], -along[0], 0], [*np.add(start, end) / 2, (foot_m + top_m) / 2]])
    )
    size = [np.linalg.norm(np.subtract(end, start)), top_m - foot_m, 0]
    transform = np.column_stack([axes, [0, 0, 0, 1]]).ravel().tolist()
    return {"category": {kind: {}}, "dimensions": size, "transform": transform, **fields}


@quick
@given(floor_m=st.floats(-2, 2), width_m=st.floats(0.6, 2), nested=st.booleans())
def test_roomplan_openings_are_cut_and_a_ceiling_added(tmp_path_factory, floor_m, width_m, nested):
    room = {
        "walls": [surface("wall", *wall[:2], floor_m, floor_m + 2.5) for wall in FLAT],
        "doors": [surface("door", (5, 1), (5, 1 + width_m), floor_m, floor_m + 2)],
        "windows": [surface("window", (2, 0), (3, 0), floor_m + 1, floor_m + 2)],
        "openings": [surface("opening", (7, 4.5), (9, 4.5), floor_m, floor_m + 2)],
        "objects": [surface("table", (1, 6), (3, 6), floor_m, floor_m + 0.7, dimensions=[2, 0.7, 1])],
    }
    path = tmp_path_factory.mktemp("scan") / "room.json"
    path.write_text(json.dumps({"rooms": [room]} if nested else room))
    scene = load_scene(path)
    areas_m2 = dict(zip(scene.labels, np.bincount(scene.label_ids, scene.areas_m2), strict=True))
    expected = {
        "wall": 137.5 - 2 * width_m - 5,
        "door": 2 * width_m,
        "window": 1,
        "table": 2,
        "floor": 96,
        "ceiling": 96,
    }
    assert areas_m2 == pytest.approx(expected, rel=0.005)
    assert scene.storeys[0] == pytest.approx((floor_m, floor_m + 2.5), abs=1e-5)


def test_a_curved_roomplan_wall(tmp_path):
    degrees = {"unit": {"symbol": "deg", "converter": {"coefficient": 1}}}
    curve = {
        "radius": 2,
        "center": [0, 0],
        "startAngle": {**degrees, "value": 0},
        "endAngle": {**degrees, "value": 180},
    }
    (tmp_path / "a.json").write_text(json.dumps({"walls": [surface("wall", (-2, 0), (2, 0), 0, 2.5, curve=curve)]}))
    assert load_scene(tmp_path / "a.json", ceiling=False).areas_m2.sum() == pytest.approx(5 * np.pi, rel=0.01)


def entity(label, rotation, position, **fields):
    pose = {
        "orientation": dict(zip("xyzw", rotation.as_quat().tolist(), strict=True)),
        "position": dict(zip("xyz", position, strict=True)),
    }
    return {"semanticLabel_META": label, "locatable_META": pose, **fields}


@quick
@given(seed=st.integers(0, 99))
def test_a_quest_mesh_gets_its_pose_and_its_planes_only_label_it(tmp_path_factory, seed):
    rotation, position = Rotation.random(rng=seed), np.array([1.0, 2, 3])
    corners = rotation.inv().apply(y_up(sheets(OUTER).triangles_m).reshape(-1, 3) - position)
    arrays = {"vertices": corners.astype("<f4"), "indices": np.arange(len(corners), dtype="<u4")}
    mesh = {key: base64.b64encode(values.tobytes()).decode() for key, values in arrays.items()}
    plane = {"offset": {"x": -6, "y": -1.5}, "extent": {"width": 12, "height": 3}}
    entities = [
        entity("UNRECOGNIZED", rotation, position.tolist(), triangleMesh_META=mesh),
        entity("WINDOW_FRAME", Rotation.from_euler("x", 90, degrees=True), (6, 1.5, 0), bounded2D_META=plane),
    ]
    path = tmp_path_factory.mktemp("scan") / "room.json"
    path.write_text(json.dumps({"spatialEntities": entities}))
    scene = load_scene(path)
    assert scene.areas_m2.sum() == pytest.approx(312, rel=1e-3)
    assert scene.areas_m2[scene.faces_named("glass")].sum() == pytest.approx(36, rel=1e-3)


BAD_FILES = {
    "empty.obj": (b"", "is empty"),
    "text.obj": (b"hello\n", "no surfaces"),
    "lines.obj": (b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no surfaces"),
    "nan.obj": (b"v 0 0 0\nv 3 0 nan\nv 0 3 0\nf 1 2 3\n", "NaN"),
    "index.obj": (b"v 0 0 0\nv 3 0 0\nv 0 3 0\nf 1 2 7\n", "beyond"),
    "picture.glb": (b"\x89PNG\r\n\x1a\n" + bytes(40), "wrong suffix"),
    "huge.ply": (b"ply\nformat ascii 1.0\nelement vertex 3\nelement face 99000000\nend_header\n", "limit"),
    "huge.pcd": (b"FIELDS x y z\nPOINTS 99000000\nDATA binary\n", "limit"),
    "deep.amf": (b"<amf>" * 500, "deep"),
    "entity.amf": (b'<!DOCTYPE a [<!ENTITY b "c">]><amf>&b;</amf>', "Entities"),
    "loop.amf": (b'<amf><constellation id="0"><instance objectid="1"/></constellation><constellation id="1">'
                 b'<instance objectid="1"/></constellation></amf>', "limit"),
    "page.xml": (b"<html/>", "holds <html>"),
    "list.json": (b"[1, 2]", "neither"),
    "none.json": (b'{"walls": []}', "no surfaces"),
    "model.rvt": (b"x", "Export it as IFC"),
    "draco.gltf": (b'{"extensionsRequired": ["KHR_draco_mesh_compression"]}', "without mesh compression"),
    "parts.gltf": (b'{"buffers": [{"uri": "gone.bin"}]}', "no file .*gone.bin"),
    "short.stl": (bytes(80) + struct.pack("<I", 50) + bytes(100), "cut off"),
}  # fmt: skip


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_get_one_line(tmp_path, name):
    data, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message) as caught:
        load_scene(tmp_path / name)
    assert "\n" not in str(caught.value)
