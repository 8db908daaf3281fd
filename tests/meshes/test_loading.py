import os

import numpy as np
import pytest
from meshes.buildings import FLAT, solids, write_obj

from roomwave import InputError, Material, load_scene
from roomwave.files import cache_folder
from roomwave.scene.labels import label_for, layered, material_for
from roomwave.scene.readers import cache
from roomwave.scene.readers.inputs import optional_file


@pytest.fixture
def flat(tmp_path):
    return write_obj(tmp_path / "flat.obj", solids(FLAT))


def makes(scene, name):
    faces = scene.faces_named(name)
    return {
        (scene.materials[i].name, m) for i, m in zip(scene.material_ids[faces], scene.thickness_m[faces], strict=True)
    }


@pytest.mark.parametrize(
    ("name", "label", "material"),
    [
        ("A-WALL", "wall", "plasterboard"),
        ("A-WALL-GLAZ", "window", "glass"),
        ("IfcDoor", "door", "wood"),
        ("Glass_door.001", "door", "glass"),
        ("Metal_Stud_Layer", None, "plasterboard"),
        ("Masonry - Concrete Block", None, "concrete"),
        ("ceiling lamp", "lamp", "glass"),
        ("Tall Cabinet-Single Door", "storage", "chipboard"),
        ("Rackside", "rack", "metal"),
        ("indoor", None, "wood"),
        ("mat-itu_ceiling_board", "ceiling", "ceiling_board"),
    ],
)
def test_names(name, label, material):
    assert (label_for(name), material_for(name).material.name) == (label, material)


def test_layers_keep_their_loss():
    def loss(name, thickness_m):
        return -np.sqrt(material_for(name).material.complex_permittivity(3.5e9)).imag * thickness_m

    guess = layered([("Brick", 0.1), ("Air space", 0.05), ("Concrete", 0.15), ("Plaster", 0.02)], None, "wall")
    assert guess.material.name == "concrete"
    total = loss("brick", 0.1) + loss("concrete", 0.15) + loss("plaster", 0.02)
    assert loss("concrete", guess.thickness_m) == pytest.approx(total, rel=1e-3)


def test_a_name_wins_over_a_label_and_measured_thickness_stays(flat):
    foam = Material.constant("foam", 1.1, 0.001)
    scene = load_scene(flat, materials={"WALL": "wood", "Brick": (foam, 0.3), "ceiling": "metal:2mm"})
    assert makes(scene, "wall") == {("wood", 0.2), ("wood", 0.1), ("foam", 0.3)}
    assert makes(scene, "ceiling") == {("metal", 0.002)}


def test_a_table_of_materials_may_name_more_than_the_scene_has(flat, tmp_path):
    (tmp_path / "m.csv").write_text(
        "Name;Material;Thickness (mm);Permittivity;Conductivity (S/m)\n"
        "brick;Marble;;;\nfloor;;250;6,5;0,1\nlift;metal;;;\n"
    )
    scene = load_scene(flat, materials=tmp_path / "m.csv")
    assert ("marble", 0.12) in makes(scene, "wall")
    assert makes(scene, "floor") == {("floor", 0.25)}
    assert scene.materials[scene.material_ids[scene.faces_named("floor")][0]].properties(1e9) == (6.5, 0.1)


def test_overrides_reach_readers_that_know_nothing_of_them():
    scene = load_scene("example:office", materials={"door": "metal"})
    assert {name for name, _ in makes(scene, "door")} == {"metal"}
    assert "plan" not in scene.source


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"materials": {"wal": "brick"}}, "wall"),
        ({"materials": {"wall": "concret"}}, "Did you mean concrete"),
        ({"materials": {"wall": ("brick", 200)}}, "200mm"),
        ({"materials": {"wall": "permittivity=4"}}, "conductivity"),
        ({"materials": "brick"}, "NAME=MATERIAL"),
        ({"units": "yards"}, "Unknown unit"),
        ({"up": "w"}, "Unknown up axis"),
        ({"scale": 2}, "does not apply to flat.obj"),
        ({"ceiling": "maybe"}, "true or false"),
    ],
)
def test_bad_options(flat, options, message):
    with pytest.raises(InputError, match=message):
        load_scene(flat, **options)


def test_a_folder_opens_if_it_holds_one_scene(flat):
    (flat.parent / "texture.png").write_bytes(b"x")
    assert load_scene(flat.parent).content_hash == load_scene(flat).content_hash
    (flat.parent / "other.stl").write_bytes(b"x")
    with pytest.raises(InputError, match="2 possible scenes"):
        load_scene(flat.parent)


def test_the_cache_serves_only_what_is_unchanged(flat, monkeypatch):
    scene, reads, companion = load_scene(flat), [], flat.with_suffix(".mtl")
    monkeypatch.setattr(cache, "_WORTH_KEEPING_S", 0)

    def read():
        reads.append(optional_file(companion))
        return scene

    def is_read(options=""):
        before = len(reads)
        again = cache.cached(flat, options, read)
        assert (again.content_hash, again.notes, again.source) == (scene.content_hash, scene.notes, scene.source)
        assert (again.storeys, again.labels) == (scene.storeys, scene.labels)
        return len(reads) > before

    assert [is_read(), is_read(), is_read("other options")] == [True, False, True]
    companion.write_text("a")
    assert [is_read(), is_read()] == [True, False]
    for path in (companion, flat):  # the same size and time, as after a quick edit or a copy
        status = path.stat()
        path.write_bytes(b"#" + path.read_bytes()[1:])
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert is_read()
    for entry in (cache_folder() / "scenes").iterdir():
        entry.write_bytes(entry.read_bytes()[:200])
    assert [is_read(), is_read()] == [True, False]


# Sizes and floors as the files' makers give them. Sheets lie within their solids, so they may span a little less.
SHARED = {
    "avz-office-floor": ((27.8, 48.5, 6.9), [0]),
    "gltf-vr-gallery": ((10.1, 10.1, 5.1), [0]),
    "ifc-duplex": ((9.3, 26.6, 8.2), [0, 3.1]),
    "nist-datacenter": ((18, 18, 2.56), [0]),
    "nist-datacenter/derived": ((18, 18, 2.56), [0]),
    "quest-living-room/derived": ((6.1, 4.6, 3.9), [0]),
    "quest-office-large": ((3.3, 5.5, 2.4), [0]),
    "ris-corridor-u": ((9.6, 15.6, 3), [0]),
    "ris-office": ((16.8, 16.8, 3), [0]),
    "roomplan-apartment": ((7.5, 6.5, 3), [-1.49]),
    "sine-two-rooms": ((40.1, 40.1, 3), [0]),
    "willow-garage": ((58.6, 48.6, 2.84), [0]),
}


@pytest.mark.parametrize("folder", SHARED)
def test_real_scenes_open_without_options(shared, folder):
    if "ifc" in folder:
        pytest.importorskip("ifcopenshell")
    scene, (size_m, floors_m) = load_scene(shared / "scenes" / folder), SHARED[folder]
    assert np.ptp(scene.bounds_m, axis=0) == pytest.approx(size_m, abs=0.2)
    assert [storey.floor_m for storey in scene.storeys] == pytest.approx(floors_m, abs=0.03)


def test_the_real_laser_scan_loses_its_strays_and_its_scanner(shared):
    scene = load_scene(shared / "scenes/pcl-room-scan")
    assert np.array(scene.storeys) == pytest.approx(np.array([[-1.26, 1.67]]), abs=0.04)
    assert np.ptp(scene.bounds_m[:, 0]) < 12
    assert np.linalg.norm(scene.triangles_m, axis=2).min() > 0.4
