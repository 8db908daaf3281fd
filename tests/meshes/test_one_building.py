import re

import numpy as np
import pytest
import shapely
from meshes.buildings import FLAT, HEIGHT_M, OUTER, Ifc, Wall, crossed_m, solids, write_obj, y_up

from roomwave import InputError, Predictor, load_scene
from roomwave.scene import plan


def gain_db(scene, shift_m=(0, 0, 0), tx_m=(2.3, 3.1, 2.4), bounds_m=(0.03, 0.03, 11.83, 7.83), z_m=1.2):
    bounds_m = np.add(bounds_m, [*shift_m[:2]] * 2)
    return Predictor(scene, 5.5e9, threads=1).radio_map(np.add(tx_m, shift_m), z_m=z_m, bounds_m=bounds_m).gain_db


def as_plan(folder):
    walls = [plan.Wall(points_m=wall[:2], material=wall.material, thickness_m=wall.thickness_m) for wall in FLAT]
    plan.write_plan(plan.Plan(storeys=[plan.PlanStorey(height_m=HEIGHT_M, walls=walls)]), folder / "a.yaml")
    return folder / "a.yaml"


def as_obj(folder):
    return write_obj(folder / "a.obj", solids(FLAT))


def as_obj_in_millimetres_with_y_up(folder):
    return write_obj(folder / "a.obj", solids(FLAT), lambda triangles: y_up(triangles) * 1000)


def as_ifc(folder):
    pytest.importorskip("ifcopenshell")
    model = Ifc()
    model.building(FLAT)
    return model.write(folder / "a.ifc")


def as_dxf(folder):
    drawing = pytest.importorskip("ezdxf").new(units=4)
    taken = shapely.Polygon()
    for material in dict.fromkeys(wall.material for wall in FLAT):
        own = shapely.union_all([wall.footprint() for wall in FLAT if wall.material == material]).simplify(0) - taken
        taken |= own
        for outline in shapely.get_rings(shapely.get_parts(own)):
            points = shapely.get_coordinates(outline)[:-1] * 1000
            drawing.modelspace().add_lwpolyline(points, close=True, dxfattribs={"layer": f"A-WALL-{material.upper()}"})
    drawing.saveas(folder / "a.dxf")
    return folder / "a.dxf"


@pytest.fixture(scope="module")
def planned_db(tmp_path_factory):
    return gain_db(load_scene(as_plan(tmp_path_factory.mktemp("plan"))))


@pytest.mark.parametrize("write", [as_obj, as_obj_in_millimetres_with_y_up, as_ifc, as_dxf])
def test_one_building_gives_one_map(tmp_path, planned_db, write):
    difference_db = np.abs(gain_db(load_scene(write(tmp_path))) - planned_db).mean()
    print(f"{write.__name__}: {difference_db:.4f} dB")
    assert difference_db < 0.2


def test_the_duplex_gives_one_map_500_km_away(tmp_path, shared):
    pytest.importorskip("ifcopenshell")
    import ifcopenshell

    shift_m, original = (500e3, 500e3, 0.0), shared / "scenes/ifc-duplex/Ifc2x3_Duplex_Architecture.ifc"
    model = ifcopenshell.open(original)
    for placement in model.by_type("IfcLocalPlacement"):
        if placement.PlacementRelTo is None:
            point = model.createIfcCartesianPoint(np.add(placement.RelativePlacement.Location[0], shift_m).tolist())
            placement.RelativePlacement = model.createIfcAxis2Placement3D(point, *list(placement.RelativePlacement)[1:])
    model.write(str(tmp_path / "far.ifc"))
    where = {"tx_m": (2.9, -14.2, 2.2), "bounds_m": (0.03, -17.8, 8.83, 0.0)}
    difference_db = np.abs(
        gain_db(load_scene(tmp_path / "far.ifc"), shift_m, **where) - gain_db(load_scene(original), **where)
    )
    print(f"duplex: {difference_db.mean():.4f} dB")
    assert difference_db.mean() < 0.05


@pytest.mark.parametrize("schema", ["IFC2X3", "IFC4"])
def test_ifc_openings_doors_and_layers(tmp_path, schema):
    pytest.importorskip("ifcopenshell")
    model = Ifc(schema)
    studs = [("Gypsum Wall Board", 0.015), ("Metal Stud Layer", 0.09), ("Gypsum Wall Board", 0.015)]
    cavity = [("Concrete block", 0.08), ("Air gap", 0.04), ("Concrete, cast in place", 0.06)]
    *_, partition, _ = model.building([*OUTER, Wall((4, 0), (4, 8), 0.12, studs), Wall((8, 0), (8, 8), 0.18, cavity)])
    for y_m in (1, 5):
        model.opening(partition, shapely.box(3.5, y_m, 4.5, y_m + 1), 0, 2.1)
    model.element("IfcDoor", shapely.box(4.02, 1.005, 4.06, 1.995), 0.11, 2.095)
    scene = load_scene(model.write(tmp_path / "a.ifc"))
    starts_m = np.array([[3, 1.4, 1], [3, 1.002, 1], [3, 3, 1], [3, 5.4, 1], [7, 3, 1]])
    assert crossed_m(scene, starts_m, starts_m + np.array((2, 0, 0))) == pytest.approx([0.04, 0.04, 0.03, 0, 0.14])
    assert {material.name for material in scene.materials} == {"concrete", "plasterboard", "wood"}
    changed = load_scene(tmp_path / "a.ifc", materials={"gypsum wall board": "plywood"})
    assert {material.name for material in changed.materials} == {"concrete", "plywood", "wood"}


def test_a_cut_off_ifc_is_refused(tmp_path):
    path = as_ifc(tmp_path)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match=re.escape("cut off")):
        load_scene(path)
