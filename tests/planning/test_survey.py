from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from roomwave.errors import InputError
from roomwave.planning.access_points import read_access_points, write_access_points
from roomwave.planning.project import AccessPoint, Radio
from roomwave.planning.survey import read_survey

POINTS = [
    AccessPoint(name="AP 1", position_m=(2, 2, 2.5), addresses=["aa:bb:cc:00:00:01"]),
    AccessPoint(name="Hall", position_m=(6, 2, 2.5), radios=[Radio(band="2.4", channel=6), Radio(antenna="dipole")]),
]
READINGS = [(0, 1.5, 2, 1.2, -50), (0, 7, 3, 1.2, -71.5), (1, 7, 3, 1.2, -44)]


@pytest.fixture(scope="module")
def read(rooms, workspace, tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "walk.csv"

    def read(text, scene=None, **options):
        path.write_text(text, encoding="utf-8")
        return read_survey(path, POINTS, scene or workspace.scene(rooms), **options)

    return read


def entries(survey):
    return sorted(
        (s, *p.round(6).tolist(), r) for s, p, r in zip(survey.sources, survey.points_m, survey.rss_dbm, strict=True)
    )


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("x,y,AP 1,Hall\n1.5,2,-50,\n7,3,-71.5,-44", {}),
        (",ts,X,heading,Y,rssi_1,RSSI hall (dBm),rssi_9\n0,5,1.5,-3,2,-50,0,-80\n1,6,7,-2,3,-71.5,-44,", {"rssi_9": 1}),
        ("Walk 3\n\nPos X [cm];Pos Y [cm];AA-BB-CC-00-00-01;hall\n150;200;-50;-200\n700;300;-71,5;-44", {}),
        (
            "id,x,y,SSID,BSSID,Signal Strength\n1,1.5,2,Ours,AABBCC000001,-50 dBm\n1,1.5,2,Cafe,11:22,-80\n"
            "2,7,3,Ours,aa:bb:cc:00:00:01,-71.5\n3,7,3,Hall,33:44,-44\n4,7,3,Cafe,11:22,-82\n5,,,Hall,33:44,-60",
            {"11:22": 2},
        ),
        ("ap\tx\ty\theight\trssi\nap1\t1.5\t2\t1.2\t-50\nAP-1\t7\t3\t1.2\t-71.5\nhall\t7\t3\t\t-44", {}),
    ],
)
def test_wide_and_long_surveys_give_the_same_readings(read, text, others):
    assert entries(survey := read(text)) == READINGS
    assert survey.others == others


def test_a_heap_at_the_floor_of_the_scale_means_not_heard(read):
    assert read("x,y,Hall\n" + "1,1,-100\n" * 5 + "2,2,-91\n3,3,-60").rss_dbm.tolist() == [-91, -60]


@pytest.mark.parametrize("column", ["freq\n{}2437\n{}5180", "Band\n{}2.4 GHz\n{}5GHz", "channel\n{}6\n{}149"])
def test_bands_come_from_any_column_that_tells_them(read, column):
    assert read("x,y,ap,rssi," + column.format(*["1,1,Hall,-50,"] * 2)).bands.tolist() == ["2.4", "5"]


def test_pixels_count_from_the_top_left_of_the_drawing(read, rooms, workspace, tmp_path):
    Image.new("L", (140, 60)).save(tmp_path / "plan.png")
    drawing = {"path": str(tmp_path / "plan.png"), "metres_per_pixel": 0.1, "origin_m": (-1, -1)}
    scene = replace(workspace.scene(rooms), source={"plan": {"drawing": drawing}})
    rows = ",AP 1,Hall\n25,30,-50,\n80,20,-71.5,-44"
    assert entries(read("x (px),y (px)" + rows, scene)) == entries(read("x,y" + rows, scene, units="px")) == READINGS


def test_several_storeys_must_be_told_apart(read, house, workspace):
    scene = workspace.scene(house)
    assert read("x,y,floor,Hall\n1,1,0,-50\n1,1,1,-60", scene).points_m[:, 2].tolist() == [1.2, 4.2]
    with pytest.raises(InputError, match="--storey"):
        read("x,y,Hall\n1,1,-50", scene)
    with pytest.raises(InputError, match=r"line 2.*no storey 2"):
        read("x,y,floor,Hall\n1,1,2,-50", scene)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lat,lon,Hall\n52.1,21.0,-50", "latitudes"),
        ("x,y,Other\n1,1,-50", "no readings of the access points AP 1, Hall; it has Other"),
        ("x,y,Hall\n1,1,80\n2,2,45", "in dBm"),
        ("x,y,Hall\n1,1,-50\n2,2,weak", "line 3"),
        ("pixel_x,pixel_y,Hall\n1,1,-50", "no drawing"),
        ("1,1,-50\n2,2,-60", "no header"),
    ],
)
def test_a_survey_that_cannot_be_used_says_why(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


CELLS = st.sampled_from(["x", "y", "z", "ap", "rssi", "Hall", "band", "floor", "-50", "1", "", "n/a"])


@given(st.lists(CELLS, max_size=3), st.lists(st.lists(CELLS, max_size=5), max_size=4))
def test_any_table_is_read_or_refused_in_words(read, titles, rows):
    try:
        assert (read("\n".join(map(",".join, [["x", "y", *titles], *rows]))).rss_dbm < 0).all()
    except InputError as error:
        assert "walk.csv" in str(error)


def test_the_list_of_access_points_reads_back(rooms, workspace, tmp_path):
    points = [*POINTS, AccessPoint(name="=cmd()", position_m=(-1, 2, 2))]
    write_access_points(rooms.changed(access_points=points), tmp_path / "aps.csv")
    assert "\n'=cmd(),-1.0" in (tmp_path / "aps.csv").read_text()
    assert read_access_points(tmp_path / "aps.csv", rooms, workspace.scene(rooms)) == points
