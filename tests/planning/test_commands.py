import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from roomwave.export.report import report_html
from roomwave.planning.project_file import ProjectFile

pytestmark = pytest.mark.usefixtures("few_candidates")
MARKUP = '<script>alert("x")</script>&lt;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def result(run):
    assert run.status == 0, run.err
    return json.loads(run.out)


def test_from_a_plan_to_a_calibrated_report(cli, plan_file, rooms, workspace):
    Path("out").mkdir()
    placed = result(cli("place", plan_file, "--min-signal", -50, "-o", "out/p.yaml", "--csv", "aps.csv", "--json"))
    assert placed["met"]
    assert len(placed["tx_m"]) == 3

    points_m = np.array([(x_m, 2, 1.2) for x_m in (1, 3, 5, 7, 9, 11)])
    rss_dbm = [workspace.predictor(rooms, "5").gain_db_at(tx_m, points_m) - 5 for tx_m in placed["tx_m"]]
    rows = np.column_stack([points_m[:, :2], *rss_dbm, np.full(6, -80)])
    np.savetxt("walk.csv", rows, "%.1f", ";", header="X;Y;AP 1;AP 2;AP 3;Cafe", comments="")
    fitted = result(cli("calibrate", "out/p.yaml", "walk.csv", "--csv", "fitted.csv", "--json"))
    assert fitted["bands"]["5"]["trend"][0] == pytest.approx(-25, abs=0.5)
    assert fitted["other_networks"] == {"Cafe": 6}
    heard_dbm, fitted_dbm = np.loadtxt("fitted.csv", delimiter=",", skiprows=1, usecols=(5, 6)).T
    np.testing.assert_allclose(fitted_dbm, heard_dbm, atol=1)

    assert not result(cli("report", "out/p.yaml", "--json"))["met"]
    text = Page(Path("report.html").read_text(encoding="utf-8")).text
    assert "The requirement is missed." in text
    assert "offset alone, of -25" in text
    assert len(list(Path("out/p.yaml.history").iterdir())) == 2


def test_placing_again_keeps_only_what_is_fixed(cli, plan_file):
    result(
        cli("place", plan_file, "-n", 1, "--tx", "2,2,2.5", "--band", "2.4GHz", "--band", 5, "-o", "p.json", "--json")
    )
    again = result(cli("place", "p.json", "-n", 1, "--forbid", "4,0,8,4", "--json"))
    assert [point["fixed"] for point in again["access_points"]] == [True, False]
    assert again["tx_m"][0][0] > 8
    assert ProjectFile("p.json").read().bands == ["2.4", "5"]


def test_the_band_of_a_survey_is_read_or_asked_for(cli, plan_file):
    Path("walk.csv").write_text("x,y,ap,rssi,channel\n1,1,AP 1,-40,6\n")
    assert [*result(cli("calibrate", plan_file, "walk.csv", "--tx", "2,2,2.5", "--json"))["bands"]] == ["2.4"]
    Path("walk.csv").write_text("x,y,AP 1\n1,1,-40\n")
    assert "--band" in cli("calibrate", plan_file, "walk.csv", "--tx", "2,2,2.5").err


def test_a_report_stands_alone_and_keeps_names_as_text(house, workspace):
    zone = {"name": MARKUP, "polygon_m": [(0, 0), (12, 0), (12, 4)], "requirements": [{"at_least": -40}]}
    points = [{"name": MARKUP, "position_m": (2, 2, 2.5)}, {"name": "B", "position_m": (6, 2, 5.5)}]
    html = report_html(house.changed(name=MARKUP, zones=[zone], access_points=points), workspace)
    page = Page(html)
    assert "script" not in page.tags
    assert page.text.count(MARKUP) >= 5
    assert page.tags.count("figure") == 2 * 5 + 2
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:href|src)="([^"]*)', html))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["place", "-o", "rooms.yaml"], "exists and is no project"),
        (["place", "--csv", "rooms.yaml"], "holds something else"),
        (["place", "--band", "3.5"], "no Wi-Fi band"),
        (["place", "--width", "30"], "no width of 30"),
        (["place", "--share", "most"], "share"),
        (["place", "--channels", "1,6"], "no channel 1"),
        (["place", "--height", "-1"], "greater than 0"),
        (["report"], "no access points"),
        (["report", "--tx", "1,1,2", "-o", "r.pdf"], "End its name in .html"),
        (["calibrate", "walk.csv"], "--access-points"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, plan_file, words, message):
    run = cli(words[0], plan_file, *words[1:])
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert message in run.err
    assert [path.name for path in Path().iterdir()] == [plan_file]
