import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plans.samples import drawn, flat, wall_lines

from roomwave import load_scene
from roomwave.errors import InputError
from roomwave.physics.slab import TABLE_STEPS, fill_table
from roomwave.scene.losses import material_with_losses
from roomwave.units import SPEED_OF_LIGHT_M_PER_S, to_db


def loss_db(material, thickness_m, frequency_hz):
    thickness_rad = 2 * np.pi * thickness_m * frequency_hz / SPEED_OF_LIGHT_M_PER_S
    table = np.empty((1, TABLE_STEPS + 2, 4), complex)
    fill_table(np.array([material.complex_permittivity(frequency_hz)]), np.array([thickness_rad]), table)
    return -to_db(abs(table[0, TABLE_STEPS, 2]) ** 2)


def project():
    def at(x, y, floor="f1"):
        return {"floorPlanId": floor, "coord": {"x": x, "y": y}}

    def kind(key, name, thickness_m, *per_m, **more):
        bands = [{"band": b, "attenuationFactor": f} for b, f in zip(("SIX", "TWO", "FIVE"), per_m, strict=True)]
        return {"id": key, "name": name, "thickness": thickness_m, "propagationProperties": bands, **more}

    radio = {"accessPointId": "a", "transmitPower": 14, "antennaHeight": 2.6, "radioTechnology": "IEEE802_11"}
    return {
        "floorPlans": [{"id": "f1", "name": "Ground", "width": 800, "height": 600, "metersPerUnit": 0.02}],
        "wallPoints": [
            {"id": str(index), "location": at(*point)}
            for index, point in enumerate([(100, 100), (700, 100), (700, 500), (100, 500)])
        ],
        "wallTypes": [
            kind("c", "Concrete", 0.5, 40, 24, 34),
            kind("w", "Window, Thick", 0.015, 200, 200, 200, lowerEdge=1, upperEdge=2),
        ],
        "wallSegments": [
            {"wallPoints": [str(index), str((index + 1) % 4)], "wallTypeId": "cccw"[index]} for index in range(4)
        ],
        "accessPoints": [{"id": "a", "name": "AP-1", "location": at(200, 150)}, {"id": "unplaced"}],
        "simulatedRadios": [
            radio | {"channelByCenterFrequencyDefinedNarrowChannels": [5180, 5200]},
            radio | {"channel": [6]},
            radio | {"channel": [11], "enabled": False},
        ],
    }


def saved(folder, members, images=()):
    with zipfile.ZipFile(folder / "site.esx", "w") as archive:
        for name, records in members.items():
            archive.writestr(f"{name}.json", json.dumps({name: records}))
        for name, data in images:
            archive.writestr(name, data)
    return folder / "site.esx"


@given(st.floats(0.005, 0.5), st.floats(0, 40), st.floats(0, 1), st.sampled_from([2.412e9, 2.47e9, 5.18e9, 5.8e9, 7e9]))
def test_a_fitted_slab_loses_what_is_stated(thickness_m, stated_db, reflectance, frequency_hz):
    material = material_with_losses("wall", thickness_m, {5.5: stated_db}, reflectance / 5)
    assert loss_db(material, thickness_m, frequency_hz) == pytest.approx(stated_db, abs=0.5)


def test_walls_keep_their_places_and_their_losses_in_each_band(tmp_path):
    scene = load_scene(saved(tmp_path, project()))
    assert scene.bounds_m.tolist() == [[2, 2, 0], [14, 10, 3]]
    parts = {part.label: part for part in scene.parts()}
    losses_db = [loss_db(parts["wall"].material, 0.5, hz) for hz in (2.437e9, 5.5e9, 6.5e9)]
    assert losses_db == pytest.approx([12, 17, 20], abs=0.1)
    assert loss_db(parts["window"].material, 0.015, 5.5e9) == pytest.approx(3, abs=0.1)
    assert scene.areas_m2[scene.faces_named("window")].sum() == pytest.approx(8 * 1)
    assert parts["floor"].material.name == "concrete"


def test_access_points(tmp_path):
    (point,) = load_scene(saved(tmp_path, project())).source["access_points"]
    assert (point["name"], point["position_m"]) == ("AP-1", [4, 9, 2.6])
    radios = [(radio["frequency_hz"], radio["width_mhz"], radio["power_dbm"]) for radio in point["radios"]]
    assert radios == [(5.18e9, 40, 14), (2.437e9, 20, 14)]


def test_floors_stack_only_within_a_building(tmp_path):
    members = project()
    members["floorPlans"].append(members["floorPlans"][0] | {"id": "f0", "name": "Cellar"})
    with pytest.raises(InputError, match="floor=Ground"):
        load_scene(saved(tmp_path, members))
    assert len(load_scene(saved(tmp_path, members), floor="ground").storeys) == 1
    members["buildingFloors"] = [
        {"floorPlanId": f"f{n}", "buildingId": "b", "floorNumber": n, "height": 3.5, "thickness": 0.3} for n in (1, 0)
    ]
    scene = load_scene(saved(tmp_path, members))
    assert scene.storeys == ((0, 3.5), (3.5, 7))
    assert scene.source["access_points"][0]["position_m"][2] == pytest.approx(6.1)


def test_a_floor_without_walls_is_traced_from_its_picture(tmp_path):
    members, (image, _) = project(), drawn(flat(), "solid", 0.04)
    members["floorPlans"][0] |= {"imageId": "i", "width": 2 * image.width, "height": 2 * image.height}
    image.save(data := io.BytesIO(), "PNG")
    scene = load_scene(saved(tmp_path, members | {"wallSegments": []}, [("image-i", data.getvalue())]))
    assert wall_lines(scene).bounds == pytest.approx((2.15, 2.15, 14.15, 10.15), abs=0.08)


def test_bad_projects(tmp_path):
    path = saved(tmp_path, project())
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="cut off"):
        load_scene(path)
    members = project()
    del members["floorPlans"][0]["metersPerUnit"]
    with pytest.raises(InputError, match="no scale"):
        load_scene(saved(tmp_path, members))
