from pathlib import Path

import numpy as np
import pytest

from roomwave.errors import InputError
from roomwave.planning.project import Project, Radio, scene_of
from roomwave.planning.project_file import ConflictError, ProjectFile, as_project, is_project, moved
from roomwave.planning.softening import Gains
from roomwave.planning.start import _radio
from roomwave.scene.plan import Plan

SAMPLE = Path(__file__).with_name("project_v1.yaml")


def test_a_version_1_project_opens_whole():
    project = ProjectFile(SAMPLE).read()
    assert project.zones[0].requirements[0].model_dump() == {
        "layer": "rate",
        "band": "2.4",
        "at_least": 50,
        "share": 0.9,
    }
    assert project.access_points[0].radios[1].span_mhz == (5170, 5250)
    scene = scene_of(project, SAMPLE.parent)
    assert {scene.materials[index].name for index in scene.material_ids[scene.faces_named("door")]} == {"metal"}
    fitted, point_m = project.calibrations["2.4"], np.array([[3.0, 3, 1]])
    gains = Gains(traced_db=np.array([-61.0]), softening_db=np.array([2.0]))
    assert fitted.corrected_db(gains, np.array([11, 13.5, 2.7]), point_m) == pytest.approx(-65)
    assert fitted.corrected_db(gains, np.array([5, 5, 2.7]), point_m) == pytest.approx(-66)
    assert fitted.corrected_db(gains, np.array([5, 5, 2.7]), point_m, "7") == pytest.approx(-65)


@pytest.mark.parametrize("name", ["p.yaml", "p.json"])
def test_a_project_survives_saving(tmp_path, name):
    drawing = {"path": str(tmp_path / "scan.png"), "metres_per_pixel": 0.1}
    plan = Plan(storeys=[{"ceiling": None, "drawing": drawing}])
    project = ProjectFile(SAMPLE).read().changed(scene=None, plan=plan, name="=x: 'ü'\n- no", zones=[])
    ProjectFile(tmp_path / name).save(project)
    assert is_project(tmp_path / name)
    assert ProjectFile(tmp_path / name).read() == project
    assert str(tmp_path) not in (tmp_path / name).read_text(encoding="utf-8")


def test_saving_keeps_the_earlier_file_with_its_comments(tmp_path):
    (path := tmp_path / "p.yaml").write_text(typed := "# mine\nroomwave_project: 1\nscene: a.ifc\n")
    file = ProjectFile(path)
    file.save(file.read().changed(name="New"))
    assert file.read().name == "New"
    assert typed in [each.read_text() for each in file.history.iterdir()]


def test_an_edit_made_elsewhere_and_our_own_both_survive(tmp_path):
    ours, theirs = ProjectFile(tmp_path / "p.yaml"), ProjectFile(tmp_path / "p.yaml")
    ours.save(Project(scene="a.ifc"))
    theirs.save(theirs.read().changed(name="Theirs"))
    with pytest.raises(ConflictError, match="changed elsewhere"):
        ours.save(Project(scene="a.ifc", name="Ours"))
    assert theirs.read().name == "Theirs"
    assert {ProjectFile(path).read().name for path in ours.history.iterdir()} == {"Untitled", "Theirs", "Ours"}


def test_a_plan_is_never_replaced_by_a_project(plan_file):
    before = Path(plan_file).read_bytes()
    for attempt in (ProjectFile.check, lambda file: file.save(Project(scene=plan_file))):
        with pytest.raises(InputError):
            attempt(ProjectFile(plan_file))
    assert Path(plan_file).read_bytes() == before


def test_paths_follow_a_project_to_another_folder(tmp_path):
    project = Project(scene="a.ifc", settings={"radios": [{"antenna": "x.msi,tilt=5"}, {"antenna": "dipole"}]})
    there = moved(project, tmp_path, tmp_path / "out")
    assert there.scene == "../a.ifc"
    assert [radio.antenna for radio in there.settings.radios] == ["../x.msi,tilt=5", "dipole"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"roomwave_project": 2, "novel": 1}, "version 2.*Update"),
        ({"zone": []}, "zone is not a known field"),
        ({"access_points": [{"name": "a", "position_m": [1, 2, 3]}] * 2}, "2 access points are named 'a'"),
        ({"access_points": [{"name": "a", "position_m": [1, 2]}]}, r"access_points\[0\].position_m"),
        ({"settings": {"radios": [{"band": 2.4, "channel": 36}]}}, "no channel 36"),
        ({"settings": {"radios": [{"band": 3.5}]}}, "no Wi-Fi band"),
        ({"zones": [{"name": "z", "requirements": [{"at_least": 67}]}]}, "like -67"),
        ({"zones": [{"name": "z", "requirements": [{"share": 150}]}]}, "share"),
    ],
)
def test_a_bad_project_gets_one_line(fields, message):
    with pytest.raises(InputError, match=message) as caught:
        as_project({"roomwave_project": 1, "scene": "a.ifc"} | fields)
    assert "\n" not in str(caught.value)


def test_radios_of_an_ekahau_project_keep_their_channels():
    stated = {"frequency_hz": 5.26e9, "width_mhz": 40, "power_dbm": 14, "antenna": None}
    assert _radio(stated) == Radio(band="5", channel=52, width_mhz=40, power_dbm=14)
    assert _radio(stated | {"frequency_hz": None, "antenna": "Maker X1 2.4GHz"}) == Radio(band="2.4", power_dbm=14)
